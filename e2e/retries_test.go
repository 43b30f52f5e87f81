//go:build unix

package e2e

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tutti/tutti/rig/standin"
)

var noCredit = standin.Fault{Status: 400, Body: providerError("invalid_request_error", "Your credit balance is too low")}

func TestAShortRateLimitIsWaitedOutInPlainSightByTheWholeTree(t *testing.T) {
	w := newWorld(t)
	w.play(
		agent("LEAD", do(spawn("KID")), w.after(happened("retry"), do(read("notes.txt"))), say("ok")),
		agent("KID", w.after(asked("LEAD", 2), failing(say("ok"), status(429, 1)))),
	)
	retry := w.run("LEAD").only("retry", "a1")
	equal(t, "kind", retry.Failure.Kind, "rate_limited")
	var refusedAt int64
	for _, e := range w.server.Entries() {
		if waited := time.Duration(e.ArrivalNS - refusedAt); e.Status == 429 {
			refusedAt = e.EndNS
		} else if waited > 0 && waited < time.Second {
			t.Errorf("%s asked %v after a Retry-After of 1s", e.Conversation, waited)
		}
	}
}

func TestALimitThatLiftsHoursAwayStopsTheRunAndShowsWhen(t *testing.T) {
	w := newWorld(t)
	w.env["TZ"] = "UTC"
	reset := time.Now().Add(5 * time.Hour).UTC()
	w.play(agent("LEAD", failing(say("ok"), standin.Fault{Status: 429, Headers: map[string]string{"Retry-After": reset.Format(http.TimeFormat)}})))
	p := w.start("--model", claude, "LEAD").complains(1, "rate limited", reset.Format("2006-01-02 15:04"))
	equal(t, "reset", p.only("error").Failure.ResetAt.Unix(), reset.Unix())
	equal(t, "requests", len(w.requests("LEAD")), 1)
}

func TestRetriesAreBoundedAndShown(t *testing.T) {
	w := newWorld(t)
	w.configure("requests.patience: 100ms")
	w.play(agent("LEAD", failing(say("unsent"), always(standin.Fault{Status: 529}))))
	has(t, w.tutti("run", "LEAD").exits(1).stderr, "retry 1 of", "overloaded", "gave up", "--fallback-model")
}

func TestAReplyCountsOnlyWithItsTerminalEvent(t *testing.T) {
	soon := map[string]string{"Retry-After": "0"}
	for protocol, model := range models {
		t.Run(protocol, func(t *testing.T) {
			w := newWorld(t)
			step := standin.Step{Text: "Running it.", Calls: []standin.Call{bash("echo x >>ran")}, Chunks: 3}
			w.play(agent("LEAD",
				failing(step, standin.Fault{Cut: true}), failing(step, standin.Fault{End: true}),
				failing(step, standin.Fault{Event: true}), failing(say("finished"), standin.Fault{Status: 500, Headers: soon})))
			p := w.run("--model", model, "LEAD")
			equal(t, "answer", p.result.Text, "finished")
			equal(t, "retries", len(p.events.of("retry")), 4)
			equal(t, "runs", w.read("ran"), "x\nx\nx\n")
			w.checkExtends("LEAD")
		})
	}
}

func TestAStreamOfKeepAlivesIsEndedAndRetried(t *testing.T) {
	for protocol, model := range models {
		t.Run(protocol, func(t *testing.T) {
			w := newWorld(t)
			w.configure("requests.stall: 500ms")
			w.play(agent("LEAD", failing(standin.Step{Text: "the whole answer", Chunks: 4}, standin.Fault{StallMS: 600_000, KeepAliveMS: 20})))
			p := w.run("--model", model, "LEAD")
			equal(t, "answer", p.result.Text, "the whole answer")
			equal(t, "kind", p.events.of("retry")[0].Failure.Kind, "stalled")
		})
	}
}

func TestABillingErrorIsNeverRetried(t *testing.T) {
	for model, fault := range map[string]standin.Fault{
		claude: noCredit,
		gpt:    {Status: 429, RetryAfter: new(0), Body: providerError("insufficient_quota", "You exceeded your current quota")},
		local:  {Status: 402},
	} {
		t.Run(model, func(t *testing.T) {
			w := newWorld(t)
			w.play(agent("LEAD", failing(say("finished"), fault)))
			equal(t, "kind", w.start("--model", model, "LEAD").complains(1, "add credit").only("error").Failure.Kind, "billing")
			equal(t, "requests", len(w.requests("LEAD")), 1)
			equal(t, "answer", w.run("--continue").result.Text, "finished")
		})
	}
}

// failingOver scripts a lead whose first model fails after one step with
// thinking, and whose fallback needs retries of its own.
func failingOver(fault standin.Fault) standin.Conversation {
	return improvised("LEAD", func(req *standin.Request) standin.Step {
		switch {
		case req.Replies == 0:
			return standin.Step{Thinking: "Look first.", Calls: []standin.Call{read("notes.txt")}}
		case strings.HasSuffix(claude, req.Model):
			return failing(say("unsent"), always(fault))
		case req.Replies == 1:
			return do(read("notes.txt"))
		}
		return failing(say("finished"), status(529, 0), status(529, 0), status(529, 0), status(529, 0))
	})
}

func TestASessionThatFellBackCanBeContinuedWithItsFirstModel(t *testing.T) {
	w := newWorld(t)
	thought := func(text string) standin.Step { return standin.Step{Thinking: "Hm.", Text: text} }
	w.play(agent("LEAD", thought("one"), failing(thought("two"), noCredit), thought("three")))
	w.run("LEAD")
	w.run("--continue", "--fallback-model", gpt, "again").only("fallback")
	equal(t, "answer", w.run("--continue", "--model", claude, "once more").result.Text, "three")
	has(t, claude, w.last("LEAD").Model)
}

func TestTheFallbackModelTakesOverWithAFreshBudget(t *testing.T) {
	for kind, fault := range map[string]standin.Fault{"overloaded": status(529, 0), "rate_limited": status(429, 5*3600), "billing": noCredit} {
		for _, fallback := range []string{gpt, "anthropic/claude-opus-5-6"} {
			t.Run(kind+" to "+fallback, func(t *testing.T) {
				w := newWorld(t)
				w.play(failingOver(fault))
				p := w.run("--fallback-model", fallback, "LEAD")
				equal(t, "answer", p.result.Text, "finished")
				equal(t, "the event's model", p.only("fallback").Text, fallback)
				equal(t, "the event's kind", string(p.only("fallback").Failure.Kind), kind)
				lacks(t, p.only("fallback").Failure.Message, "--fallback-model")
				occurs(t, 2, heard(w.last("LEAD")), "the notes")
			})
		}
	}
}

func TestAPatienceOfZeroWaitsForNoRetry(t *testing.T) {
	w := newWorld(t)
	w.configure("requests.patience: 0s")
	w.play(agent("LEAD", failing(say("ok"), status(529, 1))))
	p := w.start("--model", claude, "LEAD").complains(1, "overloaded")
	equal(t, "retries", len(p.events.of("retry")), 0)
}
