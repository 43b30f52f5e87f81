package standin

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

const maxBreakpoints = 4

var errBlank = errors.New("text content blocks must contain non-whitespace text")

func (p messages) parse(root Value, req *Request) error {
	req.System, req.Messages = root.get("system"), root.get("messages").list()
	req.MaxOutput = root.get("max_tokens").number()
	for i, m := range req.Messages {
		if err := p.parseMessage(m, i == len(req.Messages)-1, req); err != nil {
			return fmt.Errorf("messages.%d: %w", i, err)
		}
	}
	for i, block := range req.System.list() {
		if err := p.checkContent(block, req); err != nil {
			return fmt.Errorf("system.%d: %w", i, err)
		}
	}
	for i, tool := range req.Tools.list() {
		if err := checkSchema(tool.get("input_schema")); err != nil {
			return fmt.Errorf("tools.%d.input_schema: %w", i, err)
		}
	}
	if n := breakpoints(root); n > maxBreakpoints {
		return fmt.Errorf("a maximum of %d blocks with cache_control may be provided, found %d", maxBreakpoints, n)
	}
	if n := len(req.Messages); n > 0 && isCurrentClaude(req.Model) {
		req.prefill = req.Messages[n-1].get("role").equals("assistant")
	}
	return errors.Join(p.checkSettings(root, req.Model), checkSignatures(req))
}

func (p messages) parseMessage(m Value, last bool, req *Request) error {
	kind, err := roleKind(m)
	if err != nil {
		return err
	}
	content := m.get("content")
	if content.blank() && (kind != AssistantText || !last) {
		return errEmpty
	}
	if content.is('"') {
		req.add(kind, "", content)
	}
	blocks := content.list()
	for _, block := range blocks {
		if err := p.parseBlock(block, kind, req); err != nil {
			return err
		}
	}
	if n := len(blocks); n > 0 && isThinking(blocks[n-1]) {
		return errors.New("the final block in an assistant message cannot be `thinking`")
	}
	return nil
}

func (p messages) parseBlock(block Value, kind Kind, req *Request) error {
	switch typ := block.get("type"); {
	case typ.equals("tool_use") && kind == AssistantText:
		id := block.get("id").str()
		req.add(ToolCall, id, block.get("input"))
		if !block.get("input").is('{') {
			return errors.New("tool_use.input: Input should be a valid dictionary")
		}
		return checkCallID(id)
	case typ.equals("tool_result") && kind == UserText:
		content := block.get("content")
		req.add(ToolResult, block.get("tool_use_id").str(), content)
		if block.get("is_error").is('t') && content.empty() {
			return errors.New("tool_result: content cannot be empty if `is_error` is true")
		}
		for _, part := range content.list() {
			if err := p.checkContent(part, req); err != nil {
				return err
			}
		}
		return nil
	case typ.equals("tool_use") || typ.equals("tool_result"):
		return fmt.Errorf("%s block in the wrong role", typ.str())
	}
	req.add(kind, "", block)
	return p.checkContent(block, req)
}

func (messages) checkContent(block Value, req *Request) error {
	typ, source := block.get("type"), block.get("source")
	if typ.equals("text") && block.get("text").blank() {
		return errBlank
	}
	if typ.equals("image") && source.get("type").equals("base64") {
		return req.addImage(source.get("media_type").str(), source.get("data").str())
	}
	return nil
}

// checkSettings applies the rules that depend on the model.
func (messages) checkSettings(root Value, model string) error {
	thinking, limit := root.get("thinking"), root.get("max_tokens").number()
	budgeted, budget := thinking.get("type").equals("enabled"), thinking.get("budget_tokens").number()
	choice := root.get("tool_choice").get("type")
	switch {
	case strings.HasPrefix(model, "claude-") && root.get("max_tokens").empty():
		return errors.New("max_tokens: Field required")
	case budgeted && (budget < 1024 || budget >= limit):
		return errors.New("thinking.budget_tokens must be at least 1024 and less than max_tokens")
	case strings.Contains(model, "-4-5") && thinking.get("type").equals("adaptive"):
		return errors.New("adaptive thinking is not supported on this model")
	case !isCurrentClaude(model):
		return nil
	case budgeted:
		return errors.New("thinking.budget_tokens is not supported for this model: use adaptive thinking")
	case choice.equals("any") || choice.equals("tool"):
		return errors.New("tool_choice: this model does not support forced tool use")
	}
	return checkNoSampling(root)
}

// isCurrentClaude reports whether the strictest rules apply to a model.
func isCurrentClaude(model string) bool {
	return slices.ContainsFunc([]string{"claude-fable-", "claude-mythos-", "claude-opus-5", "claude-sonnet-5", "claude-haiku-5"},
		func(family string) bool { return strings.HasPrefix(model, family) })
}

// breakpoints counts the cache markers of a request.
func breakpoints(root Value) (n int) {
	count := func(holders ...Value) {
		for _, v := range holders {
			if v.get("cache_control").is('{') {
				n++
			}
		}
	}
	count(root)
	count(root.get("system").list()...)
	count(root.get("tools").list()...)
	for _, m := range root.get("messages").list() {
		count(m.get("content").list()...)
	}
	return n
}
