package compat

import (
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"
)

// details gathers OpenRouter's reasoning_details. They stream in fragments,
// but a signature is checked against the whole text.
type details []*detail

type detail struct {
	fields map[string]any
	text   strings.Builder
}

// textFields names the streamed field of each type that comes in fragments.
var textFields = map[string]string{"reasoning.text": "text", "reasoning.summary": "summary"}

func (all *details) add(fragment gjson.Result) {
	fields, ok := fragment.Value().(map[string]any)
	if !ok {
		return
	}
	textField := textFields[fragment.Get("type").Str]
	if n := len(*all); n == 0 || textField == "" || !(*all)[n-1].continuedBy(fragment) {
		*all = append(*all, &detail{fields: fields})
	}
	last := (*all)[len(*all)-1]
	for name, value := range fields {
		if value != nil && value != "" {
			last.fields[name] = value
		}
	}
	if textField != "" {
		last.text.WriteString(fragment.Get(textField).Str)
		last.fields[textField] = last.text.String()
	}
}

func (d *detail) continuedBy(fragment gjson.Result) bool {
	index, _ := d.fields["index"].(float64)
	return d.fields["type"] == fragment.Get("type").Str && index == fragment.Get("index").Num
}

func (all details) encode() string {
	whole := make([]map[string]any, len(all))
	for i, d := range all {
		whole[i] = d.fields
	}
	data, _ := json.Marshal(whole) // on an error there is nothing to replay
	return string(data)
}
