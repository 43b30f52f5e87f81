package guard

import (
	"testing"
)

// FuzzParseURL checks that the host which rules see is the one that is dialled.
func FuzzParseURL(f *testing.F) {
	for _, seed := range []string{"Example.COM./a?b#c", "http://[::ffff:1.2.3.4]:080/", "https://bücher.example", "0x7f.1", "http://a@b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		u, err := ParseURL(text)
		if err != nil || len(u.String()) > maxURL {
			return
		}
		if again, err := ParseURL(u.String()); err != nil || Endpoint(again) != Endpoint(u) {
			t.Errorf("%q is %q, and then %v: %v", text, u, again, err)
		}
	})
}
