package recall

import (
	"flag"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var scale = flag.String("scale", "", "the folder home-10000 among the fixtures of rig bench")

// TestHorizon looks for random messages by three of their words, with the horizon and without.
func TestHorizon(t *testing.T) {
	if *scale == "" {
		t.Skip("needs -scale")
	}
	h := newHome(t, filepath.Join(*scale, "home", ".tutti"))
	sessions, err := h.store.List("", -1)
	must(t, err)
	sessions = sessions[len(sessions)-10_000:] // the benchmark's own come after them
	random, usual := rand.New(rand.NewPCG(3, 4)), horizon
	defer func() { horizon = usual }()
	for _, rarest := range []bool{true, false} {
		found := map[int]int{}
		for range 50 {
			log, err := h.store.Reader(sessions[random.IntN(len(sessions))].ID)
			must(t, err)
			e, err := log.Event(2 + 2*random.Int64N(50))
			must(t, err)
			// The longer a word, the rarer. Those of rank under 20 play the part of "the".
			words := slices.DeleteFunc(strings.Fields(e.Letter.Text), func(word string) bool { return len(word) < len("quabz") })
			if rarest {
				slices.SortStableFunc(words, func(a, b string) int { return len(b) - len(a) })
			}
			for _, horizon = range []int{usual, 1_000_000} {
				hits := h.search(Query{Text: strings.Join(words[:min(3, len(words))], " "), Limit: 5, Everywhere: true})
				if slices.ContainsFunc(hits, func(hit Hit) bool { return hit.Session == e.Session && hit.Seq == e.Seq }) {
					found[horizon]++
				}
			}
		}
		t.Logf("rarest words %v: in the top 5 of 50, by horizon: %v", rarest, found)
	}
}
