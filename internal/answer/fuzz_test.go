package answer

import (
	"encoding/json"
	"testing"
)

// FuzzExtract checks that an answer which is accepted is JSON, and is accepted again as it is.
func FuzzExtract(f *testing.F) {
	f.Add(`{"type":"object","required":["a"],"properties":{"a":{"$ref":"#/$defs/a"}},"$defs":{"a":{"anyOf":[{"type":"integer"},{"$ref":"#"}]}}}`, "Here:\n```json\n{\"a\": 1}\n```")
	f.Add(`{"$ref":"#"}`, `{}`)
	f.Fuzz(func(t *testing.T, source, text string) {
		schema, err := Schema([]byte(source))
		if err != nil {
			return
		}
		if got, err := extract(schema, text); err == nil {
			if again, err := extract(schema, string(got)); !json.Valid(got) || err != nil || string(again) != string(got) {
				t.Errorf("%s, and then %s: %v", got, again, err)
			}
		}
	})
}
