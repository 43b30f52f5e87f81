//go:build unix

package e2e

import (
	"strings"
	"testing"

	"github.com/tutti/tutti/internal/excerpt"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

func atMost(t *testing.T, what string, got, limit int) {
	t.Helper()
	if got > limit {
		t.Errorf("%s: got %d, want at most %d", what, got, limit)
	}
}

func has(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, brief(text))
		}
	}
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	occurs(t, 0, text, parts...)
}

func once(t *testing.T, text string, parts ...string) {
	t.Helper()
	occurs(t, 1, text, parts...)
}

func occurs(t *testing.T, want int, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if got := strings.Count(text, part); got != want {
			t.Errorf("%q occurs %d times, want %d, in:\n%s", part, got, want, brief(text))
		}
	}
}

func brief(text string) string { return excerpt.Ends(text, 2000) }
