// Package excerpt shortens text without splitting a character.
package excerpt

import (
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"
)

// Head returns the start of text, at most limit bytes.
func Head(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	end := max(limit, 0)
	for end > 0 && end > limit-utf8.UTFMax && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end]
}

// Tail returns the end of text, at most limit bytes.
func Tail(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	cut := len(text) - max(limit, 0)
	start := cut
	for start < len(text) && start < cut+utf8.UTFMax && !utf8.RuneStart(text[start]) {
		start++
	}
	return text[start:]
}

// Ends keeps about limit bytes of text, half from each end, and marks the cut.
func Ends(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	head, tail := Head(text, limit/2), Tail(text, limit/2)
	return fmt.Sprintf("%s\n[… %d bytes left out …]\n%s", head, len(text)-len(head)-len(tail), tail)
}

// Line returns the start of text as one line of about limit bytes.
func Line(text string, limit int) string {
	text = strings.TrimSpace(text)
	head := Head(text, limit)
	line := strings.Join(strings.Fields(head), " ")
	if len(head) < len(text) {
		line += "…"
	}
	return line
}

// Share returns the largest limit that lets texts of these sizes, each cut to
// it, fit in room together.
func Share(sizes []int, room int) int {
	for i, size := range slices.Sorted(slices.Values(sizes)) {
		if each := max(room, 0) / (len(sizes) - i); size > each {
			return each
		}
		room -= size
	}
	return math.MaxInt32
}

// Digest stands for text of any length: its SHA-256, in hex.
func Digest(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }
