// Package answer finds the JSON in a model's final text and checks it against
// a JSON Schema.
package answer

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/tutti/tutti/internal/excerpt"
)

// MaxSchemaBytes bounds a schema, which is sent to the model whole.
const MaxSchemaBytes = 64 << 10

// maxSchemaDepth counts objects and arrays. The time to read a schema grows with its cube.
const maxSchemaDepth = 64

// patience bounds a check: some schemas take time exponential in an answer's depth.
const patience = 10 * time.Second

// Schema returns a schema in the compact form that is stored, or why it cannot be used.
func Schema(data []byte) (json.RawMessage, error) {
	if _, err := resolve(data); err != nil {
		return nil, err
	}
	return compact(data)
}

// Extract returns the JSON in text, compacted, if it fits schema. The JSON is
// the whole text or, failing that, its last fenced block.
func Extract(ctx context.Context, schema []byte, text string) (json.RawMessage, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("checking it took over %v; nest it less deeply", patience))
	defer cancel()
	type verdict struct {
		value json.RawMessage
		err   error
	}
	done := make(chan verdict, 1)
	go func() { // the validator cannot be stopped, only left
		defer func() {
			if p := recover(); p != nil {
				done <- verdict{nil, fmt.Errorf("the validator crashed: %v", p)}
			}
		}()
		value, err := extract(schema, text)
		done <- verdict{value, err}
	}()
	select {
	case v := <-done:
		return v.value, v.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func extract(schema []byte, text string) (json.RawMessage, error) {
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
		return nil, fmt.Errorf("the schema is over %d KiB; shorten it, and put what repeats under $defs", MaxSchemaBytes>>10)
	}
	if tooDeep(data) {
		return nil, fmt.Errorf("the schema nests more than %d deep; put its inner parts under $defs", maxSchemaDepth)
	}
	var schema jsonschema.Schema
	if err := json.Unmarshal(data, &schema); err != nil {
		return nil, fmt.Errorf("not a JSON Schema: %w", err)
	}
	usable, err := makeUsable(&schema)
	if err != nil {
		return nil, err
	}
	resolved, err := usable.Resolve(nil)
	if err != nil {
		return nil, fmt.Errorf("not a usable JSON Schema: %w", err)
	}
	return resolved, nil
}

func tooDeep(data []byte) bool {
	tokens, depth := json.NewDecoder(bytes.NewReader(data)), 0
	for tokens.UseNumber(); depth <= maxSchemaDepth; {
		switch token, err := tokens.Token(); {
		case err != nil: // the end, or a mistake that is reported later
			return false
		case token == json.Delim('{') || token == json.Delim('['):
			depth++
		case token == json.Delim('}') || token == json.Delim(']'):
			depth--
		}
	}
	return true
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
