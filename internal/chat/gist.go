package chat

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Gist says what a call does, for a person: its tool and its main arguments.
func (b Block) Gist() string {
	var told [len(gistArguments)]string
	gjson.Parse(b.Args).ForEach(func(name, value gjson.Result) bool {
		if i := slices.Index(gistArguments[:], name.Str); i >= 0 && told[i] == "" && value.Str != "" {
			told[i] = " " + value.Str
		}
		return true
	})
	return b.Name + strings.Join(told[:], "")
}

var gistArguments = [...]string{"command", "pattern", "path", "task", "action", "id", "question", "tool", "query", "url", "uri"}
