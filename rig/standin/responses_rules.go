package standin

import (
	"errors"
	"fmt"
	"strings"
)

const reasoningPrefix = "rs_"

func (p responses) parse(root Value, req *Request) error {
	if !root.get("previous_response_id").empty() {
		return errors.New("previous_response_id is not supported: send the whole history")
	}
	input := root.get("input")
	req.System, req.Messages = root.get("instructions"), input.list()
	if input.is('"') && !input.empty() {
		req.add(UserText, "", input)
	}
	for i, m := range req.Messages {
		if err := p.parseItem(m, req); err != nil {
			return fmt.Errorf("input[%d]: %w", i, err)
		}
	}
	for i, tool := range req.Tools.list() {
		if err := checkSchema(tool.get("parameters")); err != nil {
			return fmt.Errorf("tools[%d].parameters: %w", i, err)
		}
	}
	limit := root.get("max_output_tokens")
	if req.MaxOutput = limit.number(); !limit.empty() && req.MaxOutput < 16 {
		return errors.New("max_output_tokens must be at least 16")
	}
	if strings.HasPrefix(req.Model, "gpt-6") {
		if err := checkNoSampling(root); err != nil {
			return err
		}
	}
	return p.checkReasoning(req.Messages)
}

func (p responses) parseItem(m Value, req *Request) error {
	switch m.get("type").str() {
	case "function_call", "custom_tool_call":
		req.add(ToolCall, m.get("call_id").str(), m.get("arguments"))
		return checkCallID(m.get("call_id").str())
	case "function_call_output", "custom_tool_call_output":
		req.add(ToolResult, m.get("call_id").str(), m.get("output"))
		return p.checkParts(m.get("output"), ToolResult, req)
	case "agent_message": // how Codex hands over a task or an answer
		req.add(UserText, "", m.get("content"))
	case "message", "":
		kind, err := roleKind(m)
		if err != nil {
			return err
		}
		if m.get("content").blank() {
			return errEmpty
		}
		req.add(kind, "", m.get("content"))
		return p.checkParts(m.get("content"), kind, req)
	}
	return nil
}

func (responses) checkParts(content Value, kind Kind, req *Request) error {
	for _, part := range content.list() {
		typ := part.get("type").str()
		if kind == AssistantText && strings.HasPrefix(typ, "input_") || kind != AssistantText && typ == "output_text" || typ == "text" {
			return fmt.Errorf("invalid value %q for content in this role", typ)
		}
		if err := req.addImageURL(part.get("image_url").str()); err != nil {
			return err
		}
	}
	return nil
}

// checkReasoning holds a reasoning item and the items it led to together.
func (responses) checkReasoning(items []Value) error {
	var latest string
	for i, item := range items {
		id := item.get("id").str()
		if !item.get("type").equals("reasoning") {
			if at := strings.Index(id, "_"+reasoningPrefix); at >= 0 && (latest == "" || !strings.HasPrefix(id[at+1:], latest)) {
				return fmt.Errorf("item %q was provided without its required 'reasoning' item", id)
			}
			continue
		}
		latest = id
		switch encrypted := item.get("encrypted_content"); {
		case !item.get("summary").is('['):
			return fmt.Errorf("missing required parameter: 'input[%d].summary'", i)
		case encrypted.empty():
			return fmt.Errorf("item with id '%s' not found: items are not persisted when `store` is false", id)
		case !encrypted.equals(digest(id)):
			return fmt.Errorf("the encrypted content for item %s could not be verified", id)
		case i == len(items)-1 || !isOutput(items[i+1]):
			return fmt.Errorf("item %q of type 'reasoning' was provided without its required following item", id)
		}
	}
	return nil
}

func isOutput(item Value) bool {
	typ := item.get("type").str()
	return item.get("role").equals("assistant") || typ == "reasoning" || strings.HasSuffix(typ, "_call")
}
