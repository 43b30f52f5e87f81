package files

import (
	"errors"
	"fmt"
	"iter"
	"strings"
	"sync"
	"unicode/utf8"
)

// notFound tells the model what the file has in place of old.
func notFound(text, old, replacement string, room int) error {
	problem := "old_string was not found"
	switch {
	case IsBinary([]byte(text[:min(len(text), sniffBytes)])):
		return errors.New(problem + ": the file is binary or UTF-16; change it with a command")
	case strings.ContainsRune(old, utf8.RuneError) && !utf8.ValidString(text):
		problem += " (\uFFFD stands for bytes that are not UTF-8: match the text beside them)"
	case len(replacement) > len(old)/2 && strings.Contains(text, replacement) && !strings.Contains(old, replacement):
		problem += " (new_string is in the file, so the edit may be done already)"
	}
	lines, oldLines := splitLines(text), splitLines(old)
	first, found := nearest(lines, oldLines)
	if !found {
		return errors.New(problem + ", nor anything like it; read the file for its current text")
	}
	from, to := max(first-1, 0), min(first+len(oldLines)+1, len(lines))
	return fmt.Errorf("%s; copy it exactly, without line numbers. The nearest text is:\n%s", problem, quote(lines[from:to], from+1, room))
}

// nearest returns the start of the run of lines that shares the largest part of
// its trigrams with wanted.
func nearest(lines, wanted []string) (first int, found bool) {
	known, wantedCount := map[string]bool{}, 0
	for _, line := range wanted {
		for gram := range trigrams(line) {
			known[gram] = true
			wantedCount++
		}
	}
	// Running totals make each run's score a subtraction.
	shared, all := make([]int, len(lines)+1), make([]int, len(lines)+1)
	for i, line := range lines {
		shared[i+1], all[i+1] = shared[i], all[i]
		for gram := range trigrams(line) {
			all[i+1]++
			if known[gram] {
				shared[i+1]++
			}
		}
	}
	best := 0.25 // less than this is chance
	for i := range lines {
		end := min(i+len(wanted), len(lines))
		score := 2 * float64(min(shared[end]-shared[i], wantedCount)) / float64(wantedCount+all[end]-all[i]+1)
		if score > best {
			best, first, found = score, i, true
		}
	}
	return first, found
}

var straightQuotes = sync.OnceValue(func() *strings.Replacer { return strings.NewReplacer("“", `"`, "”", `"`, "‘", "'", "’", "'") })

func trigrams(line string) iter.Seq[string] {
	line = straightQuotes().Replace(strings.TrimSpace(line))
	return func(yield func(string) bool) {
		for i := 0; i+3 <= len(line); i++ {
			if !yield(line[i : i+3]) {
				return
			}
		}
	}
}
