package provider

import (
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/model/wire"
)

func delta(d string) string     { return `{"choices":[{"delta":` + d + `}]}` }
func callDelta(c string) string { return delta(`{"tool_calls":[` + c + `]}`) }

func call(id, name, args string) chat.Block {
	return chat.Block{Type: chat.CallBlock, ID: id, Name: name, Args: args}
}
func text(s string) chat.Block { return chat.Block{Type: chat.TextBlock, Text: s} }
func thought(s, opaque string) chat.Block {
	return chat.Block{Type: chat.ThinkingBlock, Text: s, Opaque: opaque}
}

const finishStop = `{"choices":[{"delta":{},"finish_reason":"stop"}]}`

// oddStreams are what servers are known to send besides the usual.
var oddStreams = []struct {
	name, ref string
	events    []string
	blocks    []chat.Block
	stop      chat.Stop // Finished if empty
	usage     chat.Usage
	replayed  []string // in the next request
}{
	{
		name: "calls without an index", ref: compatRef,
		events: []string{
			callDelta(`{"id":"a","function":{"name":"x","arguments":"{\"n\""}}`), callDelta(`{"function":{"arguments":":1}"}}`),
			callDelta(`{"id":"b","function":{"name":"x","arguments":"{}"}}`), finishStop,
		},
		blocks: []chat.Block{call("a", "x", `{"n":1}`), call("b", "x", `{}`)},
	},
	{
		name: "index 0 for every call, and object arguments", ref: compatRef,
		events: []string{callDelta(`{"index":0,"id":"a","function":{"name":"x","arguments":{"n":1}}},{"index":0,"id":"b","function":{"name":"y"}}`), finishStop},
		blocks: []chat.Block{call("a", "x", `{"n":1}`), call("b", "y", `{}`)},
	},
	{
		name: "neither index nor id", ref: compatRef,
		events: []string{callDelta(`{"function":{"name":"x","arguments":"{\"n\":1}"}}`), callDelta(`{"function":{"name":"x","arguments":"{\"n\":2}"}}`), finishStop},
		blocks: []chat.Block{call("call_m1_0", "x", `{"n":1}`), call("call_m1_1", "x", `{"n":2}`)},
	},
	{
		name: "interleaved calls that repeat their id and name", ref: compatRef,
		events: []string{
			callDelta(`{"index":0,"id":"a","function":{"name":"x","arguments":"{"}}`), callDelta(`{"index":1,"id":"b","function":{"name":"y","arguments":"{"}}`),
			callDelta(`{"index":0,"id":"a","function":{"name":"x","arguments":"}"}}`), callDelta(`{"index":1,"id":"","function":{"name":null,"arguments":"}"}}`),
			callDelta(`{"index":0,"id":"a","function":{"name":"x","arguments":""}}`), finishStop,
		},
		blocks: []chat.Block{call("a", "x", `{}`), call("b", "y", `{}`)},
	},
	{
		name: "Gemini's signature", ref: compatRef,
		events:   []string{callDelta(`{"id":"a","function":{"name":"x"},"extra_content":{"google":{"thought_signature":"s"}}}`), finishStop},
		blocks:   []chat.Block{{Type: chat.CallBlock, ID: "a", Name: "x", Args: "{}", Opaque: `{"google":{"thought_signature":"s"}}`}},
		replayed: []string{`"extra_content":{"google":{"thought_signature":"s"}}`},
	},
	{
		name: "thinking in both fields, usage in the choice", ref: compatRef,
		events: []string{
			delta(`{"reasoning_content":"hm","reasoning":"hm","content":null,"tool_calls":null,"reasoning_details":null}`), delta(`{"content":"ok"}`),
			`{"error":null,"choices":[{"finish_reason":"stop","usage":{"prompt_tokens":10,"completion_tokens":2,"prompt_cache_hit_tokens":4}}]}`, "[DONE]",
		},
		blocks: []chat.Block{thought("hm", "reasoning_content"), text("ok")}, usage: chat.Usage{Input: 6, Output: 2, CacheRead: 4, Unpriced: true},
		replayed: []string{`"content":"ok","reasoning_content":"hm"}`},
	},
	{
		name: "OpenRouter's details", ref: compatRef,
		events: []string{
			delta(`{"reasoning":"a","reasoning_details":[{"type":"reasoning.summary","index":0,"summary":"a"}]}`),
			delta(`{"reasoning":"b","reasoning_details":[{"type":"reasoning.summary","index":0,"summary":"b"},{"type":"reasoning.encrypted","index":0,"data":"z"}]}`),
			delta(`{"content":"ok"}`), finishStop,
		},
		blocks:   []chat.Block{thought("ab", `[{"index":0,"summary":"ab","type":"reasoning.summary"},{"data":"z","index":0,"type":"reasoning.encrypted"}]`), text("ok")},
		replayed: []string{`"reasoning_details":[{"index":0,"summary":"ab"`},
	},
	{
		name: "a second finish reason does not undo the cut", ref: compatRef,
		events: []string{`{"choices":[{"delta":{"content":"o"},"finish_reason":"length"}]}`, finishStop},
		blocks: []chat.Block{text("o")}, stop: chat.Cut,
	},
	{
		name: "blank and redacted thinking, unknown blocks and events, no arguments", ref: claudeRef,
		events: []string{
			`{"type":"message_start","message":{"usage":{"input_tokens":5,"output_tokens":1}}}`, `{"type":"news"}`,
			`{"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":""}}`,
			`{"type":"content_block_delta","index":0,"delta":{"type":"signature_delta","signature":"s"}}`,
			`{"type":"content_block_start","index":1,"content_block":{"type":"redacted_thinking","data":"d"}}`,
			`{"type":"content_block_start","index":2,"content_block":{"type":"hologram"}}`,
			`{"type":"content_block_delta","index":2,"delta":{"type":"text_delta","text":"lost"}}`,
			`{"type":"content_block_start","index":3,"content_block":{"type":"tool_use","id":"a","name":"x","input":{}}}`,
			`{"type":"message_delta","delta":{"stop_reason":"novel"},"usage":{"input_tokens":null,"output_tokens":9}}`, `{"type":"message_stop"}`,
		},
		blocks: []chat.Block{thought("", "s"), thought("", "redacted:d"), call("a", "x", "{}")}, usage: chat.Usage{Input: 5, Output: 9, CostUSD: 100e-6},
		replayed: []string{`{"type":"thinking","thinking":"","signature":"s"},{"type":"redacted_thinking","data":"d"},{"type":"tool_use"`},
	},
	{
		name: "a huge event", ref: claudeRef,
		events: []string{`{"type":"content_block_start","content_block":{"type":"text","text":"` + strings.Repeat("x", 1<<20) + `"}}`, `{"type":"message_stop"}`},
		blocks: []chat.Block{text(strings.Repeat("x", 1<<20))},
	},
	{
		name: "items without deltas, and reasoning without a summary", ref: gptRef,
		events: []string{
			`{"type":"response.output_item.done","output_index":0,"item":{"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":"e"}}`,
			`{"type":"response.output_item.done","output_index":1,"item":{"type":"message","id":"msg_1","phase":"commentary","content":[{"text":"ok"}]}}`,
			`{"type":"response.completed","response":{}}`,
		},
		blocks:   []chat.Block{thought("", `{"id":"rs_1","encrypted_content":"e"}`), {Type: chat.TextBlock, Text: "ok", Opaque: `{"id":"msg_1","phase":"commentary"}`}},
		replayed: []string{`"encrypted_content":"e","summary":[]}`, `"id":"msg_1","phase":"commentary"`},
	},
	{
		name: "only the end, with reasoning that cannot be replayed", ref: gptRef,
		events: []string{`{"type":"response.completed","response":{"output":[{"type":"reasoning","id":"rs_1","summary":[{"text":"a"},{"text":"b"}]},` +
			`{"type":"function_call","id":"fc_1","call_id":"a","name":"x","arguments":"{}"}]}}`},
		blocks:   []chat.Block{thought("a\n\nb", ""), {Type: chat.CallBlock, ID: "a", Name: "x", Args: "{}", Opaque: `{"id":"fc_1"}`}},
		replayed: []string{`]},{"type":"function_call","call_id":"a"`},
	},
	{
		name: "a refusal part", ref: gptRef,
		events: []string{`{"type":"response.completed","response":{"output":[{"type":"message","content":[{"type":"refusal","refusal":"No."}]}]}}`},
		blocks: []chat.Block{{Type: chat.TextBlock, Text: "No.", Opaque: "{}"}}, stop: chat.Refused,
	},
}

func TestOddStreams(t *testing.T) {
	for _, tc := range oddStreams {
		t.Run(tc.name, func(t *testing.T) {
			bodies := make(chan []byte, 2)
			a := newAgent(t, inMemory(t, Options{}, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				bodies <- body
				streaming(tc.events...)(w, r)
			})), tc.ref)
			want := chat.Reply{Message: chat.Message{Role: chat.Assistant, Blocks: tc.blocks}, Stop: tc.stop, Usage: tc.usage}
			if tc.stop == "" {
				want.Stop = chat.Finished
			}
			got := a.step()
			if tc.usage == (chat.Usage{}) {
				got.Usage.CostUSD, got.Usage.Unpriced = 0, false // estimates have their own test
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Fatalf("(-want +got):\n%s", diff)
			}
			<-bodies
			a.step()
			wantPhrases(t, string(<-bodies), tc.replayed...)
		})
	}
}

func TestBrokenStreams(t *testing.T) {
	for _, tc := range []struct {
		ref    string
		kind   chat.FailureKind
		events []string
	}{
		{compatRef, chat.Incomplete, []string{delta(`{"content":"half"}`), "[DONE]"}},
		{compatRef, chat.Incomplete, []string{`{"choices":[{"delta":{"content":"to`, finishStop}},
		{compatRef, chat.Incomplete, []string{`{"choices":[{"finish_reason":"error"}]}`}},
		{claudeRef, chat.Incomplete, []string{`{"type":"message_delta","delta":{"stop_reason":"end_turn"}}`}},
		{gptRef, chat.RateLimited, []string{`{"type":"response.failed","response":{"error":{"code":"rate_limit_exceeded"}}}`}},
		{gptRef, chat.Overflow, []string{`{"type":"error","code":"context_length_exceeded"}`}},
	} {
		synctest.Test(t, func(t *testing.T) {
			newAgent(t, inMemory(t, Options{}, streaming(tc.events...)), tc.ref).fail(tc.kind)
		})
	}
}

func TestMislabelledStreamWithCommentsAndCRLF(t *testing.T) {
	a := newAgent(t, inMemory(t, Options{}, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, ": OPENROUTER PROCESSING\r\n\r\ndata:"+delta(`{"content":"ok"}`)+"\r\n\r\ndata: "+finishStop+"\r\n\r\n")
	})), compatRef)
	if got := a.step().Message.Text(); got != "ok" {
		t.Errorf("got %q", got)
	}
}

// FuzzStreams checks that whatever a server streams, the reply can be stored
// and sent back, on any protocol, as the same valid JSON.
func FuzzStreams(f *testing.F) {
	for _, tc := range oddStreams {
		if seed := strings.Join(tc.events, "\n"); len(seed) < 4096 {
			f.Add(seed)
		}
	}
	f.Fuzz(func(t *testing.T, events string) {
		for _, from := range services {
			draft := &wire.Draft{Notify: func(chat.Event) {}}
			decoder := from.newProtocol(wire.Settings{}).Decoder(draft)
			for data := range strings.Lines(events) {
				parseComplaint(0, data).kind()
				if done, err := decoder.Decode(data); done || err != nil {
					break
				}
			}
			for _, to := range services {
				encode := func(m chat.Message) (body []byte) {
					for _, item := range to.newProtocol(wire.Settings{}).Items(wire.Tidy(m)) {
						body = wire.AppendItem(body, item)
					}
					return slices.Concat([]byte("["), body, []byte("0]"))
				}
				if live, stored := encode(draft.Message()), encode(throughJSON(t, draft.Message())); !json.Valid(live) || !slices.Equal(live, stored) {
					t.Errorf("from %s to %s:\n%s\n%s", from.name, to.name, live, stored)
				}
			}
		}
	})
}
