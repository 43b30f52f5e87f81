package guard

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/tutti/tutti/internal/excerpt"
)

const (
	separator    = string(filepath.Separator)
	maxPathBytes = 4096
	maxLinks     = 40
)

var errLinkLoop = errors.New("too many levels of symbolic links")

// Landing returns the real path that path leads to, whether or not that exists
// or is allowed. A relative path starts at base.
func Landing(base, path string) (string, error) {
	if len(path) > maxPathBytes || strings.ContainsRune(path, 0) {
		return "", fmt.Errorf("%q is not a valid path", excerpt.Line(path, 100))
	}
	landing, err := resolve(absolute(base, path))
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return landing, nil
}

// absolute does not clean the path: "link/.." is the parent of the link's target.
func absolute(base, path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		if home, err := os.UserHomeDir(); err == nil {
			return home + path[1:]
		}
	}
	return joinUncleaned(base, path)
}

func joinUncleaned(base, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return base + separator + path
}

// resolve follows every link in an absolute path, whose end need not exist.
func resolve(path string) (string, error) {
	links := 0
	return resolveCounting(path, &links)
}

func resolveCounting(path string, links *int) (string, error) {
	if landing, err := filepath.EvalSymlinks(path); err == nil {
		return landing, nil
	}
	dir, name := filepath.Split(strings.TrimRight(filepath.FromSlash(path), separator))
	if name == "" {
		return filepath.Clean(path), nil
	}
	dir, err := resolveCounting(dir, links)
	if err != nil {
		return "", err
	}
	path = filepath.Join(dir, name)
	target, err := os.Readlink(path)
	if err != nil {
		return path, nil //nolint:nilerr // not a link; opening it reports anything else
	}
	if *links++; *links > maxLinks {
		return "", errLinkLoop
	}
	return resolveCounting(joinUncleaned(dir, target), links)
}

// SplitGlob returns the folder at which a search of path for a glob starts, with
// the folders that the glob spells out, and the rest of the glob.
func SplitGlob(path, glob string) (dir, rest string) {
	base, rest := doublestar.SplitPattern(strings.TrimSuffix(glob, "/"))
	switch {
	case path == "" || filepath.IsAbs(base):
		return base, rest
	case base == ".":
		return path, rest
	}
	return path + "/" + base, rest
}
