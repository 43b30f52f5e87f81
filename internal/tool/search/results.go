package search

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/tutti/tutti/internal/tool"
)

// noteBytes is kept free for the notes on what was left out.
const noteBytes = 300

// results keeps the findings that come first by path, in whatever order they
// arrive, and only as many as can be shown.
type results struct {
	room int

	mu    sync.Mutex
	kept  []finding
	size  int
	total int
}

// finding is the lines to show for one path.
type finding struct{ path, text string }

func newResults(env *tool.Env) *results { return &results{room: max(env.MaxOutput-noteBytes, 0)} }

// count notes a path that matches, and reports whether its text is wanted.
func (r *results) count(path string) (wanted bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.total++
	return r.size <= r.room || path < r.kept[len(r.kept)-1].path
}

func (r *results) add(path, text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	at, _ := slices.BinarySearchFunc(r.kept, path, func(f finding, path string) int { return strings.Compare(f.path, path) })
	r.kept = slices.Insert(r.kept, at, finding{path, text})
	r.size += len(text)
	for last := len(r.kept) - 1; r.size-len(r.kept[last].text) > r.room; last-- {
		r.size -= len(r.kept[last].text)
		r.kept = r.kept[:last]
	}
}

// addPath records a finding that is only its path.
func (r *results) addPath(prefix, path string) {
	if r.count(path) {
		r.add(path, validUTF8(prefix+path+"\n"))
	}
}

func validUTF8(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

// render returns the findings, or none if there are none. narrow says how to get fewer.
func (r *results) render(left *skipped, none, narrow string) tool.Result {
	var out strings.Builder
	for i, f := range r.kept {
		if free := r.room - out.Len(); len(f.text) > free {
			out.WriteString(f.text[:strings.LastIndexByte(f.text[:free], '\n')+1])
			fmt.Fprintf(&out, "[Cut here: %d of the %d matching paths are not shown, or not in full. %s]\n", r.total-i, r.total, narrow)
			break
		}
		out.WriteString(f.text)
	}
	if r.total == 0 {
		out.WriteString(none + "\n")
		if left.ignored.Load() > 0 {
			out.WriteString("[What git ignores was skipped; set include_ignored to search it too.]\n")
		}
	}
	if n := left.unreadable.Load(); n > 0 {
		fmt.Fprintf(&out, "[Files or folders that could not be read: %d.]\n", n)
	}
	return tool.Result{Text: out.String()}
}
