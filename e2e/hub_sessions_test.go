//go:build unix

package e2e

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/rig/standin"
)

// begin starts a session with a prompt. choices are name, value, name, value.
func (s *served) begin(prompt string, choices ...any) string {
	s.t.Helper()
	body := map[string]any{"input": map[string]string{"text": prompt}}
	for i := 0; i < len(choices); i += 2 {
		body[choices[i].(string)] = choices[i+1]
	}
	var started struct{ Session string }
	s.request("POST", "/api/sessions", body).is(http.StatusOK).into(&started)
	return started.Session
}

// view passes on a session's stored events for as long as they come and are wanted.
func (s *served) view(id string, after int64, wanted func(*event) bool) {
	response, err := s.send("GET", fmt.Sprintf("/api/sessions/%s/events?after=%d", id, after), nil)
	if err != nil {
		return
	}
	defer func() { _ = response.Body.Close() }()
	defer time.AfterFunc(patience, func() { _ = response.Body.Close() }).Stop()
	for lines := bufio.NewReader(response.Body); ; {
		line, err := lines.ReadString('\n')
		e := new(event)
		if err != nil || json.Unmarshal([]byte(strings.TrimPrefix(line, "data: ")), e) == nil && e.Seq > 0 && !wanted(e) {
			return
		}
	}
}

// next waits for the lead's first event of a type after a number.
func (s *served) next(id string, after int64, kind tutti.EventType) (found *event) {
	s.t.Helper()
	s.view(id, after, func(e *event) bool {
		if e.Type == kind && e.Agent == tutti.Lead {
			found = e
		}
		return found == nil
	})
	if found == nil {
		s.t.Fatalf("no %s event came", kind)
	}
	return found
}

// measures waits for a line of the metrics. It polls, as their readers do.
func (s *served) measures(line string) {
	s.t.Helper()
	for end := time.Now().Add(patience); !strings.Contains(s.request("GET", "/metrics", nil).body, "\n"+line+"\n"); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(end) {
			s.t.Fatalf("the metrics never had %q", line)
		}
	}
}

// awaitClosed waits until no process has a session open. The metrics leave out one that is still closing.
func (w *world) awaitClosed(id string) {
	w.t.Helper()
	ctx, cancel := context.WithTimeout(w.t.Context(), patience)
	defer cancel()
	lock := flock.New(w.home + "/sessions/" + id + "/lock")
	_, err := lock.TryLockContext(ctx, 20*time.Millisecond)
	must(w.t, errors.Join(err, lock.Close()))
}

func TestAnIdleSessionClosesAndComesBackWithItsChoices(t *testing.T) {
	w := newWorld(t)
	w.configure("hub.idle: 1ms")
	w.play(agent("LEAD", do(bash(w.blockUntil(marked("go")), "detach", true)), say("Started."), say("It ended."),
		do(write("a.txt", "a"), write("b.txt", "b")), say("Wrote."), say("From a terminal.")))
	hub := w.serve("--mode", "full", "--model", gpt)
	id := hub.begin("LEAD", "mode", "ask", "model", claude, "attended", false, "allow", []string{"write(a.txt)", "bash(read *)"})
	other := hub.begin("unscripted")
	hub.next(id, 0, "turn_ended")
	hub.next(other, 0, "turn_ended")
	hub.measures("tutti_sessions_open 1") // that with a job
	w.mark("go")
	hub.measures("tutti_sessions_open 0")
	hub.request("POST", "/api/sessions/"+id+"/run", `{"text":"Write."}`).is(http.StatusOK, "Wrote.")
	equal(t, "written", w.read("a.txt")+w.read("b.txt"), "a")
	has(t, w.last("LEAD").Model, "claude")
	hub.measures("tutti_sessions_open 0")
	w.awaitClosed(id)
	equal(t, "answer", w.run("--resume", id, "More.").result.Text, "From a terminal.")
}

func TestARestartResumesTheHubsWorkAndNotATerminals(t *testing.T) {
	w := newWorld(t)
	back := marked("back")
	w.play(
		agent("LEAD", do(spawn("KID")), say("Waiting."), say("All done.")), agent("KID", w.after(back, say("Kid's result."))),
		agent("TERMINAL", w.after(never, say(""))), agent("TAKEN", w.after(never, say(""))),
	)
	terminal := w.start("TERMINAL")
	w.await(asked("TERMINAL", 1))
	terminal.crash()
	hub := w.serve()
	hub.request("POST", "/api/sessions", map[string]string{"resume": w.sessions()[0].ID}).is(http.StatusOK) // only looked at
	id, taken := hub.begin("LEAD"), hub.begin("TAKEN")
	w.await(allOf(asked("KID", 1), asked("LEAD", 2), asked("TAKEN", 1)))
	hub.crash()
	terminal = w.start("--resume", taken)
	w.await(asked("TAKEN", 2))
	terminal.crash()
	hub.restart()
	w.mark("back")
	equal(t, "answer", hub.next(id, 0, "turn_ended").Outcome.Text, "All done.")
	once(t, heard(w.last("LEAD")), "Kid's result.")
	hub.stop()
	has(t, hub.stderr, "resumed 1 session")
	equal(t, "requests of the terminal's", len(w.requests("TERMINAL"))+len(w.requests("TAKEN")), 3)
}

func TestAnApprovalOutlastsRestartsAndBlocksOnlyItsCall(t *testing.T) {
	w := newWorld(t)
	w.play(agent("LEAD", do(spawn("KID"), write("a.txt", "a")), say("Done.")), agent("KID", say("Not blocked.")))
	hub := w.serve("--mode", "ask")
	id := hub.begin("LEAD")
	ask := hub.next(id, 0, "approval_asked")
	hub.next(id, 0, "job_ended")
	for _, end := range []func(){hub.stop, func() { hub.crash() }} {
		end()
		hub.restart()
		ask = hub.next(id, ask.Seq, "approval_asked")
		hub.measures("tutti_asks_waiting 1")
	}
	hub.request("POST", "/api/sessions/"+id+"/answer", map[string]string{"agent": ask.Agent, "call": ask.Call, "answer": "once"}).is(http.StatusOK)
	hub.next(id, 0, "turn_ended")
	equal(t, "written", w.read("a.txt"), "a")
	hub.measures("tutti_asks_waiting 0")
}

func TestWhatNobodyAnswersIsDeniedByAClockThatRestartsDoNotReset(t *testing.T) {
	const limit = 2 * time.Second
	w := newWorld(t)
	w.play(agent("LEAD", do(write("a.txt", "a")), do(call("ask", "question", "Which?")), say("Gave up.")))
	hub := w.serve("--mode", "ask")
	id := hub.begin("LEAD")
	first := hub.next(id, 0, "approval_asked")
	hub.stop()
	w.configure(fmt.Sprint("hub.answer_limit: ", limit))
	time.Sleep(time.Until(first.Time.Add(limit)))
	hub.restart()
	again := hub.next(id, first.Seq, "approval_asked")
	if denied := hub.next(id, again.Seq, "approval_answered"); denied.Answer != tutti.Deny || denied.Time.Sub(again.Time) >= limit {
		t.Errorf("the answer was %q, %v after the restart", denied.Answer, denied.Time.Sub(again.Time))
	}
	question := hub.next(id, 0, "question_asked")
	if waited := hub.next(id, question.Seq, "call_result").Time.Sub(question.Time); waited < limit {
		t.Errorf("the question waited only %v", waited)
	}
	hub.next(id, 0, "turn_ended")
	occurs(t, 2, heard(w.last("LEAD")), "nobody answered within 2s")
	equal(t, "written", w.read("a.txt"), "")
}

func TestTheDailyCapStopsEverySessionAndOutlastsACrash(t *testing.T) {
	w := newWorld(t)
	w.configure("hub.daily_cost: 0.25", "fallback_model: "+gpt)
	var steps atomic.Int64
	w.play(improvised("LOOP", func(*standin.Request) standin.Step {
		return dear(do(call("grep", "pattern", fmt.Sprint(steps.Add(1)))))
	}))
	hub := w.serve()
	hub.ask("LOOP").is(http.StatusPaymentRequired, "$0.28 of $0.25", "hub.daily_cost") // the last reply is cut to its share
	hub.crash()
	hub.restart()
	hub.ask("LOOP").is(http.StatusPaymentRequired)
	hub.request("POST", "/api/sessions", `{"input":{"text":"LOOP"}}`).is(http.StatusPaymentRequired)
	id := w.sessions()[0].ID
	hub.request("POST", "/api/sessions/"+id+"/run", nil).is(http.StatusOK, "daily cost cap") // a resume
	has(t, hub.request("POST", "/api/recall/summary", `{"query":"LOOP"}`).body, "daily cost cap")
	hub.request("GET", "/healthz", nil).is(http.StatusOK, `"capped":true`)
	equal(t, "requests", len(w.requests("LOOP")), 3)
	equal(t, "fallbacks", len(w.log().of("fallback")), 0)
}

func TestSIGTERMLetsAStepFinishAndTheNextStartGoesOn(t *testing.T) {
	w := newWorld(t)
	w.configure("hub.drain: 4s")
	w.play(
		agent("SHORT", do(bash(w.markFromShell("running")+"; "+w.blockUntil(marked("draining"))+"; echo finished")), say("Done.")),
		agent("LONG", w.after(marked("back"), say("At last."))),
	)
	hub := w.serve()
	short, long := hub.begin("SHORT"), hub.begin("LONG")
	w.await(allOf(marked("running"), asked("LONG", 1)))
	hub.signal(syscall.SIGTERM)
	for hub.request("GET", "/healthz", nil).status == http.StatusOK {
	}
	hub.request("POST", "/api/sessions/"+short+"/send", `{"text":"More."}`).is(http.StatusServiceUnavailable)
	w.mark("draining")
	hub.exits(0)
	hub.restart()
	w.mark("back")
	equal(t, "answers", hub.next(short, 0, "turn_ended").Outcome.Text+hub.next(long, 0, "turn_ended").Outcome.Text, "Done.At last.")
	has(t, news(w.last("SHORT")), "finished")
}

func TestTheTimeoutHoldsWithNobodyWaiting(t *testing.T) {
	w := newWorld(t)
	w.play(agent("LEAD", w.after(never, say(""))))
	hub := w.serve("--timeout", "50ms")
	has(t, hub.next(hub.begin("LEAD"), 0, "turn_ended").Outcome.Cause, "time limit")
}

func TestKillingTheHubUnderLoadLosesNoMessageAndShowsNoGap(t *testing.T) {
	const sessions, kills, between = 6, 4, 25
	w := newWorld(t)
	w.configure("hub.rate: 100000", "jobs.wave: 0s")
	everyTenth := regexp.MustCompile(`Message \d+0\.`)
	w.play(improvised("LOAD", func(req *standin.Request) standin.Step {
		if everyTenth.MatchString(news(req)) {
			return do(spawn("KID"))
		}
		return standin.Step{Text: "Heard you.", Chunks: 3}
	}), agent("KID", say("Helped.")))
	hub := w.serve()
	var (
		senders, viewers sync.WaitGroup
		accepted         = make(chan struct{}, 1)
		ids              [sessions]string
		sent             [sessions]int
		seen             [sessions]events
	)
	sending, stopSending := context.WithCancel(t.Context())
	viewing, stopViewing := context.WithCancel(t.Context())
	defer stopSending()
	defer stopViewing()
	const retryPause = 5 * time.Millisecond
	for i := range sessions {
		ids[i] = hub.begin("LOAD")
		senders.Go(func() {
			for sending.Err() == nil {
				for text := fmt.Sprintf("Message %d.", sent[i]+1); !hub.accepts(ids[i], text) && t.Context().Err() == nil; {
					time.Sleep(retryPause)
				}
				sent[i]++
				select {
				case accepted <- struct{}{}:
				default:
				}
			}
		})
		viewers.Go(func() {
			for ; viewing.Err() == nil; time.Sleep(retryPause) {
				hub.view(ids[i], int64(len(seen[i])), func(e *event) bool {
					seen[i] = append(seen[i], e)
					return true
				})
			}
		})
	}
	random := rand.New(rand.NewPCG(8, 8))
	for range kills {
		for range between + random.IntN(between) {
			select {
			case <-accepted:
			case <-time.After(patience):
				t.Fatal("no message is accepted")
			}
		}
		hub.crash()
		hub.restart()
	}
	stopSending()
	senders.Wait()
	for _, id := range ids {
		hub.request("GET", "/api/sessions/"+id+"/result", nil).is(http.StatusOK, `"status":"done"`)
	}
	stopViewing()
	hub.stop()
	viewers.Wait()

	for i, id := range ids {
		log, told := w.tutti("show", "--json", id).exits(0).events, ""
		for _, e := range log.of("delivered", tutti.Lead) {
			told += e.Message.Text()
		}
		for n := range sent[i] {
			once(t, told, fmt.Sprintf("Message %d.", n+1))
		}
		if len(seen[i]) < sent[i]/2 {
			t.Errorf("a viewer saw only %d events of %d", len(seen[i]), len(log))
		}
		for n, e := range seen[i] {
			if n >= len(log) || e.Seq != log[n].Seq || e.Type != log[n].Type || !e.Time.Equal(log[n].Time) {
				t.Fatalf("a viewer's event %d is not the log's: %+v", n+1, e)
			}
		}
	}
}

// accepts sends a message that is safe to send again.
func (s *served) accepts(id, text string) bool {
	response, err := s.send("POST", "/api/sessions/"+id+"/send", map[string]string{"text": text, "key": text})
	if err != nil {
		return false
	}
	_, _ = io.Copy(io.Discard, response.Body)
	return response.Body.Close() == nil && response.StatusCode == http.StatusOK
}
