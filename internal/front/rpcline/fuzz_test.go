package rpcline

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"
	"testing"
)

// FuzzScreen checks that only JSON is passed on or answered, and no line gets both.
func FuzzScreen(f *testing.F) {
	f.Add("\uFEFF{\"jsonrpc\":\"2.0\",\"id\":1}\r\n\n{\"id\":\"a\",\n[")
	f.Fuzz(func(t *testing.T, input string) {
		var answers bytes.Buffer
		passed, err := io.ReadAll(Screen(strings.NewReader(input), &answers))
		lines := 0
		for line := range bytes.Lines(append(answers.Bytes(), passed...)) {
			if lines++; !json.Valid(line) {
				t.Errorf("the line %q", line)
			}
		}
		if err != nil || lines > strings.Count(input, "\n")+1 {
			t.Errorf("%d lines came out: %v", lines, err)
		}
	})
}
