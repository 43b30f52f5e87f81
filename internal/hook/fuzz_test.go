package hook

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/tutti/tutti/internal/tool/shell"
)

// FuzzOutput checks that output which is not one JSON object decides nothing,
// and that a BOM or line ends around it change no decision.
func FuzzOutput(f *testing.F) {
	f.Add(`{"decision":"block","reason":"no","continue":false}`)
	f.Add(`{"hookSpecificOutput":{"permissionDecision":"allow","updatedInput":{"command":"ls","timeout":5000},"updatedToolOutput":{"stdout":"a"}}}`)
	f.Add(`{"decision":"approve"} {"decision":"block"}`)
	f.Fuzz(func(t *testing.T, output string) {
		v, err := read(Prompt, shell.Filtered{Stdout: output})
		if strings.Contains(output, "\uFEFF") {
			return
		}
		if (err != nil || !json.Valid([]byte(strings.TrimSpace(output)))) && (v.Allow || v.Input != nil || v.Output != nil || v.Prompt != nil) {
			t.Errorf("it decided %+v", v)
		}
		if saved, _ := read(Prompt, shell.Filtered{Stdout: "\uFEFF\r\n" + output + "\r\n"}); saved.Allow != v.Allow || saved.Block != v.Block {
			t.Errorf("%+v became %+v", v, saved)
		}
		if v.Input != nil && !json.Valid([]byte(Args("bash", Input("bash", Args("bash", v.Input), "/repo", "/home")))) {
			t.Errorf("%v makes no arguments", v.Input)
		}
	})
}
