package slack

import (
	"strings"
	"testing"
)

// FuzzDecode checks that typed text comes back as it was, and cannot pass for a mention.
func FuzzDecode(f *testing.F) {
	f.Add("<@U1> see <#C1|general> &lt; <https://x.invalid|x.invalid>")
	f.Fuzz(func(t *testing.T, typed string) {
		decode(typed, "U1")
		escaped := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(typed)
		if got, mentioned := decode(escaped, "U1"); mentioned || got != strings.TrimSpace(typed) {
			t.Errorf("got %q, mentioned: %v", got, mentioned)
		}
	})
}
