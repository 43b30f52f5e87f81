package standin

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const skipSignature = "skip_thought_signature_validator"

func (p gemini) parse(root Value, req *Request) error {
	config := root.get("generationConfig")
	req.Stream, req.System, req.Messages = true, root.get("systemInstruction").get("parts"), root.get("contents").list()
	req.MaxOutput, req.continued = config.get("maxOutputTokens").number(), !root.get("continuationToken").empty()
	thinking := config.get("thinkingConfig")
	switch level := thinking.get("thinkingLevel"); {
	case level.empty():
	case strings.HasPrefix(req.Model, "gemini-2"), !slices.Contains([]string{"LOW", "MEDIUM", "HIGH"}, level.str()):
		return errors.New("this thinking level is not supported for this model")
	case !thinking.get("thinkingBudget").empty():
		return errors.New("only one of thinking budget and thinking level can be set")
	}
	if err := onlyFields(root, "contents", "systemInstruction", "tools", "toolConfig", "generationConfig", "safetySettings", "continuationToken"); err != nil {
		return err
	}
	var calls []Value // of the turn before
	for i, content := range req.Messages {
		var err error
		if calls, err = p.parseContent(i, content, calls, req); err != nil {
			return fmt.Errorf("contents[%d]: %w", i, err)
		}
	}
	return nil
}

// parseContent returns the calls that the next turn must answer.
func (p gemini) parseContent(turn int, content Value, open []Value, req *Request) (calls []Value, err error) {
	kind, parts, answered := UserText, content.get("parts").list(), 0
	if role := content.get("role").str(); role == "model" {
		kind = AssistantText
	} else if role != "user" {
		return nil, errors.New("please use a valid role: user, model")
	}
	if len(parts) == 0 {
		return nil, errors.New("contents.parts must not be empty")
	}
	for _, part := range parts {
		call, result, image := part.get("functionCall"), part.get("functionResponse"), part.get("inlineData")
		switch {
		case call.is('{') && kind == AssistantText:
			if len(calls) == 0 && part.get("thoughtSignature").empty() {
				return nil, errors.New("function call is missing a thought_signature in functionCall parts")
			}
			req.add(ToolCall, geminiID(call, turn, len(calls)), call.get("args"))
			calls = append(calls, call)
			err = p.checkSignature(part, call.get("name").str(), req)
		case result.is('{') && kind == UserText:
			response := result.get("response")
			if !response.is('{') || answered == len(open) || result.get("name").str() != open[answered].get("name").str() {
				return nil, errors.New("a function response needs an object, and the name of its call")
			}
			text := response.get("output")
			if text.empty() {
				text = response.get("error")
			}
			req.add(ToolResult, geminiID(result, turn-1, answered), text)
			answered++
		case image.is('{'):
			err = req.addImage(image.get("mimeType").str(), image.get("data").str())
		case part.get("text").blank() && part.get("thoughtSignature").empty():
			err = errors.New("required oneof field 'data' must have one initialized field")
		default:
			req.add(kind, "", part)
			err = p.checkSignature(part, part.get("text").str(), req)
		}
		if err = errors.Join(err, onlyFields(part, "text", "thought", "thoughtSignature", "inlineData", "functionCall", "functionResponse")); err != nil {
			return nil, err
		}
	}
	if len(open) > 0 && (answered != len(open) || len(parts) != answered) {
		return nil, errors.New("the number of function response parts must equal the number of function call parts of the function call turn")
	}
	return calls, nil
}

// geminiID names a call, or the one that a result answers, by its place if it has no id.
func geminiID(function Value, turn, index int) string {
	return cmp.Or(function.get("id").str(), fmt.Sprintf("call_%d_%d", turn, index))
}

func (gemini) checkSignature(part Value, content string, req *Request) error {
	if s := part.get("thoughtSignature").str(); s != "" && s != skipSignature && s != geminiSignature(req.Model, content) {
		return errors.New("corrupted thought signature")
	}
	return nil
}

// onlyFields refuses what a protocol buffer has no field for.
func onlyFields(v Value, known ...string) error {
	for _, kid := range v.kids {
		if !slices.Contains(known, string(kid.key)) {
			return fmt.Errorf("invalid JSON payload received. Unknown name %q", kid.key)
		}
	}
	return nil
}
