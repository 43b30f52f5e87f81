package secret

import (
	"strings"
	"testing"
)

// FuzzRedact checks that a known secret goes, whatever stands around it.
func FuzzRedact(f *testing.F) {
	f.Add("export API_KEY=", "\n-----BEGIN RSA PRIVATE KEY-----\nabc")
	f.Add(`{"password": "`, `"} https://a:b@x.invalid Authorization: Bearer `)
	const known = "zq8Wv3Lp0Xk5Tn7R"
	redactor := New([]string{known})
	f.Fuzz(func(t *testing.T, before, after string) {
		if got := redactor.Redact(before + known + after); strings.Contains(got, known) {
			t.Errorf("got %q", got)
		}
	})
}
