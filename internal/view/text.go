// Package view turns a session's log into what a person sees. Every front end
// shows the same Tree, fed live or from the store.
package view

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/excerpt"
)

// Safe writes out the characters that a terminal would obey, or that reorder
// text, so that what a model or a command wrote stays text.
func Safe(text string) string {
	obeyed := func(r rune) bool {
		return r != '\n' && r != '\t' && (unicode.IsControl(r) || r >= 0x202a && r <= 0x202e || r >= 0x2066 && r <= 0x2069)
	}
	text = strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\r\n", "\n")
	if !strings.ContainsFunc(text, obeyed) {
		return text
	}
	var b strings.Builder
	for _, r := range text {
		if obeyed(r) {
			b.WriteString(strings.Trim(fmt.Sprintf("%+q", r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// Duration writes a time as precisely as a person cares.
func Duration(d time.Duration) string {
	if d < 10*time.Second {
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return d.Round(time.Second).String()
}

// Clock writes a time that is running, in whole seconds.
func Clock(d time.Duration) string {
	if d >= time.Hour {
		return strings.TrimSuffix(d.Truncate(time.Minute).String(), "0s")
	}
	return d.Truncate(time.Second).String()
}

// Countdown writes a time that is left. It says 0s only at the end.
func Countdown(d time.Duration) string { return Clock(d + time.Second - 1) }

// CacheHits is the percentage of input that the provider's cache served.
func CacheHits(u chat.Usage) int { return 100 * u.CacheRead / max(u.Input+u.CacheRead+u.CacheWrite, 1) }

// Tokens writes what was used, and how much of it the cache served.
func Tokens(u chat.Usage) string {
	return fmt.Sprintf("%d tokens in (%d cached), %d out", u.Input+u.CacheRead+u.CacheWrite, u.CacheRead, u.Output)
}

// Count writes a number of things.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Status writes how something ended.
func Status(status chat.Status) string { return strings.ReplaceAll(string(status), "_", " ") }

// Chosen returns the option that a typed answer stands for, or -1. Where the
// options are themselves numbers, it is the one with that text.
func Chosen(options []string, typed string) int {
	typed = strings.TrimSpace(typed)
	if i := slices.Index(options, typed); i >= 0 {
		return i
	}
	if n, err := strconv.Atoi(typed); err == nil && n >= 1 && n <= len(options) {
		return n - 1
	}
	return -1
}

// FirstWord parts a typed command from what follows it.
func FirstWord(text string) (word, rest string) {
	text = strings.TrimSpace(text)
	if i := strings.IndexFunc(text, unicode.IsSpace); i >= 0 {
		return text[:i], strings.TrimSpace(text[i:])
	}
	return text, ""
}

// Learnt words what came of a lesson.
func Learnt(news string, usage chat.Usage) string {
	if usage == (chat.Usage{}) {
		return cmp.Or(news, "nothing to learn")
	}
	return cmp.Or(news, "nothing was worth keeping") + " (" + usage.Cost() + ")"
}

const titleBytes = 200

// Title returns the start of text as one line that is safe to show.
func Title(text string) string { return Safe(excerpt.Line(text, titleBytes)) }

// Head returns the start of text, and how many lines are left out or cut.
func Head(text string, lines, bytes int) (head string, more int) {
	text = strings.TrimRight(text, "\r\n")
	parts := strings.SplitAfterN(excerpt.Head(text, bytes), "\n", lines+1)
	if head = strings.Join(parts[:min(len(parts), lines)], ""); len(head) < len(text) {
		more = strings.Count(text[len(head):], "\n") + 1
	}
	return strings.TrimRight(head, "\r\n"), more
}

// Tail returns the end of text, in at most that many bytes.
func Tail(text string, bytes int) string { return excerpt.Tail(text, bytes) }

// Few names up to three things, and counts more.
func Few(names []string, noun string) string {
	if len(names) == 0 || len(names) > 3 {
		return Count(len(names), noun)
	}
	return strings.Join(names, ", ")
}
