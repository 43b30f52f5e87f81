package hub

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/front/api"
)

// chunks writes a streamed completion. Its status waits for the first of them.
type chunks struct {
	*completion
	w http.ResponseWriter

	mu    sync.Mutex
	begun bool
	// sent is all the text, and reply that of the model's reply under way.
	sent, reply strings.Builder
}

// stream sends what the lead says as it says it. An answer that must fit a
// schema, or is a flow's, comes whole at the end.
func (s *Server) stream(w http.ResponseWriter, r *http.Request, c *completion) {
	out := &chunks{completion: c, w: w}
	ctx, stop := context.WithCancel(r.Context())
	defer stop()
	var relay, pulse sync.WaitGroup
	live := c.input.Flow == "" && c.input.Schema == nil
	if live {
		events := c.session.Events(ctx, c.session.Seq())
		relay.Go(func() {
			for e, err := range events {
				if err != nil || e.Agent == tutti.Lead && !out.relay(e) {
					return
				}
			}
		})
	}
	pulse.Go(func() { out.pulse(ctx) })
	result, err := c.run(r.Context())
	if result.Session == "" { // it was refused, so no turn will end
		stop()
	}
	relay.Wait()
	stop()
	pulse.Wait()
	switch {
	case err != nil && !out.begun:
		fail(w, err)
		return
	case err != nil:
		out.data(object{"error": refusal(statusOf(err), err.Error())})
		return
	case !live:
		out.say(result.Text)
	}
	s.remember(c, out.sent.String())
	out.delta(object{}, finishReason(result))
	if c.StreamOptions.IncludeUsage {
		last := c.envelope("chat.completion.chunk")
		last["usage"] = c.usage(result)
		out.data(last)
	}
	out.write("data: [DONE]\n\n")
}

// relay reports whether the turn goes on.
func (out *chunks) relay(e *tutti.Event) bool {
	out.mu.Lock()
	defer out.mu.Unlock()
	switch e.Type {
	case chat.TextDelta:
		out.say(e.Text)
	case chat.Replied:
		if rest, ok := strings.CutPrefix(e.Message.Text(), out.reply.String()); ok { // what a slow reader missed
			out.say(rest)
		}
		if e.Stop != chat.Cut {
			out.reply.Reset()
		}
	case chat.Retrying, chat.RequestFailed:
		out.reply.Reset()
	}
	return e.Type != chat.TurnEnded
}

func (out *chunks) say(text string) {
	if text == "" {
		return
	}
	fresh := out.reply.Len() == 0 && out.sent.Len() > 0
	if out.reply.WriteString(text); fresh {
		text = "\n\n" + text
	}
	out.sent.WriteString(text)
	out.delta(object{"content": text}, nil)
}

func (out *chunks) pulse(ctx context.Context) {
	for tick := time.Tick(api.KeepAlive); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
			out.mu.Lock()
			out.write(": working\n\n")
			out.mu.Unlock()
		}
	}
}

func (out *chunks) delta(delta object, finish any) {
	out.data(out.envelope("chat.completion.chunk", object{"delta": delta, "finish_reason": finish}))
}

func (out *chunks) data(value any) {
	data, _ := json.Marshal(value) // strings and numbers always encode
	out.write("data: " + string(data) + "\n\n")
}

// write leaves errors be: a client that has gone ends the request's context.
func (out *chunks) write(text string) {
	if !out.begun {
		out.begun = true
		api.BeginStream(out.w)
		out.delta(object{"role": "assistant", "content": ""}, nil)
	}
	_, _ = fmt.Fprint(out.w, text)
	_ = http.NewResponseController(out.w).Flush()
}
