package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/tutti/tutti/internal/config/userfile"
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
}

// Locate finds the places for a run in dir; "" is the current directory.
func Locate(getenv func(string) string, dir string) (Places, error) {
	dir, err := resolveDir(dir)
	if err != nil {
		return Places{}, fmt.Errorf("working directory: %w; run tutti in a directory that exists", err)
	}
	places := Places{Dir: dir, Root: repositoryRoot(dir), UserHome: absolute(cmp.Or(getenv("HOME"), getenv("USERPROFILE")))}
	if home := getenv("TUTTI_HOME"); home != "" {
		places.Home, err = filepath.Abs(home)
		places.State = places.Home
		return places, err
	}
	places.Home = places.xdg(getenv("XDG_CONFIG_HOME"), ".config")
	places.State = places.xdg(getenv("XDG_STATE_HOME"), ".local/state")
	if places.Home == "" || places.State == "" {
		return Places{}, errors.New("no home directory for tutti's files; set HOME or TUTTI_HOME")
	}
	return places, nil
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

// repositoryRoot takes a .git file too: linked worktrees and submodules have one.
func repositoryRoot(dir string) string {
	for at := dir; ; at = filepath.Dir(at) {
		if _, err := os.Stat(filepath.Join(at, ".git")); err == nil {
			return at
		}
		if at == filepath.Dir(at) {
			return dir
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
