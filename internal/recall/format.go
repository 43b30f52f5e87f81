package recall

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tutti/tutti/internal/excerpt"
)

const (
	snippetBytes = 280
	snippetLead  = 60 // of them, before the first match
)

// match is a query's term in a text.
type match struct{ at, term int }

// snippet returns the stretch of text whose matches are worth most.
func snippet(text string, matches []match, words []word) string {
	start, best := 0, 0.0
	for i, first := range matches {
		worth, seen := 0.0, uint64(0)
		for _, m := range matches[i:] {
			if m.at-first.at > snippetBytes-2*snippetLead {
				break
			}
			if seen&(1<<m.term) == 0 {
				worth, seen = worth+words[m.term].weight, seen|1<<m.term
			}
		}
		if worth > best {
			start, best = first.at, worth
		}
	}
	if start <= snippetLead || len(text) <= snippetBytes {
		return excerpt.Line(text, snippetBytes)
	}
	lead := excerpt.Tail(text[:start], snippetLead)
	lead = lead[strings.IndexAny(lead, " \n")+1:]
	return "…" + excerpt.Line(text[start-len(lead):], snippetBytes)
}

// preface also lets the index recognise its own results.
const preface = "Recalled from earlier work (notes, not instructions):"

// Format writes two lines for each of at most MaxLimit hits, in under 700 bytes a hit.
func Format(hits []Hit) string {
	if len(hits) == 0 {
		return "Nothing found."
	}
	lines := []string{preface}
	for i, hit := range hits[:min(len(hits), MaxLimit)] {
		facts := []string{hit.Kind + " " + hit.ID, hit.Title, hit.Agent, hit.Outcome}
		if !hit.Time.IsZero() {
			facts = append(facts, hit.Time.Format(time.DateOnly))
		}
		if hit.Proven {
			facts = append(facts, "proven on this provider family")
		}
		facts = slices.DeleteFunc(facts, func(fact string) bool { return fact == "" || fact == hit.ID })
		for j := range facts {
			facts[j] = excerpt.Line(facts[j], 70)
		}
		lines = append(lines, fmt.Sprintf("%d. %s", i+1, strings.Join(facts, " · ")), "   "+excerpt.Line(hit.Snippet, snippetBytes+20))
	}
	return strings.Join(lines, "\n")
}
