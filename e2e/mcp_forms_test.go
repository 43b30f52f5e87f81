//go:build unix

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tutti/tutti"
)

// withForm sets up a server whose tool book asks for a form, and returns the count of its calls.
func (w *world) withForm() *atomic.Int64 {
	const form = `{"type": "object", "required": ["seats", "room"], "properties": {
		"seats": {"type": "integer", "maximum": 8}, "room": {"type": "string", "oneOf": [{"const": "n", "title": "North"}, {"const": "s", "title": "South"}]},
		"note": {"type": "string"}, "quiet": {"type": "boolean", "default": true}}}`
	s, calls := emptyServer(), new(atomic.Int64)
	addTool(s, &mcp.Tool{Name: "book"}, func(ctx context.Context, req *mcp.CallToolRequest) string {
		calls.Add(1)
		filled, err := req.Session.Elicit(ctx, &mcp.ElicitParams{Message: "Which table?", RequestedSchema: json.RawMessage(form)})
		if err != nil {
			return "error: no form"
		}
		return fmt.Sprint(filled.Action, filled.Content)
	})
	w.configure("mcp:", w.httpServer("inn", overHTTP(s)))
	w.play(agent("LEAD", do(through(call("mcp__inn__book"))), say("Finished.")))
	return calls
}

func TestAnMCPServersFormIsPutToThePersonFieldByField(t *testing.T) {
	w := newWorld(t)
	w.withForm()
	hub := w.serve()
	id := hub.begin("LEAD")
	var asked tutti.Event
	for _, step := range [][2]string{{"seats", "12"}, {"does not fit", "4"}, {"North", "south"}, {"note", "(leave out)"}, {"quiet", "the default, true"}} {
		asked = *hub.next(id, asked.Seq, "question_asked")
		has(t, fmt.Sprint(asked.Question), "The MCP server inn asks: Which table?", step[0])
		hub.request("GET", "/api/sessions/"+id+"/asks", nil).is(http.StatusOK, step[0])
		hub.request("POST", "/api/sessions/"+id+"/respond", map[string]string{"agent": "lead", "call": asked.Call, "text": step[1]}).is(http.StatusOK)
	}
	hub.next(id, asked.Seq, "turn_ended")
	has(t, news(w.last("LEAD")), "acceptmap[quiet:true room:s seats:4]")
}

func TestUIFillsInAndDeclinesAnMCPServersForm(t *testing.T) {
	w := newWorld(t)
	w.withForm()
	term := w.ui("LEAD").reads("Which table?", "seats").sends("4").reads("North", "South").press("esc").see("Finished.").gone("South")
	has(t, news(w.last("LEAD")), "decline")
	t.Log(term.text())
}

func TestACallThatACrashCutOffAtAFormIsNotSentAgainAndWithNobodyThereIsNoForm(t *testing.T) {
	w := newWorld(t)
	calls := w.withForm()
	hub := w.serve()
	id := hub.begin("LEAD")
	hub.next(id, 0, "question_asked")
	hub.crash()
	hub.restart()
	hub.next(id, 0, "turn_ended")
	lacks(t, hub.request("GET", "/api/sessions/"+id+"/asks", nil).body, "Which table")
	equal(t, "calls", calls.Load(), 1)
	w.run("LEAD")
	has(t, news(w.last("LEAD")), "no form")
}
