package policy

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tutti/tutti/internal/guard"
	"github.com/tutti/tutti/internal/worktree"
)

// Folders that tools fill. Names that people use too count only where git ignores them.
const (
	caches = `node_modules __pycache__ .venv .pytest_cache .mypy_cache .ruff_cache .tox .cache .next .nuxt .turbo
		.parcel-cache .gradle .svelte-kit htmlcov`
	outputs = "dist build target out bin obj coverage vendor venv _build deps"
)

func isThrowaway(name string) bool {
	return name == ".DS_Store" || name == "nohup.out" || strings.HasSuffix(name, "~") ||
		among(filepath.Ext(name), ".pyc .o .class .log .tmp .bak .orig .rej .swp .tsbuildinfo")
}

// isPrecious reports whether a file is plainly not build output.
func isPrecious(name string) bool {
	name = strings.ToLower(name)
	extension := filepath.Ext(name)
	if isThrowaway(name) || among(extension, ".example .sample .template") {
		return false
	}
	return strings.HasPrefix(name, ".env") || among(strings.TrimSuffix(name, extension), "secrets credentials id_rsa id_ed25519") ||
		among(extension, ".env .sqlite .sqlite3 .db .duckdb .rdb .ibd .pem .key .p12 .jks .keystore .tfstate .tfvars") ||
		name == "pg_version" || strings.Contains(name, ".local.")
}

// isDocument reports whether a file is of a kind that people write or collect.
func isDocument(name string) bool {
	return among(strings.ToLower(filepath.Ext(name)), ".md .ipynb .docx .xlsx .csv .tsv .parquet .safetensors .ckpt .pt")
}

// isLargeData reports whether a file is too large for a snapshot, and no program that a build made.
func isLargeData(entry fs.DirEntry) bool {
	info, err := entry.Info()
	return err == nil && info.Size() > worktree.MaxFileSize && info.Mode()&0o100 == 0
}

// isNested reports whether a path lies in a repository below top, where no snapshot looks.
func isNested(top, path string) bool {
	for dir := filepath.Dir(path); len(dir) > len(top); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return true
		}
	}
	return false
}

// loss names something at or below a real path that could not be brought back.
// Unless sweeping, only what not even a snapshot of the workspace holds counts.
func (r *reader) loss(path string, sweeping bool) (loss string) {
	z, top := r.zoneOf(path)
	rel, _ := guard.Within(top, path)
	switch {
	case guard.Contains(path, r.landing(r.root)):
		return "the whole repository"
	case path == top || r.config.UserHome != "" && guard.Contains(path, r.landing(r.config.UserHome)):
		return "all of " + path
	case z == temp, slices.ContainsFunc(strings.Split(filepath.Dir(rel), separator), func(name string) bool { return among(name, caches) }):
		return ""
	}
	whole := r.walk(path, func(path string, entry fs.DirEntry) error {
		name := entry.Name()
		switch {
		case name == ".git":
			loss = r.display(path) + ", which holds a repository's history"
		case entry.IsDir() && (among(name, caches) || among(name, outputs) && r.stateOf(path) == ignored):
			return fs.SkipDir
		case !entry.Type().IsRegular() || isThrowaway(name) || !sweeping && z == workspace && !isPrecious(name) && !isLargeData(entry) && !isNested(top, path):
		default:
			if why := r.stateOf(path).risk(name); why != "" {
				loss = r.display(path) + ", " + why
			}
		}
		if loss != "" {
			return fs.SkipAll
		}
		return nil
	})
	if !whole {
		return r.display(path) + ", which is too large to check"
	}
	if loss != "" && z == outside {
		loss += " (it is outside the repository " + r.root + ", so it would need unlock too)"
	}
	return loss
}

// state is what git knows of a file.
type state int

const (
	committed state = iota
	changed
	conflicted
	untracked
	ignored
	// built files are ignored, and lie in a folder of outputs.
	built
	untold
)

func (s state) risk(name string) string {
	switch {
	case s == changed || s == conflicted:
		return "which has uncommitted changes"
	case s == untracked, s == ignored && (isPrecious(name) || isDocument(name)):
		return "which git cannot bring back"
	case s == untold:
		return "and git cannot tell whether it could be brought back"
	}
	return ""
}
