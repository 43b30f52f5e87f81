package search

import (
	"context"
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

const (
	// maxTransitions bounds an automaton's memory. At that many it starts afresh.
	maxTransitions = 100_000
	// stateCost is a state's size, counted in transitions.
	stateCost = 50
	// edge stands for the start or the end of a line.
	edge rune = -1
)

// automaton is a deterministic form of a regexp program, built as the text
// needs it. It costs one look-up a byte, where package regexp costs tens.
type automaton struct {
	program *syntax.Prog
	states  map[string]*state
	size    int
	start   *state
	matched *state
}

// state is the set of instructions that wait for the next character.
type state struct {
	ascii    [256]*state // by byte; nil where it takes more than the byte to know
	other    map[rune]*state
	waiting  []uint32
	previous rune // edge, or a character as word-like as the last one
}

func newAutomaton(program *syntax.Prog) *automaton {
	a := &automaton{program: program, matched: &state{}}
	a.forget()
	return a
}

func (a *automaton) forget() {
	a.states, a.size = map[string]*state{}, 0
	a.start = a.intern(nil, edge)
}

// matchEnd returns the offset at which a match first ends in text, which is
// whole lines, or -1. It also gives up with -1 when ctx ends.
func (a *automaton) matchEnd(ctx context.Context, text []byte) int {
	current, matched := a.start, a.matched
	for i := 0; i < len(text); {
		next, width := current.ascii[text[i]], 1
		if next == nil {
			if ctx.Err() != nil {
				return -1
			}
			next, width = a.advance(current, text[i:])
		}
		if next == matched {
			return i
		}
		current, i = next, i+width
	}
	if len(text) > 0 && text[len(text)-1] != '\n' && a.follow(current, edge) == matched {
		return len(text)
	}
	return -1
}

// advance takes the next character of text, and returns its width.
func (a *automaton) advance(from *state, text []byte) (*state, int) {
	r, width := utf8.DecodeRune(text)
	switch {
	case r == '\r' && len(text) > 1 && text[1] == '\n':
		return a.follow(from, edge), 2
	case r == '\n':
		from.ascii[r] = a.follow(from, edge)
		return from.ascii[r], 1
	case r < utf8.RuneSelf && r != '\r':
		from.ascii[r] = a.step(from, r)
		return from.ascii[r], 1
	}
	return a.follow(from, r), width
}

// follow is step, remembered by character.
func (a *automaton) follow(from *state, r rune) *state {
	next, known := from.other[r]
	if !known {
		next = a.step(from, r)
		from.other[r] = next
		a.size++
	}
	return next
}

func (a *automaton) step(from *state, r rune) *state {
	if a.size > maxTransitions {
		a.forget()
	}
	holds := syntax.EmptyOpContext(from.previous, r)
	visited := make([]bool, len(a.program.Inst))
	todo := append(slices.Clone(from.waiting), uint32(a.program.Start)) //nolint:gosec // an index; a match may start anywhere
	var waiting []uint32
	for len(todo) > 0 {
		pc := todo[len(todo)-1]
		todo = todo[:len(todo)-1]
		if visited[pc] {
			continue
		}
		visited[pc] = true
		switch inst := &a.program.Inst[pc]; inst.Op {
		case syntax.InstMatch:
			return a.matched
		case syntax.InstAlt, syntax.InstAltMatch:
			todo = append(todo, inst.Out, inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			todo = append(todo, inst.Out)
		case syntax.InstEmptyWidth:
			if inst.Arg&^uint32(holds) == 0 {
				todo = append(todo, inst.Out)
			}
		case syntax.InstRune, syntax.InstRune1, syntax.InstRuneAny, syntax.InstRuneAnyNotNL:
			if inst.MatchRune(r) {
				waiting = append(waiting, inst.Out)
			}
		case syntax.InstFail:
		}
	}
	switch {
	case r == edge:
		return a.start
	case syntax.IsWordChar(r):
		return a.intern(waiting, 'a')
	}
	return a.intern(waiting, ' ')
}

func (a *automaton) intern(waiting []uint32, previous rune) *state {
	slices.Sort(waiting)
	waiting = slices.Compact(waiting)
	key := utf8.AppendRune(nil, previous)
	for _, pc := range waiting {
		key = binary.LittleEndian.AppendUint32(key, pc)
	}
	s, known := a.states[string(key)]
	if !known {
		s = &state{other: map[rune]*state{}, waiting: waiting, previous: previous}
		a.states[string(key)] = s
		a.size += stateCost + len(waiting)/4
	}
	return s
}
