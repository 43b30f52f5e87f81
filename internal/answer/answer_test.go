package answer

import (
	"strings"
	"testing"
)

const tree = `{"type":"object","required":["n"],"properties":{"n":{"type":"integer"},"kids":{"type":"array","items":{"$ref":"#"}}}}`

func TestExtract(t *testing.T) {
	for text, want := range map[string]string{
		` {"n": 1} `: `{"n":1}`,
		"First:\n```json\n{\"n\":1}\n```\nFinal:\r\n```json\r\n{\"n\": 2}\r\n```\r\nDone.": `{"n":2}`,
		`{"n":12345678901234567890,"kids":[{"n":0}]}`:                                      `{"n":12345678901234567890,"kids":[{"n":0}]}`,
		"{\"n\":1,\n\"note\":\"```\"}":                                                     "{\"n\":1,\"note\":\"```\"}",
	} {
		if got, err := Extract(t.Context(), []byte(tree), text); err != nil || string(got) != want {
			t.Errorf("Extract(%q) = %s, %v; want %s", text, got, err, want)
		}
	}
	for text, want := range map[string]string{
		"no idea": "not JSON", `{"n":"1"}`: "integer", `{"n":1,"kids":[{}]}`: "required", "": "not JSON",
	} {
		if _, err := Extract(t.Context(), []byte(tree), text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Extract(%q) = %v; want an error about %q", text, err, want)
		}
	}
}

func TestADeepTreeOfTaggedVariantsIsChecked(t *testing.T) {
	var variants []string
	for _, op := range strings.Split("abcdefg", "") {
		variants = append(variants, `{"properties":{"args":{"items":{"$ref":"#"}},"op":{"const":"`+op+`"}}}`)
	}
	schema := []byte(`{"oneOf":[` + strings.Join(variants, ",") + `]}`)
	for leaf, fits := range map[string]bool{"a": true, "z": false} {
		text := strings.Repeat(`{"op":"g","args":[`, 30) + `{"op":"` + leaf + `"}` + strings.Repeat("]}", 30)
		if _, err := Extract(t.Context(), schema, text); (err == nil) != fits || err != nil && !strings.Contains(err.Error(), "oneOf") {
			t.Errorf("leaf %s: %v", leaf, err)
		}
	}
}

func TestUnusableSchemasAreRefused(t *testing.T) {
	for schema, want := range map[string]string{
		`{"AllOf":[{"$ref":"#"}]}`: "loop",
		`{"$ref":"#/$defs/none"}`:  "not a usable",
		`{"$ref":"#"}`:             "loop",
		`{"properties":{"x":{"$ref":"#/$defs/a"}},"$defs":{"a":{"allOf":[{"$ref":"#/$defs/b"}]},"b":{"not":{"$ref":"#/$defs/a"}}}}`: "loop",
		`{"$anchor":"me","anyOf":[{"$ref":"#me"}]}`:             "not supported",
		`{"$dynamicAnchor":"me","$dynamicRef":"#me"}`:           "not supported",
		`{"$schema":"http://json-schema.org/draft-04/schema#"}`: "draft 2020-12",
		`{"properties":{"x":{"type":"str"}}}`:                   "not a type",
		`{"$ref":"https://example.com/s.json"}`:                 "not supported",
		`[1]`:                                                   "not a JSON Schema",
		`{"description":"` + strings.Repeat("x", 70_000) + `"}`: "over 64 KiB",
	} {
		if _, err := Schema([]byte(schema)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Schema(%.80s) = %v; want an error about %q", schema, err, want)
		}
	}
	if _, err := Schema([]byte(`{"properties":{"type":{"type":"string"},"$id":{"const":{"$ref":"x"}}}}`)); err != nil {
		t.Errorf("keywords used as names or data were refused: %v", err)
	}
}
