package worktree

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tutti/tutti/internal/worktree/object"
)

// listPatience ends a git that hangs, as on a pipe named .gitignore.
const listPatience = 2 * time.Minute

// listing is what git sees in a tree.
type listing struct {
	files   []string // not ignored; sorted
	tracked []string
	ignored []string // files and whole folders; sorted
	nested  []string // repositories and submodules
}

func (r *Repository) list(ctx context.Context, t tree) (found listing, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, listPatience, errors.New("git took too long to list the files; see whether git status works"))
	defer cancel()
	// The private directory has no index, so to it every file is untracked.
	private := r.in(tree{t.dir, r.private})
	// An agent may have broken the repository; its files still count.
	if own, err := r.locate(ctx); err == nil {
		if own.excludesFile != "" {
			private.options = append(private.options, "-c", "core.excludesFile="+own.excludesFile)
		}
		if err := r.mirrorExcludes(own.commonDir); err != nil {
			return found, err
		}
	}
	tracked := make(chan []byte, 1)
	go func() {
		var out []byte
		if t.gitDir != "" {
			out, _ = r.in(t).run(ctx, "ls-files", "-z")
		}
		tracked <- out
	}()
	out, err := private.run(ctx, "status", "--porcelain", "-z", "--untracked-files=all", "--ignored=matching")
	found.tracked = records(string(<-tracked))
	if err != nil {
		return found, err
	}
	state := r.stateIn(t.dir)
	for _, line := range records(string(out)) {
		file, isFolder := strings.CutSuffix(line[len("?? "):], "/")
		switch {
		case state != "" && under(file, state):
		case line[0] == '!':
			found.ignored = append(found.ignored, file)
		case isFolder:
			found.nested = append(found.nested, file)
		default:
			found.files = append(found.files, file)
		}
	}
	slices.Sort(found.ignored) // git sorts a folder by its name with the slash
	return found, nil
}

// mirrorExcludes copies the repository's info/exclude, and keeps it if .git is gone.
func (r *Repository) mirrorExcludes(commonDir string) error {
	if !exists(commonDir) {
		return nil
	}
	patterns := readRegular(filepath.Join(commonDir, "info", "exclude"))
	if old, _ := os.ReadFile(r.path("info", "exclude")); bytes.Equal(old, patterns) {
		return nil
	}
	return object.WriteFile(r.path("info", "exclude"), patterns)
}

// readRegular reads one of git's optional files, unless it is a pipe or the like.
func readRegular(file string) (data []byte) {
	if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() {
		data, _ = os.ReadFile(file)
	}
	return data
}

// others returns the tracked files and those of also that files lacks, sorted.
func (l listing) others(also []string) (others []string) {
	for _, paths := range [][]string{l.tracked, also} {
		for _, file := range paths {
			// An index is just a file, and can name any path.
			if _, listed := slices.BinarySearch(l.files, file); !listed && ordinary(file) {
				others = append(others, file)
			}
		}
	}
	slices.Sort(others)
	return slices.Compact(others)
}

// handWritten returns the ignored files that are worth a snapshot. Build output
// would make undo conflict after each build, and an old database or Terraform
// state would be harmful to put back.
func (l listing) handWritten() (files []string) {
	for _, file := range l.ignored {
		name := strings.ToLower(path.Base(file))
		stem, _, _ := strings.Cut(name, ".")
		if !strings.HasPrefix(name, ".env") && !strings.Contains(name, ".local.") && !slices.Contains(handWrittenStems, stem) &&
			!slices.Contains(handWrittenExtensions, path.Ext(name)) {
			continue
		}
		// A folder that ignores itself, such as .pytest_cache, is some tool's.
		if _, own := slices.BinarySearch(l.ignored, path.Dir(file)+"/.gitignore"); !own {
			files = append(files, file)
		}
	}
	return files
}

var (
	handWrittenStems      = []string{"secrets", "credentials", "local_settings"}
	handWrittenExtensions = []string{".env", ".local", ".vars", ".tfvars", ".npmrc", ".pem", ".key", ".md", ".ipynb",
		".yaml", ".yml", ".toml", ".ini", ".conf", ".properties"}
)

// ordinary reports whether a path stays in the tree and out of any .git.
func ordinary(file string) bool {
	return filepath.IsLocal(file) && filepath.ToSlash(filepath.Clean(file)) == file && !through(file, ".git")
}

// through reports whether a path has a part that some file system takes for the
// dot-name: they ignore case, trailing dots and invisible marks, and have short names.
func through(file, name string) bool {
	for part := range strings.SplitSeq(file, "/") {
		part, _, _ = strings.Cut(part, ":")
		part = strings.TrimRight(strings.Map(visible, part), ". ")
		if strings.EqualFold(part, name) || strings.EqualFold(part, name[1:]+"~1") {
			return true
		}
	}
	return false
}

func visible(r rune) rune {
	if r >= 0x200c && r <= 0x206f || r == 0xfeff {
		return -1
	}
	return r
}
