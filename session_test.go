package tutti_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/store"
	"github.com/tutti/tutti/rig/standin"
)

// These test what a session that stays open can do and 'tutti run' cannot.

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

type fixture struct {
	*testing.T
	*tutti.Session
	ctx     context.Context
	dir     string
	home    string
	runtime *tutti.Runtime
	server  *standin.Local
}

func newFixture(t *testing.T, script ...standin.Conversation) *fixture {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	f := &fixture{T: t, ctx: ctx, dir: t.TempDir(), home: t.TempDir(), server: standin.Start(t, script)}
	must(exec.Command("git", "init", "-q", f.dir).Output())
	environ := []string{"PATH=" + os.Getenv("PATH"), "HOME=" + f.home, "TUTTI_LEARNING=off"}
	for name, value := range f.server.Env() {
		environ = append(environ, name+"="+value)
	}
	f.runtime = must(tutti.Open(tutti.Options{Dir: f.dir, Environ: environ}))
	t.Cleanup(func() { f.check(errors.Join(f.Close(), f.runtime.Close())) })
	return f
}

func (f *fixture) start(opts tutti.SessionOptions) *fixture {
	if f.Session != nil {
		f.check(f.Close())
	}
	f.Session = must(f.runtime.Start(opts))
	return f
}

func (f *fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) send(text string) { f.check(f.Send(tutti.Input{Text: text})) }

// await returns the nth event of a type.
func (f *fixture) await(n int, typ tutti.EventType) *tutti.Event {
	f.Helper()
	for e, err := range f.Events(f.ctx, 0) {
		if f.check(err); e.Type == typ {
			if n--; n == 0 {
				return e
			}
		}
	}
	f.Fatalf("the session closed with no %s", typ)
	return nil
}

func (f *fixture) expect(status tutti.Status) tutti.Result {
	f.Helper()
	result, err := f.Wait(f.ctx)
	if f.check(err); result.Status != status {
		f.Fatalf("the turn ended as %+v, not %s", result, status)
	}
	return result
}

// heard checks how often the lead's last request holds each text.
func (f *fixture) heard(counts map[string]int) {
	f.Helper()
	var body string
	for _, e := range f.server.Entries() {
		if e.Conversation == "LEAD" {
			body = string(e.Body)
		}
	}
	for text, want := range counts {
		if got := strings.Count(body, text); got != want {
			f.Errorf("the last request holds %q %d times, not %d", text, got, want)
		}
	}
}

func call(name string, args map[string]any) standin.Step {
	return standin.Step{Calls: []standin.Call{{Name: name, Arguments: must(json.Marshal(args))}}}
}

func lead(steps ...standin.Step) standin.Conversation {
	return standin.Conversation{Marker: "LEAD", Steps: steps}
}

// child answers once release is closed.
func child(release chan struct{}) standin.Conversation {
	return standin.Conversation{Marker: "CHILD", Steps: []standin.Step{{Text: "the-report", Hold: func(ctx context.Context, _ *standin.Request) {
		select {
		case <-release:
		case <-ctx.Done():
		}
	}}}}
}

func TestTypingMakesAWaitReturnAndTheResultStillComesOnce(t *testing.T) {
	release := make(chan struct{})
	f := newFixture(t, lead(call("agent", map[string]any{"task": "CHILD", "wait": true})), child(release)).start(tutti.SessionOptions{})
	f.send("LEAD")
	f.await(1, "call_waiting")
	f.send("also-this")
	f.await(1, "parked")
	f.heard(map[string]int{"still running": 1, "also-this": 1, "the-report": 0})
	close(release)
	f.expect(tutti.Done)
	f.heard(map[string]int{"also-this": 1, "the-report": 1})
}

func TestAnInterruptedLeadIsHeldWhileItsJobsGoOn(t *testing.T) {
	release := make(chan struct{})
	f := newFixture(t, lead(call("agent", map[string]any{"task": "CHILD"})), child(release)).start(tutti.SessionOptions{})
	f.send("LEAD")
	f.await(1, "parked")
	f.check(f.Interrupt())
	close(release)
	f.await(1, "job_ended")
	f.expect(tutti.Interrupted)
	f.heard(map[string]int{"the-report": 0})
	f.send("go on")
	f.expect(tutti.Done)
	f.heard(map[string]int{"the-report": 1})
}

func TestAfterACancelTheNextTurnIsToldWhichResultsExist(t *testing.T) {
	f := newFixture(t, lead(call("agent", map[string]any{"task": "CHILD"})), child(nil)).start(tutti.SessionOptions{})
	f.send("LEAD")
	f.await(1, "parked")
	f.check(f.Cancel(tutti.Lead))
	f.expect(tutti.Cancelled)
	f.send("again")
	f.expect(tutti.Done)
	f.heard(map[string]int{"j1 (cancelled)": 1, "tutti-result job": 0})
}

func TestADetachedResultOpensANewTurn(t *testing.T) {
	release := make(chan struct{})
	f := newFixture(t, lead(call("agent", map[string]any{"task": "CHILD", "detach": true})), child(release)).start(tutti.SessionOptions{})
	f.send("LEAD")
	f.expect(tutti.Done)
	close(release)
	f.await(3, "turn_ended")
	f.heard(map[string]int{"the-report": 1})
}

func TestAReaderThatFallsFarBehindMissesNoStoredEvent(t *testing.T) {
	long := standin.Step{Text: strings.Repeat("x", 40_000), Chunks: 40_000}
	f := newFixture(t, lead(long)).start(tutti.SessionOptions{})
	events := f.Events(f.ctx, 0)
	f.send("LEAD")
	f.expect(tutti.Done)
	f.check(f.Close())
	var seq, live int64
	for e, err := range events {
		if f.check(err); e.Seq == 0 {
			live++
		} else if seq++; e.Seq != seq {
			t.Fatalf("event %d came as number %d", e.Seq, seq)
		}
	}
	if seq != f.Seq() || live >= 40_000 {
		t.Errorf("read %d of %d stored events, and %d live ones were kept for it", seq, f.Seq(), live)
	}
	if err := f.Send(tutti.Input{Text: "late"}); !errors.Is(err, tutti.ErrClosed) {
		t.Errorf("a closed session answered %v", err)
	}
}

func TestApprovalsLastAsLongAsTheAnswerSays(t *testing.T) {
	note := call("bash", map[string]any{"command": "echo x >>count"})
	for answer, want := range map[tutti.Answer]struct{ asked, ran int }{
		tutti.Deny: {4, 0}, tutti.AllowOnce: {4, 4}, tutti.AllowSession: {2, 4}, tutti.AllowAlways: {1, 4},
	} {
		t.Run(string(answer), func(t *testing.T) {
			f, asked := newFixture(t, lead(note, note)), 0
			for range 2 {
				f.start(tutti.SessionOptions{Mode: "ask", Attended: true}).send("LEAD")
				for e, err := range f.Events(f.ctx, 0) {
					if f.check(err); e.Type == "turn_ended" {
						break
					} else if e.Type == "approval_asked" {
						asked++
						f.check(f.Answer(e.Agent, e.Call, answer))
						if err := f.Answer(e.Agent, e.Call, tutti.AllowOnce); !errors.Is(err, tutti.ErrNotAsking) {
							t.Errorf("a second answer gave %v", err)
						}
					}
				}
			}
			count, _ := os.ReadFile(filepath.Join(f.dir, "count"))
			if asked != want.asked || len(count)/2 != want.ran {
				t.Errorf("asked %d times and ran %d; want %+v", asked, len(count)/2, want)
			}
			if lasting := must(f.runtime.Approvals()); (answer == tutti.AllowAlways) != slices.Equal(lasting, []string{"bash(echo x >>count)"}) {
				t.Errorf("the lasting approvals are %q", lasting)
			}
		})
	}
}

func TestARequestForApprovalBlocksOnlyItsCallAndOutlivesTheProcess(t *testing.T) {
	spawn := func(task string) standin.Call { return call("agent", map[string]any{"task": task}).Calls[0] }
	f := newFixture(t,
		lead(standin.Step{Calls: []standin.Call{spawn("ASKER"), spawn("OTHER")}}),
		standin.Conversation{Marker: "ASKER", Steps: []standin.Step{call("write", map[string]any{"path": "new", "content": "x"})}},
		standin.Conversation{Marker: "OTHER"})
	opts := tutti.SessionOptions{Mode: "ask", Attended: true, Configure: func(c *tutti.Config) { c.MaxAgents = 1 }}
	f.start(opts).send("LEAD")
	f.await(1, "approval_asked")
	if job := f.await(1, "job_ended").Job; job != "j2" {
		t.Fatalf("%s ended first", job)
	}
	f.send("yes, I approve") // no letter is an answer
	opts.Resume, opts.Mode = new(must(f.runtime.Find(""))), ""
	f.check(f.start(opts).Resume())
	again := f.await(2, "approval_asked")
	if _, err := os.Stat(filepath.Join(f.dir, "new")); err == nil {
		t.Fatal("the file was written unasked")
	}
	f.check(f.Cancel(again.Agent))
	if err := f.Answer(again.Agent, again.Call, tutti.AllowOnce); !errors.Is(err, tutti.ErrNotAsking) {
		t.Errorf("an answer after a cancel gave %v", err)
	}
	f.expect(tutti.Done)
}

func TestAnOpenSessionIsReadFromASnapshot(t *testing.T) {
	var steps []standin.Step
	for range 10 {
		steps = append(steps, standin.Step{Calls: slices.Repeat(call("todo", map[string]any{"items": []any{}}).Calls, 520)})
	}
	f := newFixture(t, lead(steps...)).start(tutti.SessionOptions{})
	f.send("LEAD")
	result := f.expect(tutti.Done)
	stored := must(f.runtime.Read(must(f.runtime.Find(""))))
	if stored.Seq() != f.Seq() || stored.Usage() != result.Usage {
		t.Errorf("read %+v at %d, want %+v at %d", stored.Usage(), stored.Seq(), result.Usage, f.Seq())
	}
	db := must(store.Open(filepath.Join(f.home, ".local", "state", "tutti")))
	defer func() { _ = db.Close() }()
	if must(must(db.Reader(stored.ID())).Snapshot()) == nil {
		t.Errorf("no snapshot after %d events", stored.Seq())
	}
}

func TestALongSessionResumesFromItsSnapshotWithTheSamePrefix(t *testing.T) {
	var steps []standin.Step
	for i := range 400 {
		steps = append(steps, call("todo", map[string]any{"items": []any{map[string]any{"text": fmt.Sprint(i), "status": "done"}}}))
	}
	f := newFixture(t, lead(steps...)).start(tutti.SessionOptions{})
	f.send("LEAD")
	before := f.expect(tutti.Done)
	f.start(tutti.SessionOptions{Resume: new(must(f.runtime.Find("")))}).send("more")
	after, entries := f.expect(tutti.Done), f.server.Entries()
	if !must(entries[401].Request()).Extends(must(entries[400].Request())) || after.Usage.Output != before.Usage.Output+10 {
		t.Errorf("the resumed request or its usage is off: %+v after %+v", after.Usage, before.Usage)
	}
}
