package userfile

import (
	"encoding/json"
	"reflect"
	"testing"
	"unicode/utf8"
)

// FuzzParseJSON checks that what is read, written out again, is the same JSON.
func FuzzParseJSON(f *testing.F) {
	f.Add("{\"a\": [1, true, null, {\"b\": \"\\u00e9\\n\"}],\n\n\"c\": {\"d\": -1.5e3}}")
	f.Add(`{"a":1,}`)
	f.Fuzz(func(t *testing.T, text string) {
		fields, err := ParseJSON("f", text)
		var want, got map[string]any
		if err != nil || !utf8.ValidString(text) || json.Unmarshal([]byte(text), &want) != nil {
			return
		}
		if err := json.Unmarshal([]byte(InPlace(fields)), &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %s (%v)", InPlace(fields), err)
		}
	})
}
