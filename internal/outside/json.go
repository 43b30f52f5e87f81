package outside

import (
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"
)

func count(v gjson.Result, path string) int { return max(int(v.Get(path).Int()), 0) }

func joined(list gjson.Result) string {
	var texts []string
	for _, item := range list.Array() {
		texts = append(texts, item.String())
	}
	return strings.Join(texts, "\n")
}

type object = map[string]any

func encode(v any) string {
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v) // it is made of texts, numbers and JSON that was checked
	return strings.TrimSuffix(b.String(), "\n")
}
