package search

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"

	"github.com/tutti/tutti/internal/excerpt"
)

// expression is a compiled pattern. It is matched against one line at a time.
type expression struct {
	program *syntax.Prog
	regexp  *regexp.Regexp
	// probes find text that every match holds. With none, every line is tried.
	probes []probe
}

func compile(pattern string, ignoreCase bool) (*expression, error) {
	if pattern == "" {
		return nil, errors.New("pattern is empty; give a regular expression, or list files with glob")
	}
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err == nil && ignoreCase {
		pattern = "(?i)" + pattern
		tree, err = syntax.Parse(pattern, syntax.Perl)
	}
	var expr expression
	if err == nil {
		tree = tree.Simplify()
		expr.program, err = syntax.Compile(tree)
	}
	if err == nil {
		expr.regexp, err = regexp.Compile(pattern)
	}
	if err != nil {
		return nil, fmt.Errorf(`%s; put \ before any of ()[]{}.*+?|^$ that is meant literally, and use no look-around or back-reference`, excerpt.Line(err.Error(), 300))
	}
	if needsNewline(tree) {
		return nil, errors.New("a match cannot span lines; search for one of them, and set context to see the rest")
	}
	expr.probes = probesFor(tree)
	return &expr, nil
}

func needsNewline(re *syntax.Regexp) bool {
	switch re.Op { //nolint:exhaustive // the rest can match without their parts
	case syntax.OpLiteral:
		return slices.Contains(re.Rune, '\n')
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		return slices.ContainsFunc(re.Sub, needsNewline)
	}
	return false
}

// matcher finds the matching lines of a text. It belongs to one goroutine.
type matcher struct {
	*expression
	automaton *automaton
	text      []byte
	// hits holds each probe's next hit in text, or -1 before it has looked.
	hits []int
}

func newMatcher(expr *expression) *matcher {
	return &matcher{expression: expr, automaton: newAutomaton(expr.program), hits: make([]int, len(expr.probes))}
}

func (m *matcher) reset(text []byte) {
	m.text = text
	for i := range m.hits {
		m.hits[i] = -1
	}
}

// nextLine returns the start of the first matching line at or after the one
// that starts at from, or else the end of the text.
func (m *matcher) nextLine(ctx context.Context, from int) (start int, found bool) {
	for from < len(m.text) {
		end := len(m.text)
		if len(m.probes) > 0 {
			hit := m.nextHit(from)
			if hit == len(m.text) {
				break
			}
			from, end = lineStart(m.text, hit), lineEnd(m.text, hit)
		}
		if at := m.automaton.matchEnd(ctx, m.text[from:end]); at >= 0 {
			return lineStart(m.text, from+at), true
		}
		from = end
	}
	return len(m.text), false
}

func (m *matcher) nextHit(from int) int {
	first := len(m.text)
	for i := range m.probes {
		if m.hits[i] < from {
			m.hits[i] = m.probes[i].find(m.text, from)
		}
		first = min(first, m.hits[i])
	}
	return first
}

// locate returns where to look for the match in a long line: its start or, if
// the match is too long to show, its end. The automaton gets near it first,
// because regexp is slow and cannot be stopped.
func (m *matcher) locate(ctx context.Context, line []byte) int {
	end := max(m.automaton.matchEnd(ctx, line), 0)
	from := max(end-maxLineBytes/2, 0)
	if span := m.regexp.FindIndex(line[from:min(end+1, len(line))]); span != nil {
		return from + span[0]
	}
	return end
}
