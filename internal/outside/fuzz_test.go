package outside

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/tool/shell"
)

// FuzzProgramOutput checks that whatever a program prints, each event can be stored and no count is negative.
func FuzzProgramOutput(f *testing.F) {
	f.Add(`{"type":"system","subtype":"init","session_id":"s"}
{"type":"assistant","message":{"content":[{"type":"text","text":"a"},{"type":"tool_use","id":"1","name":"Bash","input":{"command":"ls"}}]}}
{"type":"control_request","request_id":"r","request":{"subtype":"can_use_tool","tool_name":"Bash","input":{}}}
{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"1","content":"b"}]}}
{"type":"result","subtype":"success","result":"c","total_cost_usd":-1,"usage":{"input_tokens":5}}`)
	f.Add(`{"type":"thread.started","thread_id":"t"}
{"type":"item.completed","item":{"id":"1","type":"command_execution","command":"ls","exit_code":1}}
{"type":"item.completed","item":{"id":"2","type":"file_change","changes":[{"path":"a"}]}}
{"type":"error","message":"status 429"}
{"type":"turn.completed","usage":{"input_tokens":1,"cached_input_tokens":9}}`)
	f.Fuzz(func(t *testing.T, output string) {
		for _, program := range []Program{claudeProgram(func(string) string { return "" }), codexProgram(func(string) string { return "" })} {
			stdin, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
			if err != nil {
				t.Fatal(err)
			}
			r := &run{Program: program, calls: map[string]chat.Block{}}
			r.process, r.ended = &shell.Program{Stdin: stdin}, true // so that no timer is set to stop it
			r.Permit = func(context.Context, chat.Block) (string, error) { return "", errors.New("no") }
			r.Notify = func(e chat.Event) {
				if err := json.NewEncoder(io.Discard).Encode(e); err != nil || !e.Whole() {
					t.Errorf("the event %+v: %v", e, err)
				}
				if u := e.Usage; u != nil && (min(u.Input, u.Output, u.CacheRead, u.CacheWrite) < 0 || u.CostUSD < 0) {
					t.Errorf("the usage %+v", u)
				}
			}
			speaker := program.speak(r)
			for line := range strings.Lines(output) {
				if json.Valid([]byte(line)) {
					speaker.take(t.Context(), gjson.Parse(line))
				}
			}
			r.helpers.Wait()
			_ = stdin.Close()
		}
	})
}
