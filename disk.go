package tutti

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/tutti/tutti/internal/worktree"
)

// DiskUse is something that tutti keeps in the state folder, and its size.
type DiskUse struct {
	// Kind is sessions, output, recall, snapshots, worktree, cluster, worker or other; in a Pruning
	// also session, cache or leftover.
	Kind string `json:"kind"`
	// Name is a repository, a session's id, or a worktree's or a worker's name, where there are several of a Kind.
	Name  string `json:"name,omitempty"`
	Bytes int64  `json:"bytes"`
}

// FormatBytes writes a size for a person.
func FormatBytes(size int64) string { return humanize.IBytes(uint64(max(size, 0))) }

// StateDir returns the folder that Disk describes.
func (r *Runtime) StateDir() string { return r.places.State }

// Disk says what takes up the state folder, largest first. The parts add up to the total.
func (r *Runtime) Disk() (parts []DiskUse, total int64) {
	sizes := map[DiskUse]int64{}
	repositories := map[string]string{}
	for _, repo := range worktree.Stored(r.environ, r.places.State) {
		repositories[filepath.Base(repo.Folder())] = repo.Root()
	}
	add := func(kind, name string, path ...string) {
		sizes[DiskUse{Kind: kind, Name: name}] += worktree.Size(filepath.Join(r.places.State, filepath.Join(path...)))
	}
	for _, top := range namesIn(r.places.State) {
		switch strings.TrimSuffix(strings.TrimSuffix(top, "-wal"), "-shm") { // a database's journals go with it
		case "tutti.db":
			add("sessions", "", top)
		case "sessions":
			add("output", "", top)
		case "recall.db":
			add("recall", "", top)
		case "snapshots":
			for _, folder := range namesIn(r.places.State, top) {
				add("snapshots", cmp.Or(repositories[folder], folder), top, folder)
			}
		case "worktrees":
			for _, folder := range namesIn(r.places.State, top) {
				add("worktree", strings.TrimSuffix(folder, ".patch"), top, folder)
			}
		case "cluster":
			add("cluster", "", top)
		case workersFolder:
			for _, folder := range namesIn(r.places.State, top) {
				add("worker", strings.TrimSuffix(folder, ".lock"), top, folder)
			}
		default:
			add("other", "", top)
		}
	}
	for part, size := range sizes {
		part.Bytes = size
		parts, total = append(parts, part), total+size
	}
	slices.SortFunc(parts, func(a, b DiskUse) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
	})
	return parts, total
}

// namesIn lists a folder that need not exist.
func namesIn(path ...string) (names []string) {
	entries, _ := os.ReadDir(filepath.Join(path...))
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}
