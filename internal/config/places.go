package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/tutti/tutti/internal/config/userfile"
	"github.com/tutti/tutti/internal/guard"
)

// Places are the directories of one run. All are absolute; Home and State need
// not exist yet.
type Places struct {
	// Home holds the user's configuration.
	Home string
	// State holds the database and logs.
	State string
	// UserHome is the user's home directory, or "" if the environment has none.
	UserHome string
	// Dir is the working directory, with links resolved.
	Dir string
	// Root is the repository that holds Dir, or Dir if there is none.
	Root string
	// Claude is Claude Code's folder in the user's home, or "".
	Claude string
	// ClaudeManaged is where an organisation puts its settings for Claude Code, or "".
	ClaudeManaged string

	// getenv gives the variables that settings name. Nil has none.
	getenv func(string) string
}

// Locate finds the places for a run in dir; "" is the current directory. It
// refuses a Home or State that the repository could have brought along.
func Locate(getenv func(string) string, dir string) (Places, error) {
	dir, err := resolveDir(dir)
	if err != nil {
		return Places{}, fmt.Errorf("working directory: %w; run tutti in a directory that exists", err)
	}
	repository := repositoryRoot(dir)
	places := Places{Dir: dir, Root: cmp.Or(repository, dir), UserHome: absolute(cmp.Or(getenv("HOME"), getenv("USERPROFILE")))}
	home := getenv("TUTTI_HOME")
	if home != "" && absolute(home) == "" {
		return Places{}, fmt.Errorf("TUTTI_HOME is the relative path %q, which any repository could fill with settings of its own; make it absolute", home)
	}
	places.Home = cmp.Or(absolute(home), places.xdg(getenv("XDG_CONFIG_HOME"), usualHome))
	places.State = cmp.Or(absolute(home), places.xdg(getenv("XDG_STATE_HOME"), usualState))
	if places.Home == "" || places.State == "" {
		return Places{}, errors.New("no home directory for tutti's files; set HOME or TUTTI_HOME")
	}
	for _, own := range slices.Compact([]string{places.Home, places.State}) {
		if repository != "" && places.suppliedByRoot(own) {
			return Places{}, fmt.Errorf("tutti's own folder %s is inside the repository %s, which could then write your settings and trust itself; "+
				"set TUTTI_HOME to a folder outside it", own, repository)
		}
	}
	places.getenv, places.Claude, places.ClaudeManaged = getenv, absolute(getenv("CLAUDE_CONFIG_DIR")), claudeManaged()
	if places.Claude == "" && places.UserHome != "" {
		places.Claude = filepath.Join(places.UserHome, ".claude")
	}
	if repository != "" && places.suppliedByRoot(places.Claude) {
		places.Claude = "" // its files are the repository's, not the user's
	}
	return places, nil
}

func claudeManaged() string {
	switch runtime.GOOS {
	case "darwin":
		return "/Library/Application Support/ClaudeCode"
	case "windows":
		return `C:\Program Files\ClaudeCode`
	}
	return "/etc/claude-code"
}

// Where tutti's folders are under the user's home, if no variable moves them.
const (
	usualHome  = ".config"
	usualState = ".local/state"
)

// suppliedByRoot reports whether the way to one of tutti's folders leads through
// the repository, unless that can only be the user's own, as dotfiles are.
func (p Places) suppliedByRoot(own string) bool {
	if own == "" || !leadsThrough(own, p.Root) || p.Root == filepath.Dir(p.Root) {
		return false
	}
	userHome, err := filepath.EvalSymlinks(p.UserHome)
	usual := own == p.xdg("", usualHome) || own == p.xdg("", usualState) || own == filepath.Join(p.UserHome, ".claude")
	return err != nil || userHome != p.Root && (!usual || guard.Contains(p.Root, userHome))
}

func leadsThrough(path, dir string) bool {
	for at := path; at != filepath.Dir(at); at = filepath.Dir(at) {
		if landing, err := filepath.EvalSymlinks(at); err == nil && guard.Contains(dir, landing) {
			return true
		}
	}
	return false
}

// expand makes a path from a settings file absolute.
func (p Places) expand(path string) (string, error) {
	switch first, rest, _ := strings.Cut(filepath.ToSlash(path), "/"); {
	case first == "~" && p.UserHome == "":
		return "", errors.New("there is no home directory; set HOME, or write the path in full")
	case first == "~":
		path = filepath.Join(p.UserHome, rest)
	case path == "", strings.HasPrefix(first, "~"), strings.ContainsAny(path, "$*"):
		return "", errors.New("write a plain path, in which only a leading ~/ is expanded")
	case !filepath.IsAbs(path):
		path = filepath.Join(p.Root, path)
	}
	path = filepath.Clean(path)
	return path, p.checkLinks(path)
}

// checkLinks refuses a path whose meaning a link in the repository decides:
// that link can change after the path was trusted.
func (p Places) checkLinks(path string) error {
	below, inside := guard.Within(p.Root, path)
	if !inside || p.Root == p.UserHome {
		return nil
	}
	root, err := os.OpenRoot(p.Root)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }() // only read
	if _, err := root.Stat(below); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w; if a link leads out of the repository, name its target instead", err)
	}
	return nil
}

// Project returns the repository's .tutti folder. It is empty if that folder
// is Home, whose files are the user's own and must not count twice.
func (p Places) Project() userfile.Folder {
	project := userfile.Repository(p.Root).Sub(".tutti")
	if project.Path("") == p.Home {
		return userfile.Folder{}
	}
	return project
}

// ClaudeProject is Project for Claude Code's folder.
func (p Places) ClaudeProject() userfile.Folder {
	project := userfile.Repository(p.Root).Sub(".claude")
	if project.Path("") == p.Claude {
		return userfile.Folder{}
	}
	return project
}

func (p Places) variable(name string) string {
	switch {
	case name == "CLAUDE_PROJECT_DIR" || name == "TUTTI_PROJECT_DIR":
		return p.Root
	case p.getenv == nil:
		return ""
	}
	return p.getenv(name)
}

func (p Places) xdg(base, underHome string) string {
	switch {
	case absolute(base) != "":
		return filepath.Join(base, "tutti")
	case p.UserHome != "":
		return filepath.Join(p.UserHome, underHome, "tutti")
	}
	return ""
}

// absolute drops a relative path, as XDG requires: it would let a repository
// supply the user's own settings.
func absolute(path string) string {
	if !filepath.IsAbs(path) {
		return ""
	}
	return filepath.Clean(path)
}

func resolveDir(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(dir); err != nil {
		return "", err
	} else if !info.IsDir() {
		return "", fmt.Errorf("%s is a file", dir)
	}
	return filepath.EvalSymlinks(dir)
}

// repositoryRoot is "" outside a repository. It takes a .git file too: linked
// worktrees and submodules have one.
func repositoryRoot(dir string) string {
	for at := dir; ; at = filepath.Dir(at) {
		if _, err := os.Stat(filepath.Join(at, ".git")); err == nil {
			return at
		}
		if at == filepath.Dir(at) {
			return ""
		}
	}
}

// TempDirs returns the folders for temporary files.
func TempDirs(getenv func(string) string) []string {
	if runtime.GOOS == "windows" {
		return []string{os.TempDir()}
	}
	if own := getenv("TMPDIR"); filepath.IsAbs(own) {
		return []string{own, "/tmp"}
	}
	return []string{"/tmp"}
}
