// Package answer finds the JSON in a model's final text and checks it against
// a JSON Schema.
package answer

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/tutti/tutti/internal/excerpt"
)

// MaxSchemaBytes bounds a schema, which is sent to the model whole.
const MaxSchemaBytes = 64 << 10

// Schema returns a schema in the compact form that is stored, or why it cannot be used.
func Schema(data []byte) (json.RawMessage, error) {
	if _, err := resolve(data); err != nil {
		return nil, err
	}
	return compact(data)
}

// Extract returns the JSON in text, compacted, if it fits schema. The JSON is
// the whole text or, failing that, its last fenced block.
func Extract(schema []byte, text string) (json.RawMessage, error) {
	resolved, err := resolve(schema)
	if err != nil {
		return nil, err
	}
	candidate := []byte(text)
	if !json.Valid(candidate) {
		candidate = []byte(lastFenced(text))
	}
	var value any
	if err := json.Unmarshal(candidate, &value); err != nil {
		return nil, fmt.Errorf("it is not JSON: %w", err)
	}
	if err := resolved.Validate(value); err != nil {
		return nil, errors.New(excerpt.Ends(err.Error(), 1000))
	}
	return compact(candidate)
}

func compact(data []byte) (json.RawMessage, error) {
	var b bytes.Buffer
	err := json.Compact(&b, bytes.ToValidUTF8(data, []byte("\uFFFD")))
	return b.Bytes(), err
}

func resolve(data []byte) (*jsonschema.Resolved, error) {
	if len(data) > MaxSchemaBytes {
		return nil, fmt.Errorf("the schema is over %d KiB", MaxSchemaBytes>>10)
	}
	var schema jsonschema.Schema
	if err := json.Unmarshal(data, &schema); err != nil {
		return nil, fmt.Errorf("not a JSON Schema: %w", err)
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		return nil, fmt.Errorf("not a usable JSON Schema: %w", err)
	}
	return resolved, checkUsable(data, schema.Schema)
}

// lastFenced returns the last fenced block of text, or text if it has none.
func lastFenced(text string) string {
	var block strings.Builder
	last, inside := text, false
	for line := range strings.Lines(text) {
		switch fence := strings.HasPrefix(strings.TrimSpace(line), "```"); {
		case fence && inside:
			last, inside = block.String(), false
		case fence:
			block.Reset()
			inside = true
		case inside:
			block.WriteString(line)
		}
	}
	return last
}
