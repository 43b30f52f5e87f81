package api

import (
	"bytes"
	"errors"
	"testing"

	"github.com/tutti/tutti"
)

// FuzzInput checks that any operation's input is refused as the caller's mistake, or survives the client's encoding.
func FuzzInput(f *testing.F) {
	f.Add(`{"session":"a","text":"b","images":[{"data":"AA=="}]}`, "limit", "5")
	f.Add("\ufeff{\"dir\":\"a\",\"max_cost\":1e3} ", "session", "a")
	f.Fuzz(func(t *testing.T, body, name, value string) {
		for _, o := range table() {
			for _, parameters := range []map[string]string{nil, {name: value}} {
				in, err := o.parse([]byte(body), parameters)
				if _, mistake := errors.AsType[tutti.UsageError](err); mistake {
					continue
				}
				first, _ := encode(in)
				again, failure := o.parse(first, nil)
				if second, _ := encode(again); err != nil || failure != nil || !bytes.Equal(first, second) {
					t.Fatalf("%s read %s (%v), and then %s (%v)", o.name, first, err, second, failure)
				}
			}
		}
	})
}
