// Package ollama speaks Ollama's own chat API. Unlike its copy of OpenAI's, that
// can set the context size, and refuse what does not fit.
package ollama

import (
	"encoding/json"
	"strings"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/model/wire"
)

// ownThinking is the Opaque of thinking, which has no signature here.
const ownThinking = "thinking"

// New returns the protocol for one model.
func New(s wire.Settings) wire.Protocol { return protocol{s} }

type protocol struct{ wire.Settings }

type message struct {
	Role       chat.Role  `json:"role"`
	Content    string     `json:"content"`
	Thinking   string     `json:"thinking,omitempty"`
	Images     [][]byte   `json:"images,omitempty"`
	ToolCalls  []toolCall `json:"tool_calls,omitempty"`
	ToolName   string     `json:"tool_name,omitempty"`
	ToolCallID string     `json:"tool_call_id,omitempty"`
}

type toolCall struct {
	ID       string `json:"id,omitempty"`
	Function struct {
		Name      string          `json:"name"`
		Arguments json.RawMessage `json:"arguments,omitempty"`
	} `json:"function"`
}

func (p protocol) Head(prompt *chat.Prompt) []byte {
	head := struct {
		Model  string `json:"model"`
		Stream bool   `json:"stream"`
		// Left out, these drop old messages to make room, and nothing says so.
		Truncate bool            `json:"truncate"`
		Shift    bool            `json:"shift"`
		Think    string          `json:"think,omitempty"`
		Tools    []wire.Function `json:"tools,omitempty"`
	}{Model: p.Model, Stream: true, Tools: wire.Functions(prompt)}
	if p.Thinking != wire.NoThinking {
		head.Think = p.Effort
	}
	body := wire.Open(head, "messages")
	if system := wire.Instructions(prompt); system != "" {
		body = wire.AppendItem(body, message{Role: "system", Content: system})
	}
	return body
}

func (protocol) Items(m chat.Message) (items []any) {
	said := message{Role: m.Role}
	var texts []string
	for _, b := range m.Blocks {
		switch b.Type {
		case chat.TextBlock:
			texts = append(texts, b.Text)
		case chat.ThinkingBlock:
			said.Thinking += b.Text
		case chat.CallBlock:
			call := toolCall{ID: b.ID}
			call.Function.Name, call.Function.Arguments = b.Name, json.RawMessage(b.Args)
			said.ToolCalls = append(said.ToolCalls, call)
		case chat.ResultBlock:
			items = append(items, message{Role: "tool", Content: wire.ResultText(b), ToolName: b.Name, ToolCallID: b.ID})
			if len(b.Images) > 0 { // not every template shows those of a tool
				texts = append(texts, wire.Caption(b))
			}
		}
		for _, image := range b.Images {
			said.Images = append(said.Images, image.Data)
		}
	}
	if said.Content = strings.Join(texts, "\n\n"); texts != nil || said.ToolCalls != nil {
		items = append(items, said)
	}
	return items
}

func (protocol) Tail(e wire.Ending) []byte {
	var tail struct {
		Options struct {
			Window    int `json:"num_ctx"`
			MaxOutput int `json:"num_predict,omitempty"`
		} `json:"options"`
	}
	tail.Options.Window, tail.Options.MaxOutput = e.Window, e.MaxOutput
	return wire.Close(tail)
}
