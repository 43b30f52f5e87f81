// Package compat speaks Chat Completions, as the many servers that copy
// OpenAI's older API do. It sends only what nearly all of them accept, and
// reads whatever any of them is known to send.
package compat

import (
	"crypto/sha256"
	"encoding/base32"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/model/wire"
)

// The Opaque of thinking is the field that it arrived in, and goes back in; or
// else OpenRouter's reasoning_details, as JSON.
const (
	reasoningContentField = "reasoning_content"
	reasoningField        = "reasoning"
)

// alternating names the families whose templates refuse a user message after a
// tool's. The message cannot join the result instead: a tool's output could then
// pose as a person. A reply goes between them.
var alternating = []string{"mistral", "mixtral", "ministral", "magistral", "devstral", "codestral", "pixtral"}

const bridge = "I have the results."

// New returns the protocol for one model.
func New(s wire.Settings) wire.Protocol {
	return protocol{
		Settings: s,
		deepSeek: s.Provider == "deepseek" || s.Provider != "groq" && strings.Contains(strings.ToLower(s.Host+" "+s.Model), "deepseek"),
		openAI:   strings.HasSuffix(s.Host, "api.openai.com") || strings.HasSuffix(s.Host, ".openai.azure.com"),
		mistral:  s.Provider == "mistral" || slices.ContainsFunc(alternating, func(family string) bool { return strings.Contains(strings.ToLower(s.Model), family) }),
	}
}

type protocol struct {
	wire.Settings
	deepSeek bool // wants reasoning_content on every reply
	openAI   bool // has renamed max_tokens
	mistral  bool // wants a reply between results and a user message, and ids of its own form
}

// callID returns the id that the server takes for a call. Mistral's are nine
// letters and digits.
func (p protocol) callID(id string) string {
	const length, allowed = 9, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	switch {
	case p.mistral && (len(id) != length || strings.Trim(id, allowed) != ""):
		sum := sha256.Sum256([]byte(id))
		return base32.StdEncoding.EncodeToString(sum[:])[:length]
	case p.Provider == "openrouter": // which hands it on to the strict APIs
		return wire.StrictID(id)
	}
	return id
}

type message struct {
	Role             string          `json:"role"`
	Content          any             `json:"content"`
	ToolCallID       string          `json:"tool_call_id,omitempty"`
	ReasoningContent *string         `json:"reasoning_content,omitempty"`
	Reasoning        string          `json:"reasoning,omitempty"`
	ReasoningDetails json.RawMessage `json:"reasoning_details,omitempty"`
	ToolCalls        []toolCall      `json:"tool_calls,omitempty"`
}

type toolCall struct {
	ID       string `json:"id,omitempty"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments,omitempty"`
	} `json:"function"`
	// Extra carries Gemini's thought signature.
	Extra json.RawMessage `json:"extra_content,omitempty"`
}

type part struct {
	Type  string `json:"type"`
	Text  string `json:"text,omitempty"`
	Image struct {
		URL string `json:"url"`
	} `json:"image_url,omitzero"`
}

func (p protocol) Head(prompt *chat.Prompt) []byte {
	head := struct {
		Model         string          `json:"model"`
		Stream        bool            `json:"stream"`
		StreamOptions json.RawMessage `json:"stream_options,omitempty"`
		Transforms    []string        `json:"transforms,omitzero"`
		CacheControl  json.RawMessage `json:"cache_control,omitempty"`
		Effort        string          `json:"reasoning_effort,omitempty"`
		Tools         []wire.Function `json:"tools,omitempty"`
	}{Model: p.Model, Stream: true, StreamOptions: json.RawMessage(`{"include_usage":true}`), Effort: p.Effort, Tools: wire.Functions(prompt)}
	if p.Thinking == wire.NoThinking {
		head.Effort = ""
	}
	switch p.Provider {
	case "mistral": // it refuses what it does not know, and reports usage unasked
		head.StreamOptions = nil
	case "openrouter":
		head.Transforms = []string{} // or it cuts the middle out of what does not fit a small model
		if strings.HasPrefix(p.Model, "anthropic/") {
			head.CacheControl = json.RawMessage(`{"type":"ephemeral"}`) // Claude caches only when asked
		}
	}
	body := wire.Open(head, "messages")
	if system := wire.Instructions(prompt); system != "" {
		body = wire.AppendItem(body, message{Role: "system", Content: system})
	}
	return body
}

func (p protocol) Items(m chat.Message) []any {
	if m.Role == chat.Assistant {
		return []any{p.reply(m)}
	}
	var items []any
	var parts []part
	pictured := false
	for _, b := range m.Blocks {
		text := b.Text
		if b.Type == chat.ResultBlock {
			items = append(items, message{Role: "tool", ToolCallID: p.callID(b.ID), Content: wire.ResultText(b)})
			if len(b.Images) == 0 {
				continue
			}
			text = wire.Caption(b) // a tool message cannot hold them
		}
		if text != "" {
			parts = append(parts, part{Type: "text", Text: text})
		}
		for _, image := range b.Images {
			picture := part{Type: "image_url"}
			picture.Image.URL = wire.DataURL(image)
			parts, pictured = append(parts, picture), true
		}
	}
	if p.mistral && len(items) > 0 && len(parts) > 0 {
		items = append(items, p.reply(chat.Say(chat.Assistant, bridge)))
	}
	switch {
	case pictured:
		items = append(items, message{Role: "user", Content: parts})
	case len(parts) > 0: // some servers take only a string
		items = append(items, message{Role: "user", Content: m.Text()})
	}
	return items
}

func (p protocol) reply(m chat.Message) message {
	out := message{Role: "assistant", Content: m.Text()}
	if p.deepSeek {
		out.ReasoningContent = new("")
	}
	for _, b := range m.Blocks {
		switch {
		case b.Type == chat.CallBlock:
			call := toolCall{ID: p.callID(b.ID), Type: "function", Extra: rawJSON(b.Opaque)}
			call.Function.Name, call.Function.Arguments = b.Name, b.Args
			out.ToolCalls = append(out.ToolCalls, call)
		case b.Type != chat.ThinkingBlock:
		case b.Opaque == reasoningContentField:
			out.ReasoningContent = new(b.Text)
		case b.Opaque == reasoningField:
			out.Reasoning = b.Text
		default:
			out.ReasoningDetails = rawJSON(b.Opaque)
		}
	}
	return out
}

func rawJSON(opaque string) json.RawMessage {
	if opaque == "" || !json.Valid([]byte(opaque)) {
		return nil
	}
	return json.RawMessage(opaque)
}

func (p protocol) Tail(e wire.Ending) []byte {
	var tail struct {
		MaxTokens           int `json:"max_tokens,omitempty"`
		MaxCompletionTokens int `json:"max_completion_tokens,omitempty"`
	}
	if p.openAI {
		tail.MaxCompletionTokens = e.MaxOutput
	} else {
		tail.MaxTokens = e.MaxOutput
	}
	return wire.Close(tail)
}
