package recall

import (
	"slices"
	"testing"
	"unicode/utf8"
)

// FuzzQuery checks that no text is taken for the index's own syntax, or harms the index.
func FuzzQuery(f *testing.F) {
	f.Add(`"numbat" NEAR(a b) OR -c* col:d ^e`, "kind:session since:7d")
	f.Add("parseHTTPRequest 日本語 e\u0301 \x00", "outcome:failed, since:2026-01-31")
	h := newHome(f, f.TempDir())
	h.stored(project, prompt("a numbat"), reply("parseHTTPRequest 日本語"))
	f.Fuzz(func(t *testing.T, text, filters string) {
		h.t = t
		if q := (Query{Text: text}); ParseFilters(filters, &q) == nil && !utf8.ValidString(Format(h.search(q))) {
			t.Errorf("a snippet is cut inside a character")
		}
		if len(wordsOf(text)) < maxWords && !slices.ContainsFunc(h.search(Query{Text: "numbat " + text}), func(Hit) bool { return true }) {
			t.Errorf("beside %q, a word that is there is not found", text)
		}
	})
}
