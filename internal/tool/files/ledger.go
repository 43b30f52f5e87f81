package files

import (
	"errors"
	"fmt"
	"hash/maphash"
	"math"
	"sync"
)

// version identifies a file's content. Timestamps would miss a quick change,
// and mistake a touch for one.
type version uint64

var hashSeed = maphash.MakeSeed()

func versionOf(content string) version { return version(maphash.String(hashSeed, content)) }

const allLines = math.MaxInt

type viewer struct{ agent, path string }

// view says that an agent knows a version from its first line through another.
type view struct {
	version version
	through int
}

// ledger records what each agent has seen of each file.
type ledger struct {
	mu    sync.Mutex
	views map[viewer]view
}

// saw records that lines first to last of a version were shown or written.
func (l *ledger) saw(who viewer, v version, first, last int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	known := l.views[who]
	if known.version != v {
		known = view{version: v}
	}
	if first-1 <= known.through {
		known.through = max(known.through, last)
	}
	l.views[who] = known
}

// edited makes the result of an edit known, if the agent knew what it
// edited: else a write from memory could undo someone's change.
func (l *ledger) edited(who viewer, before, after version) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if known, ok := l.views[who]; ok && known.version == before {
		l.views[who] = view{after, known.through}
	}
}

// checkKnows returns an error unless the agent has seen all of a version.
func (l *ledger) checkKnows(who viewer, v version) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	known, ok := l.views[who]
	switch {
	case !ok:
		return errors.New("it exists and you have not read it since tutti started; read it first, or change part of it with edit")
	case known.version != v:
		return errors.New("it has changed since you last saw it; read it first, and keep those changes")
	case known.through != allLines:
		return fmt.Errorf("you have read only part of it; read it first, from offset %d to the end, or change part of it with edit", known.through+1)
	}
	return nil
}
