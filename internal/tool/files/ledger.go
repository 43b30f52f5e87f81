package files

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/tutti/tutti/internal/tool"
)

// version identifies a file's content. Timestamps would miss a quick change,
// and mistake a touch for one.
type version uint64

func versionOf(content string) version {
	sum := sha256.Sum256([]byte(content))
	return versionFrom(sum[:])
}

func versionFrom(sum []byte) version { return version(binary.BigEndian.Uint64(sum)) }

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
	// journal is the file that keeps the views for a resume, or "".
	journal string
	opening sync.Once
}

// viewer returns who a call is of. The first takes up the session's journal.
func (l *ledger) viewer(env *tool.Env, path string) viewer {
	l.opening.Do(func() {
		if env.Log == "" {
			return
		}
		l.journal = filepath.Join(filepath.Dir(env.Log), "seen")
		text, _ := os.ReadFile(l.journal) // what is lost is read again
		for line := range strings.Lines(string(text)) {
			var who viewer
			var known view
			if _, err := fmt.Sscanf(line, journalLine, &known.version, &known.through, &who.agent, &who.path); err == nil {
				l.views[who] = known
			}
		}
	})
	return viewer{env.Agent, path}
}

const journalLine = "%d %d %q %q\n"

// set needs mu.
func (l *ledger) set(who viewer, known view) {
	if l.views[who] == known {
		return
	}
	l.views[who] = known
	if file, err := os.OpenFile(l.journal, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err == nil {
		_, _ = fmt.Fprintf(file, journalLine, known.version, known.through, who.agent, who.path)
		_ = file.Close()
	}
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
	l.set(who, known)
}

// edited makes the result of an edit known, if the agent knew what it
// edited: else a write from memory could undo someone's change.
func (l *ledger) edited(who viewer, before, after version) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if known, ok := l.views[who]; ok && known.version == before {
		l.set(who, view{after, known.through})
	}
}

// checkKnows returns an error unless the agent has seen all of a version.
func (l *ledger) checkKnows(who viewer, v version) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	known, ok := l.views[who]
	switch {
	case !ok:
		return errors.New("it exists and you have not read it; read it first, or change part of it with edit")
	case known.version != v:
		return errors.New("it has changed since you last saw it; read it first, and keep those changes")
	case known.through != allLines:
		return fmt.Errorf("you have read only part of it; read it first, from offset %d to the end, or change part of it with edit", known.through+1)
	}
	return nil
}
