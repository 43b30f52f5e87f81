package standin

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"
)

// ollama is Ollama's own chat API.
type ollama struct{}

const (
	ollamaDefaultContext = 4096
	ollamaOverflow       = "the input length exceeds the context length"
)

// trainedContext is the most that a model can be given, whatever is asked for.
func trainedContext(model string) int {
	if strings.Contains(model, "tiny") {
		return 4096
	}
	return 131_072
}

func (p ollama) parse(root Value, req *Request) error {
	options := root.get("options")
	req.Stream, req.Messages, req.MaxOutput = !root.get("stream").is('f'), root.get("messages").list(), options.get("num_predict").number()
	for i, m := range req.Messages {
		if err := p.parseMessage(m, req); err != nil {
			return fmt.Errorf("messages[%d]: %w", i, err)
		}
	}
	req.window = min(cmp.Or(options.get("num_ctx").number(), ollamaDefaultContext), trainedContext(req.Model))
	switch {
	case root.get("think").is('"') && !strings.Contains(req.Model, "gpt-oss"):
		return fmt.Errorf("think value %s is not supported for this model", root.get("think").Raw)
	case req.tokens > req.window && (!root.get("truncate").is('f') || !root.get("shift").is('f')):
		return errors.New("the real server would drop the oldest messages here, and not say so")
	}
	return nil
}

func (ollama) parseMessage(m Value, req *Request) error {
	content, calls := m.get("content"), m.get("tool_calls").list()
	if !content.is('"') {
		return errors.New("cannot unmarshal content into a string")
	}
	for _, image := range m.get("images").list() {
		data, _ := base64.StdEncoding.DecodeString(image.str()) // addImage says so
		if err := req.addImage(http.DetectContentType(data), image.str()); err != nil {
			return err
		}
	}
	if m.get("role").equals("tool") {
		req.add(ToolResult, m.get("tool_call_id").str(), content)
		if m.get("tool_name").empty() {
			return errors.New("a template needs the tool_name of a result")
		}
		return nil
	}
	kind, err := roleKind(m)
	if err != nil {
		return err
	}
	req.add(kind, "", content)
	for _, c := range calls {
		arguments := c.get("function").get("arguments")
		if !arguments.is('{') {
			return errors.New("cannot unmarshal arguments into an object")
		}
		req.add(ToolCall, c.get("id").str(), arguments)
	}
	return nil
}

func (ollama) chunk(r reply, message object, last bool) object {
	whole := object{"role": "assistant", "content": ""}
	maps.Copy(whole, message)
	chunk := object{"model": r.request.Model, "message": whole, "done": last}
	if u := r.usage(); last {
		maps.Copy(chunk, object{
			"done_reason":       r.stopReason(map[string]string{EndTurn: "stop", MaxTokens: "length", Refusal: "stop"}, "stop"),
			"prompt_eval_count": u.Input + u.CacheRead + u.CacheWrite, "prompt_eval_cached_count": u.CacheRead, "eval_count": u.Output,
		})
	}
	return chunk
}

// calls leaves out what cannot be parsed: a call comes whole or not at all.
func (ollama) calls(r reply) (calls []object) {
	for i, c := range r.Calls {
		if arguments := json.RawMessage(r.arguments(i)); json.Valid(arguments) {
			calls = append(calls, object{"id": r.callID(i), "function": object{"index": i, "name": c.Name, "arguments": arguments}})
		}
	}
	return calls
}

func (p ollama) whole(r reply) object {
	return p.chunk(r, object{"content": r.Text, "thinking": r.Thinking, "tool_calls": p.calls(r)}, true)
}

func (p ollama) stream(r reply, f *frames) {
	send := func(field string, value any) {
		f.event("", p.chunk(r, object{field: value}, false))
		f.cut()
	}
	for _, piece := range r.pieces(r.Thinking) {
		send("thinking", piece)
	}
	for _, piece := range r.pieces(r.Text) {
		send("content", piece)
	}
	for _, call := range p.calls(r) {
		send("tool_calls", []object{call})
	}
	f.event("", p.chunk(r, nil, true))
}

func (ollama) failure(_ int, message string) object { return object{"error": message} }

func (p ollama) overflow(req *Request, window int) object {
	if req.tokens <= window {
		return nil
	}
	return p.failure(http.StatusBadRequest, ollamaOverflow)
}

func (p ollama) interruption() (string, object) {
	return "", p.failure(http.StatusInternalServerError, "an error was encountered while running the model")
}

func (ollama) keepAlive() string               { return "\n" }
func (ollama) contentType() string             { return "application/x-ndjson" }
func (ollama) frame(_ string, data any) []byte { return encode(data) }
