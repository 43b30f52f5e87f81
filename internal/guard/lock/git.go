package lock

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/tutti/tutti/internal/guard"
)

// gitLayout is where git keeps the repository around a root.
type gitLayout struct {
	// dirs holds the common directory, and with it the git directory, if any.
	dirs []string
	// mainTree holds the main working tree, if the root is in a linked one.
	mainTree []string
}

// findGit reads what git would. A .git file can name any folder, so it is
// believed only if that folder, which a stranger cannot write, names it back.
func findGit(root string) gitLayout {
	for top := root; ; top = filepath.Dir(top) {
		entry := filepath.Join(top, ".git")
		info, err := os.Lstat(entry)
		switch {
		case err == nil && info.IsDir() && isGitDir(entry):
			return gitLayout{dirs: []string{entry}}
		case err == nil && info.Mode().IsRegular():
			return followGitFile(top, entry)
		case err == nil || top == filepath.Dir(top):
			return gitLayout{}
		}
	}
}

func followGitFile(top, file string) (layout gitLayout) {
	named, ok := strings.CutPrefix(readSmall(file), "gitdir: ")
	dir, err := guard.Landing(top, named)
	if !ok || err != nil || guard.Contains(top, dir) {
		return layout
	}
	namesBack := func(path, want string) bool {
		landing, err := guard.Landing(dir, path)
		return err == nil && landing == want
	}
	list := filepath.Dir(dir)
	common := filepath.Dir(list)
	switch {
	case filepath.Base(list) == "worktrees" && isGitDir(common) && namesBack(readSmall(filepath.Join(dir, "gitdir")), file):
		layout.dirs = []string{common}
		if filepath.Base(common) == ".git" {
			layout.mainTree = []string{filepath.Dir(common)}
		}
	case isGitDir(dir) && namesBack(submoduleTree(dir), top):
		layout.dirs = []string{dir}
	}
	return layout
}

func isGitDir(dir string) bool {
	return exists(filepath.Join(dir, "HEAD")) && exists(filepath.Join(dir, "objects")) && exists(filepath.Join(dir, "refs"))
}

// submoduleTree returns core.worktree, as git writes it for a submodule.
func submoduleTree(gitDir string) string {
	for line := range strings.Lines(readSmall(filepath.Join(gitDir, "config"))) {
		if tree, ok := strings.CutPrefix(strings.TrimSpace(line), "worktree = "); ok {
			return strings.Trim(tree, `"`)
		}
	}
	return ""
}

// readSmall returns the start of a regular file, trimmed, or "".
func readSmall(path string) string {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	text, _ := io.ReadAll(io.LimitReader(file, 64<<10))
	return strings.TrimSpace(string(text))
}
