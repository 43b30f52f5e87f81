//go:build linux

package bench

import (
	"fmt"
	"strings"

	"github.com/tutti/tutti/rig/standin"
)

// conversation returns the requests that matched a marker.
func (t *trial) conversation(marker string) (entries []standin.Entry) {
	for _, e := range t.entries {
		if e.Conversation == marker {
			entries = append(entries, e)
		}
	}
	return entries
}

// verified returns a conversation's requests if it went exactly to plan: one
// request per tool step and one for the answer, each answered in full, each
// ending with a result that holds every line of that step's output.
func (t *trial) verified(marker string, outputs ...string) ([]standin.Entry, error) {
	entries := t.conversation(marker)
	if len(entries) != len(outputs)+1 {
		return nil, fmt.Errorf("%s made %d requests, want %d", marker, len(entries), len(outputs)+1)
	}
	for step, e := range entries {
		if e.Step != step || e.Error != "" {
			return nil, fmt.Errorf("%s request %d asked for step %d %s", marker, step, e.Step, e.Error)
		}
		if step == 0 {
			continue
		}
		req, err := e.Request()
		if err != nil {
			return nil, err
		}
		result := lastResult(req)
		for line := range strings.SplitSeq(outputs[step-1], "\n") {
			if !strings.Contains(result, line) {
				return nil, fmt.Errorf("%s step %d: wrong tool result %.120q", marker, step-1, result)
			}
		}
	}
	return entries, nil
}

func lastResult(req *standin.Request) string {
	for i := len(req.Items) - 1; i >= 0; i-- {
		if req.Items[i].Kind == standin.ToolResult {
			return req.Items[i].Text()
		}
	}
	return ""
}
