package search

import (
	"bytes"
	"math"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// probe finds a piece of literal text by its rarest byte, which the processor
// can look for many bytes at a time.
type probe struct {
	// core is matched exactly, and core[rare] is the byte to look for.
	core []byte
	rare int
	// before and after surround core, in either case.
	before, after []rune
}

// find returns the offset of the next hit at or after from, or the end of text.
func (p *probe) find(text []byte, from int) int {
	for at := from + p.rare; at < len(text); at++ {
		i := bytes.IndexByte(text[at:], p.core[p.rare])
		if i < 0 {
			break
		}
		at += i
		if start := at - p.rare; p.fits(text, start) {
			return start
		}
	}
	return len(text)
}

func (p *probe) fits(text []byte, start int) bool {
	end := start + len(p.core)
	if end > len(text) || text[start] != p.core[0] || text[end-1] != p.core[len(p.core)-1] ||
		len(p.core) > 2 && !bytes.Equal(text[start:end], p.core) {
		return false
	}
	for _, want := range p.after {
		got, width := utf8.DecodeRune(text[end:])
		if !equalFold(got, want) {
			return false
		}
		end += width
	}
	for i := len(p.before) - 1; i >= 0; i-- {
		got, width := utf8.DecodeLastRune(text[:start])
		if !equalFold(got, p.before[i]) {
			return false
		}
		start -= width
	}
	return true
}

// equalFold may say yes wrongly, since the automaton has the last word.
func equalFold(a, b rune) bool {
	if a|b < utf8.RuneSelf {
		return a|0x20 == b|0x20
	}
	return slices.Contains(cases(b), a)
}

func cases(r rune) []rune {
	all := []rune{r}
	for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
		all = append(all, other)
	}
	return all
}

// probesFor returns probes of which at least one hits in every match of re, or
// none if trying every line is about as cheap.
func probesFor(re *syntax.Regexp) []probe {
	if probes := required(re); cost(probes) < 1 {
		return probes
	}
	return nil
}

func required(re *syntax.Regexp) (probes []probe) {
	switch re.Op { //nolint:exhaustive // the rest require no text
	case syntax.OpLiteral:
		return literalProbes(re.Rune, re.Flags&syntax.FoldCase != 0)
	case syntax.OpCharClass:
		return classProbes(re.Rune)
	case syntax.OpCapture, syntax.OpPlus, syntax.OpConcat:
		for _, sub := range re.Sub {
			if candidate := required(sub); cost(candidate) < cost(probes) {
				probes = candidate
			}
		}
	case syntax.OpAlternate:
		for _, sub := range re.Sub {
			branch := required(sub)
			if branch == nil {
				return nil
			}
			probes = append(probes, branch...)
		}
	}
	return probes
}

func literalProbes(literal []rune, fold bool) (probes []probe) {
	// The replacement character also matches any invalid byte.
	if slices.ContainsFunc(literal, func(r rune) bool { return r == utf8.RuneError || !utf8.ValidRune(r) }) {
		return nil
	}
	if !fold {
		return []probe{newProbe(string(literal), nil, nil)}
	}
	for i, r := range literal {
		var candidate []probe
		for _, variant := range cases(r) {
			candidate = append(candidate, newProbe(string(variant), literal[:i], literal[i+1:]))
		}
		if cost(candidate) < cost(probes) {
			probes = candidate
		}
	}
	return probes
}

func classProbes(ranges []rune) (probes []probe) {
	const maxMembers = 10
	for bounds := range slices.Chunk(ranges, 2) {
		for r := bounds[0]; r <= bounds[1]; r++ {
			member := literalProbes([]rune{r}, false)
			if member == nil || len(probes) == maxMembers {
				return nil
			}
			probes = append(probes, member...)
		}
	}
	return probes
}

func newProbe(core string, before, after []rune) probe {
	p := probe{core: []byte(core), before: before, after: after}
	for i, b := range p.core {
		if frequency(b) <= frequency(p.core[p.rare]) {
			p.rare = i
		}
	}
	return p
}

// cost estimates the time that probes take, as a part of the time that the
// automaton would take over the whole text.
func cost(probes []probe) (total float64) {
	if len(probes) == 0 {
		return math.Inf(1)
	}
	const perPass, perStop, perHit = 0.015, 8, 60
	for _, p := range probes {
		stops := frequency(p.core[p.rare])
		others := len(p.core) - 1 + len(p.before) + len(p.after)
		total += perPass + stops*perStop + stops*math.Pow(0.3, float64(others))*perHit
	}
	return total
}

// commonBytes lists the bytes of source code, roughly the most frequent first.
const commonBytes = " et\tnrasio0,\ncl.udpf)(m1/_g\"xh=SAbv2ETRyCI:{}MO4PN3D6L8w-kFV5UB*[]G97X'H;&<>!W+YKzq\\|jZ%Q#`$J@?^~"

// frequency estimates the share of b in source code.
func frequency(b byte) float64 {
	rank := strings.IndexByte(commonBytes, b)
	if rank < 0 {
		rank = len(commonBytes)
	}
	return 0.06 * math.Pow(0.945, float64(rank))
}
