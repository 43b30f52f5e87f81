package lock

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tutti/tutti/internal/excerpt"
	"github.com/tutti/tutti/internal/guard"
)

// What programs print, in lower case, when the lock is in their way.
var (
	signsOfRefusal = []string{"permission denied", "operation not permitted", "eacces", "eperm", "cross-device link", "no new privileges"}
	signsOfNoLogin = []string{"publickey", "host key verification", "could not read username", "auth login", "failed to sign",
		"authentication failed", "unable to locate credentials", "eneedauth", "e401"}
	signsOfNoNetwork = []string{"connect: ", "connect eacces", "failed to connect", "new connection", "bind: ", "listen eacces",
		"could not resolve", "name resolution", "dial tcp", "getaddrinfo"}
)

// maxSuspects bounds the lines whose paths are looked up.
const maxSuspects = 20

// explain returns a note for a failed command that ran in dir, if its output
// looks like the lock's doing.
func (w *Workspace) explain(output, dir string, level Level) string {
	cause := w.cause(output, dir, level)
	if cause == "" {
		return ""
	}
	rights := "write only in " + w.root + ", temp and caches"
	if level == ReadOnly {
		rights = "write only in temp and caches, not in " + w.root
	}
	return fmt.Sprintf("Repo Lock may be the cause: %s. This command could %s. If it needs more, run it again with unlock, which asks the user.", cause, rights)
}

func (w *Workspace) cause(output, dir string, level Level) (cause string) {
	if w.lock.config.Offline && shows(output, signsOfNoNetwork) {
		return "the network is off (sandbox.network)"
	}
	var suspects []string
	for line := range strings.Lines(output) {
		if len(suspects) < maxSuspects && shows(line, signsOfRefusal) {
			suspects = append(suspects, line)
		}
	}
	if len(suspects) > 0 {
		p := w.survey().plan(level)
		for _, line := range suspects {
			paths := pathsIn(line, dir)
			for _, path := range paths {
				if obstacle := p.obstacle(path); obstacle != "" {
					return excerpt.Line(path, 300) + " " + obstacle
				}
			}
			// A name that is not here was meant in some other folder, after a cd.
			if !slices.ContainsFunc(paths, exists) || shows(line, []string{"cross-device link"}) {
				cause = "something was refused"
			}
		}
	}
	if shows(output, signsOfNoLogin) {
		return "credential files and secret variables are withheld"
	}
	return cause
}

// obstacle says what p has against path, if anything.
func (p *plan) obstacle(path string) string {
	switch dir := filepath.Dir(path); {
	case closesSockets() && isSocket(path) && !anyContains(p.sockets, path):
		return "is a socket whose server could act outside the lock (give a server of your own a new one, as with tmux -L; the user can list this one in sandbox.write)"
	case strings.HasPrefix(path, "/proc/") && p.at(path) == read:
		return "belongs to the system or another process"
	case p.at(path) == none:
		return "is a credential file or tutti's own state, which cannot be read"
	case p.at(path) == read:
		return "cannot be written"
	case p.at(dir) != write:
		return "cannot itself be moved or removed"
	case p.at(dir) == write && !p.takesNewFiles(dir):
		return fmt.Sprintf("cannot be made or removed, because %s also holds protected files; use a folder inside it, or $TMPDIR", dir)
	}
	return ""
}

func isSocket(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode()&os.ModeSocket != 0
}

// pathsIn returns the real paths that a line of an error names, last first. A
// bare name counts only right before the error, and the first word not at all:
// it is the program.
func pathsIn(line, dir string) (paths []string) {
	words := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t\r\n'\"`‘’“”:,()[]", r) })
	for i := len(words) - 1; i > 0; i-- {
		beforeError := i+2 < len(words) && strings.EqualFold(words[i+1]+words[i+2], "permissiondenied") && shows(line, []string{"bash: ", "cannot "})
		if isURL := strings.HasPrefix(words[i], "//") && !strings.HasPrefix(words[i], "///"); isURL || !beforeError && !strings.Contains(words[i], "/") {
			continue
		}
		if landing, err := guard.Landing(dir, words[i]); err == nil {
			paths = append(paths, landing)
		}
	}
	return paths
}

func shows(text string, signs []string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(text, sign) })
}
