package wire

import (
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tutti/tutti/internal/chat"
)

// Tidy returns m as every provider accepts it, which for a reply may be with no
// blocks at all. It gives the same answer after m has been through JSON.
//
// What is left: results come first and have text; a text block has text or
// images; arguments are a JSON object; thinking is the provider's own, and
// leads to something.
func Tidy(m chat.Message) chat.Message {
	blocks := make([]chat.Block, 0, len(m.Blocks))
	results := 0
	for _, b := range m.Blocks {
		b.ID, b.Name, b.Args, b.Text, b.Opaque = valid(b.ID), valid(b.Name), valid(b.Args), valid(b.Text), valid(b.Opaque)
		switch b.Type {
		case chat.TextBlock:
			if Blank(b.Text) {
				b.Text = ""
			}
			if b.Text != "" || len(b.Images) > 0 && m.Role == chat.User {
				blocks = append(blocks, b)
			}
		case chat.ThinkingBlock:
			if b.Opaque != "" {
				blocks = append(blocks, b)
			}
		case chat.CallBlock:
			if !isObject([]byte(b.Args)) {
				b.Args = "{}"
			}
			if b.Name == "" {
				b.Name = "unnamed"
			}
			blocks = append(blocks, b)
		case chat.ResultBlock:
			if Blank(b.Text) {
				b.Text = "(no text)"
			}
			blocks = slices.Insert(blocks, results, b)
			results++
		}
	}
	for len(blocks) > 0 && blocks[len(blocks)-1].Type == chat.ThinkingBlock {
		blocks = blocks[:len(blocks)-1]
	}
	if len(blocks) == 0 && m.Role == chat.User { // or the request would end with a reply
		return chat.Say(chat.User, "(no text)")
	}
	return chat.Message{Role: m.Role, Blocks: blocks}
}

// TidyPrompt is Tidy for a prompt.
func TidyPrompt(p *chat.Prompt) *chat.Prompt {
	tidy := &chat.Prompt{System: valid(p.System), Context: valid(p.Context)}
	for _, t := range p.Tools {
		schema, err := json.Marshal(t.Schema) // as the store would write it
		if err != nil || !isObject(schema) {
			schema = []byte(`{"type":"object","properties":{}}`)
		}
		tidy.Tools = append(tidy.Tools, chat.ToolSpec{Name: valid(t.Name), Description: valid(t.Description), Schema: schema})
	}
	return tidy
}

// Blank reports whether s is only white space.
func Blank(s string) bool { return strings.TrimSpace(s) == "" }

func isObject(data []byte) bool {
	return json.Valid(data) && data[slices.IndexFunc(data, func(c byte) bool { return c > ' ' })] == '{'
}

// valid replaces each byte that is not UTF-8, as encoding/json does.
func valid(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	return string([]rune(s))
}
