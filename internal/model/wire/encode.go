package wire

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"strings"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/excerpt"
)

// AppendItem appends v as JSON, and a comma. It leaves dst's bytes as they are.
func AppendItem(dst []byte, v any) []byte {
	buf := bytes.NewBuffer(dst)
	enc := json.NewEncoder(buf)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(v); err != nil {
		panic(err) // Tidy and TidyPrompt leave nothing that can fail
	}
	dst = buf.Bytes()
	dst[len(dst)-1] = ',' // in place of the encoder's newline
	return dst
}

// Open begins a body with the members of fields, and opens the named list.
func Open(fields any, list string) []byte {
	body := bytes.TrimSuffix(AppendItem(nil, fields), []byte("},"))
	if len(body) > len("{") {
		body = append(body, ',')
	}
	return append(body, `"`+list+`":[`...)
}

// Close ends the list, and then the body with the members of fields, if any.
func Close(fields any) []byte {
	members := bytes.TrimSuffix(AppendItem(nil, fields), []byte(","))[1:]
	if len(members) == 1 {
		return []byte("]}")
	}
	return append([]byte("],"), members...)
}

// Instructions joins the parts of the system prompt.
func Instructions(p *chat.Prompt) string {
	return strings.TrimSpace(p.System + "\n\n" + p.Context)
}

// Function is a tool as Chat Completions and Ollama both take it.
type Function struct {
	Type     string `json:"type"`
	Function struct {
		Name        string          `json:"name"`
		Description string          `json:"description,omitempty"`
		Parameters  json.RawMessage `json:"parameters,omitempty"`
	} `json:"function"`
}

// Functions returns a prompt's tools.
func Functions(p *chat.Prompt) (functions []Function) {
	for _, t := range p.Tools {
		f := Function{Type: "function"}
		f.Function.Name, f.Function.Description, f.Function.Parameters = t.Name, t.Description, t.Schema
		functions = append(functions, f)
	}
	return functions
}

// DataURL returns the image as a URL.
func DataURL(image chat.Image) string {
	return "data:" + image.MediaType + ";base64," + base64.StdEncoding.EncodeToString(image.Data)
}

// Caption introduces the images of a result, where they must follow it.
func Caption(result chat.Block) string { return "Images in the result of call " + result.ID + ":" }

// ResultText returns a result's text for protocols that have no failure flag.
func ResultText(result chat.Block) string {
	if result.Failed {
		return "Error: " + result.Text
	}
	return result.Text
}

// StrictID returns a call's id or, if another provider made one that the
// strict APIs refuse, a stand-in that is the same every time.
func StrictID(id string) string {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	if id != "" && len(id) <= 64 && strings.Trim(id, allowed) == "" {
		return id
	}
	return "call_" + excerpt.Digest(id)[:24]
}
