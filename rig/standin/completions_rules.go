package standin

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

func (p completions) parse(root Value, req *Request) error {
	req.Messages = root.get("messages").list()
	req.MaxOutput = cmp.Or(root.get("max_tokens").number(), root.get("max_completion_tokens").number())
	for i, m := range req.Messages {
		if err := p.parseMessage(m, req); err != nil {
			return fmt.Errorf("messages[%d]: %w", i, err)
		}
	}
	for i, tool := range req.Tools.list() {
		if err := checkSchema(tool.get("function").get("parameters")); err != nil {
			return fmt.Errorf("tools[%d].function.parameters: %w", i, err)
		}
	}
	if strings.Contains(strings.ToLower(req.Model), "stral") {
		return checkAlternation(req.Messages)
	}
	return nil
}

// checkAlternation has the rules of Mistral's chat templates.
func checkAlternation(messages []Value) error {
	userIsNext := true
	for _, m := range messages {
		role := m.get("role").str()
		if id := m.get("tool_call_id").str(); role == "tool" && (len(id) != 9 || strings.ContainsAny(id, "_-.:")) {
			return fmt.Errorf("tool call id was %s but must be a-z, A-Z, 0-9, with a length of 9", id)
		}
		if role != "user" && (role != "assistant" || len(m.get("tool_calls").list()) > 0) {
			continue
		}
		if (role == "user") != userIsNext {
			return errors.New("conversation roles must alternate user and assistant roles except for tool calls and results")
		}
		userIsNext = !userIsNext
	}
	return nil
}

func (p completions) parseMessage(m Value, req *Request) error {
	content, calls, isResult := m.get("content"), m.get("tool_calls").list(), m.get("role").equals("tool")
	for _, part := range content.list() {
		url := part.get("image_url").get("url").str()
		if url != "" && !m.get("role").equals("user") {
			return errors.New("image URLs are only allowed for messages with role 'user'")
		}
		if err := req.addImageURL(url); err != nil {
			return err
		}
	}
	if isResult {
		req.add(ToolResult, m.get("tool_call_id").str(), content)
		return nil
	}
	kind, err := roleKind(m)
	switch n := len(req.Items); {
	case n > 0 && req.Items[n-1].Kind == ToolCall:
		return errors.New("a tool call has no result right after it")
	case content.blank() && len(calls) == 0:
		return errEmpty
	case err != nil:
		return err
	}
	req.add(kind, "", content)
	for _, c := range calls {
		arguments := c.get("function").get("arguments")
		if !json.Valid([]byte(arguments.str())) {
			return errors.New("invalid tool call arguments")
		}
		req.add(ToolCall, c.get("id").str(), arguments)
	}
	if kind == AssistantText {
		return p.checkReasoning(m, req)
	}
	return nil
}

func (completions) checkReasoning(m Value, req *Request) error {
	if isDeepSeek(req.Model) && !req.Tools.empty() && !m.get("reasoning_content").is('"') {
		return errors.New("the `reasoning_content` in the thinking mode must be passed back to the API")
	}
	for _, detail := range m.get("reasoning_details").list() {
		if !detail.get("signature").equals(digest(detail.get("text").str())) {
			return errors.New("invalid `signature` in `reasoning_details`")
		}
	}
	return nil
}

func isDeepSeek(model string) bool { return strings.Contains(model, "deepseek") }
