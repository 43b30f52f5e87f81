package userfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/tidwall/gjson"
)

const maxJSONDepth, tooDeep = 32, "too deeply nested; simplify the file"

// ParseJSON returns the entries of a document that is an object, or blank. Path
// names it in errors. A key that is repeated is returned each time.
func ParseJSON(path, text string) ([]Field, error) {
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), new(json.RawMessage))); ok {
		message := fmt.Sprintf("not valid JSON (%v); it can have no comments, and no comma after a last item", syntax)
		if strings.HasSuffix(syntax.Error(), "exceeded max depth") {
			message = tooDeep
		}
		return nil, &Error{Path: path, Line: 1 + strings.Count(text[:max(syntax.Offset-1, 0)], "\n"), Message: message}
	}
	return PickJSON(path, text, func([]string) bool { return true })
}

// PickJSON is ParseJSON for a large file that a program keeps. It takes only the
// entries that wanted accepts, given their keys from the top, and checks nothing else.
func PickJSON(path, text string, wanted func(keys []string) bool) ([]Field, error) {
	top := gjson.Parse(text)
	if !top.IsObject() || !strings.HasSuffix(strings.TrimSpace(text), "}") {
		return nil, &Error{Path: path, Message: "not a whole JSON object; it must start with { and end with }"}
	}
	r := jsonReader{path: path, text: text, wanted: wanted, line: 1}
	return r.value(top, nil, 0).Fields, r.err
}

type jsonReader struct {
	path, text string
	wanted     func([]string) bool
	// line is that of the offset counted.
	line, counted int
	err           error
}

func (r *jsonReader) lineAt(offset int) int {
	if offset > r.counted {
		r.line, r.counted = r.line+strings.Count(r.text[r.counted:offset], "\n"), offset
	}
	return r.line
}

func (r *jsonReader) value(node gjson.Result, keys []string, depth int) *Value {
	value := &Value{Kind: Empty}
	switch {
	case depth > maxJSONDepth:
		r.err = &Error{Path: r.path, Line: r.line, Message: tooDeep}
	case node.IsObject():
		value.Kind = Mapping
		node.ForEach(func(key, child gjson.Result) bool {
			if keys := append(keys, key.Str); r.wanted(keys) {
				field := Field{Key: strings.Clone(key.Str), Path: r.path, Line: r.lineAt(child.Index)}
				field.Value = r.value(child, keys, depth+1)
				value.Fields = append(value.Fields, field)
			}
			return true
		})
	case node.IsArray():
		value.Kind = List
		node.ForEach(func(_, item gjson.Result) bool {
			value.itemLines = append(value.itemLines, r.lineAt(item.Index))
			value.Items = append(value.Items, r.value(item, keys, depth+1))
			return true
		})
	case node.Type != gjson.Null: // a copy, so that the whole text is not kept for its sake
		value.Kind, value.Text, value.typed = Scalar, strings.Clone(node.String()), node.Type != gjson.String
	}
	return value
}

// InPlace returns JSON that parses to the fields, with each key of a mapping at its line.
func InPlace(fields []Field) string {
	var data []byte
	line := 1
	var write func([]Field)
	write = func(fields []Field) {
		data = append(data, '{')
		for i, field := range fields {
			data = append(appendComma(data, i), strings.Repeat("\n", max(field.Line-line, 0))...)
			data, line = append(appendString(data, field.Key), ':'), max(line, field.Line)
			if field.Kind == Mapping {
				write(field.Fields)
			} else {
				data = field.appendJSON(data, math.MaxInt)
			}
		}
		data = append(data, '}')
	}
	write(fields)
	return string(data)
}
