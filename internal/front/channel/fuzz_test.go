package channel

import (
	"strings"
	"testing"
	"unicode/utf8"
)

// FuzzMessages checks that a reply is cut into messages that fit, with no word lost.
func FuzzMessages(f *testing.F) {
	f.Add("# a\n**b** _c_ `d` [e](https://x.invalid) <!here> 👩‍👩‍👧\n```go\nf\n```\ng|h\n-|-\n1|2", uint8(10))
	f.Fuzz(func(t *testing.T, source string, size uint8) {
		text, limit := markdown(source), 2+int(size)
		var sent string
		for _, part := range text.split(limit) {
			if said := part.String(); Width(said) > limit || len(part) > mostSpans+1 || strings.TrimSpace(said) == "" || !utf8.ValidString(said) {
				t.Fatalf("the message %q, at a limit of %d", said, limit)
			}
			sent += part.String()
		}
		if got, want := strings.Join(strings.Fields(sent), ""), strings.Join(strings.Fields(markdown(source).String()), ""); got != want {
			t.Errorf("sent %q of %q", got, want)
		}
	})
}
