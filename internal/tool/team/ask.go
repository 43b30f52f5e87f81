package team

import (
	"context"
	"errors"
	"strings"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/tool"
)

// maxOptions lets one digit choose any of them.
const maxOptions = 9

type askInput struct {
	Text    string   `json:"question"`
	Options []string `json:"options,omitempty"`
}

// Ask returns the tool that puts a question to a person.
func Ask() tool.Tool {
	const description = "Ask the user what only they can decide, and wait."
	return tool.New("ask", description, chat.Controls, func(_ context.Context, env *tool.Env, in askInput) (tool.Result, error) {
		switch {
		case strings.TrimSpace(in.Text) == "":
			return tool.Result{}, errors.New("question is empty; say what you need to know")
		case len(in.Options) > maxOptions:
			return tool.Result{}, errors.New("there are too many options; give at most nine, or none")
		}
		return tool.Result{}, env.Team.Ask(chat.Question{Text: in.Text, Options: in.Options})
	})
}
