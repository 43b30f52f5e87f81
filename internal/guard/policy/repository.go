package policy

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
)

// repository asks git each thing at most once.
type repository struct {
	top      string
	settings map[string]string
	// program is one of its own settings for which runsOnRead holds, if any.
	program string
	// states leaves out what is committed. It is nil if git could not tell.
	states map[string]state
	asked  bool
}

var errNoGit = errors.New("git is not available")

func (r *reader) askGit(dir string, args ...string) ([]string, error) {
	const gitCost = budget / 64
	if r.config.Git == nil || !r.spend(gitCost) {
		return nil, errNoGit
	}
	out, err := r.config.Git(r.ctx, dir, args...)
	return strings.FieldsFunc(string(out), func(c rune) bool { return c == 0 }), err
}

// repositoryOf returns the repository that holds a real folder, or nil.
func (r *reader) repositoryOf(dir string) *repository {
	repo, ok := r.repos[dir]
	if ok || !isKnown(dir) || !r.spend(entryCost) {
		return repo
	}
	if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
		repo = &repository{top: dir}
		if entries, err := r.askGit(dir, "config", "--list", "--show-scope", "-z"); err == nil {
			repo.settings = map[string]string{}
			for i := 1; i < len(entries); i += 2 {
				key, value, _ := strings.Cut(entries[i], "\n")
				repo.settings[key] = value
				if among(entries[i-1], "local worktree") && runsOnRead(key, value) && (key != "core.fsmonitor" || !r.config.NoMonitor) {
					repo.program = key
				}
			}
		}
	} else if parent := filepath.Dir(dir); parent != dir {
		repo = r.repositoryOf(parent)
	}
	if r.repos == nil {
		r.repos = map[string]*repository{}
	}
	r.repos[dir] = repo
	return repo
}

// statesOf returns nil if git cannot tell.
func (r *reader) statesOf(repo *repository) map[string]state {
	if repo == nil || repo.settings == nil || r.unsettled {
		return nil
	}
	if repo.asked {
		return repo.states
	}
	repo.asked = true
	entries, err := r.askGit(repo.top, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignored=matching")
	if err != nil {
		return nil
	}
	repo.states = map[string]state{}
	for _, entry := range entries {
		if len(entry) < len("XY f") {
			continue
		}
		path := filepath.Join(repo.top, entry[3:])
		switch code := entry[:2]; {
		case code == "??":
			repo.states[path] = untracked
		case code == "!!":
			repo.states[path] = ignored
		case strings.Contains(code, "U") || code == "AA":
			repo.states[path] = conflicted
		case code != " D" && code != "D ":
			repo.states[path] = changed
		}
	}
	return repo.states
}

func (r *reader) stateOf(path string) state {
	repo := r.repositoryOf(filepath.Dir(path))
	states := r.statesOf(repo)
	if states == nil {
		return untold
	}
	// Git names only the top of an ignored folder.
	for at := path; len(at) > len(repo.top); at = filepath.Dir(at) {
		if s, listed := states[at]; listed {
			if s == ignored && at != path && among(filepath.Base(at), outputs) {
				return built
			}
			return s
		}
	}
	return committed
}
