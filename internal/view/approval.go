package view

import (
	"encoding/json"
	"strings"

	"github.com/tutti/tutti/internal/chat"
)

// Request shows all that a person is asked to approve. It reads the arguments
// as the tools do, so that what is shown is what would run. It is not yet Safe.
func Request(a *chat.Approval) string {
	var args struct {
		Command, Path, Content string
		Old                    string `json:"old_string"`
		New                    string `json:"new_string"`
		ReplaceAll             bool   `json:"replace_all"`
	}
	marked := func(mark, text string) string {
		return "\n" + mark + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n"+mark)
	}
	switch err := json.Unmarshal([]byte(a.Args), &args); {
	case err != nil:
	case a.Tool == "bash":
		return "$ " + args.Command
	case a.Tool == "write":
		return "write " + args.Path + marked("+ ", args.Content)
	case a.Tool == "edit" && args.ReplaceAll:
		return "edit " + args.Path + ", at every match" + marked("- ", args.Old) + marked("+ ", args.New)
	case a.Tool == "edit":
		return "edit " + args.Path + marked("- ", args.Old) + marked("+ ", args.New)
	}
	return a.Tool + " " + a.Args
}
