//go:build unix

package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tutti/tutti/rig/standin"
)

// recorded makes a conversation note each request as it arrives. The server's
// own entries come only when a request ends.
func (w *world) recorded(c standin.Conversation) standin.Conversation {
	record := func(step standin.Step) standin.Step {
		hold := step.Hold
		step.Hold = func(ctx context.Context, req *standin.Request) {
			w.note(func() { w.asked[c.Marker] = append(w.asked[c.Marker], req) })
			if hold != nil {
				hold(ctx, req)
			}
		}
		return step
	}
	c.Steps = slices.Clone(c.Steps)
	for i := range c.Steps {
		c.Steps[i] = record(c.Steps[i])
	}
	improvise := c.Improvise
	c.Improvise = func(req *standin.Request) standin.Step { return record(improvise(req)) }
	return c
}

func (w *world) requests(marker string) []*standin.Request {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.asked[marker])
}

// request returns a conversation's nth request, from 1.
func (w *world) request(marker string, n int) *standin.Request {
	w.t.Helper()
	all := w.requests(marker)
	if n > len(all) {
		w.t.Fatalf("%q made %d requests, want at least %d", marker, len(all), n)
	}
	return all[n-1]
}

func (w *world) last(marker string) *standin.Request {
	w.t.Helper()
	return w.request(marker, max(len(w.requests(marker)), 1))
}

// longest is last for a conversation that went on after a crash: the killed
// process's request may be noted after its successor's.
func (w *world) longest(marker string) *standin.Request {
	w.t.Helper()
	w.request(marker, 1)
	return slices.MaxFunc(w.requests(marker), byLength)
}

func byLength(a, b *standin.Request) int {
	if more := len(a.Messages) - len(b.Messages); more != 0 {
		return more
	}
	return len(heard(a)) - len(heard(b))
}

// growsUnanswered reports whether next adds only to the last message of before,
// which got no answer. Chat Completions sends user messages in a row as one.
func growsUnanswered(next *standin.Request, before standin.Request) bool {
	n := len(before.Messages)
	before.Messages = before.Messages[:n-1]
	return "compat/"+next.Model == local && len(next.Messages) == n && next.Extends(&before) && strings.HasPrefix(heard(next), heard(&before))
}

// checkExtends checks that a conversation's requests all hit the provider's cache.
func (w *world) checkExtends(marker string) {
	w.t.Helper()
	all := w.requests(marker)
	slices.SortStableFunc(all, byLength) // for longest's reason
	for i := 1; i < len(all); i++ {
		if !all[i].Extends(all[i-1]) && !growsUnanswered(all[i], *all[i-1]) {
			w.t.Errorf("request %d of %s does not extend the one before:\n%s\n--- and before:\n%s", i+1, marker, brief(heard(all[i])), brief(heard(all[i-1])))
		}
	}
}

// heard is all that the model was told, tool results included.
func heard(req *standin.Request) string {
	return strings.Join(texts(req.Items, standin.UserText, standin.ToolResult), "\n")
}

// news is what the model was told since its last reply.
func news(req *standin.Request) string {
	items := req.Items
	for i, item := range req.Items {
		if item.Kind == standin.AssistantText || item.Kind == standin.ToolCall {
			items = req.Items[i+1:]
		}
	}
	return heard(&standin.Request{Items: items})
}

// results returns the tool results, in order.
func results(req *standin.Request) []string { return texts(req.Items, standin.ToolResult) }

func texts(items []standin.Item, kinds ...standin.Kind) (found []string) {
	for _, item := range items {
		if slices.Contains(kinds, item.Kind) {
			found = append(found, item.Text())
		}
	}
	return found
}

// system is the system prompt, as JSON.
func system(req *standin.Request) string {
	return string(req.System.Raw) + strings.Join(texts(req.Items, standin.SystemText), "\n")
}

// tools names the tools on offer, sorted and separated by spaces.
func tools(req *standin.Request) string {
	var names []string
	for _, tool := range gjson.ParseBytes(req.Tools.Raw).Array() {
		names = append(names, tool.Get("name").Str+tool.Get("function.name").Str)
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

// frame is how a job's result begins.
func frame(job, status string) string {
	return fmt.Sprintf("<tutti-result job=%q status=%q", job, status)
}

// sent is the messages, as JSON.
func sent(req *standin.Request) string {
	var all []byte
	for _, m := range req.Messages {
		all = append(all, m.Raw...)
	}
	return string(all)
}
