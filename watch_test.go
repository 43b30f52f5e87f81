package tutti_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/rig/standin"
)

func TestAnOverviewIsTheSameAfterAResume(t *testing.T) {
	f := steer(t, tutti.SessionOptions{}, obeying(replies{"spawn": spawn(false)}), child(nil))
	f.send("LEAD spawn")
	f.await(1, "parked")
	f.check(f.Interrupt())
	for range 2 {
		o, open := f.Overview(), f.OpenJobs()
		if o.Seq != f.Seq() || o.Lead.Open || o.Lead.Status != tutti.Interrupted || o.Lead.Tokens == 0 || o.Usage.Output == 0 {
			t.Errorf("after event %d the session stands as %+v", f.Seq(), o)
		}
		if len(o.Jobs) != 1 || !o.Jobs[0].Agent.Open || o.Jobs[0].Began.IsZero() || len(open) != 1 || open[0].Profile != "general" {
			t.Errorf("the jobs are %+v, and the open ones %+v", o.Jobs, open)
		}
		f.reopen()
	}
}

func TestBeforePagesThroughOneAgentsEvents(t *testing.T) {
	f := steer(t, tutti.SessionOptions{}, obeying(replies{"spawn": spawn(false)}), standin.Conversation{Marker: "CHILD"})
	if page := must(f.Before(tutti.Lead, 0, 3)); page != nil {
		t.Errorf("a new session has %v", page)
	}
	f.turn("spawn")
	var want, got []int64
	for e, err := range f.Events(f.ctx, 0) {
		if f.check(err); e.Agent == tutti.Lead {
			want = append(want, e.Seq)
		}
		if e.Seq == f.Seq() {
			break
		}
	}
	for page := must(f.Before(tutti.Lead, 0, 3)); len(page) > 0; page = must(f.Before(tutti.Lead, page[0].Seq, 3)) {
		for _, e := range slices.Backward(page) {
			got = slices.Insert(got, 0, e.Seq)
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("the pages hold %v, not %v", got, want)
	}
}

func TestOutputKeepsToItsLimitWhileAJobRunsAndAfter(t *testing.T) {
	f := steer(t, tutti.SessionOptions{}, obeying(nil))
	f.shell("seq 5000; sleep 60")
	f.shell("seq 5000")
	f.await(1, "job_ended")
	for f.ctx.Err() == nil && !strings.Contains(must(f.Output("j1", 300)), "\n5000") {
		time.Sleep(time.Millisecond) // a running job's output has no event
	}
	check := func(job string) {
		t.Helper()
		if out := must(f.Output(job, 300)); len(out) > 400 || !strings.HasPrefix(out, "1\n2\n") || !strings.Contains(out, "\n5000") {
			t.Errorf("%s printed %d bytes: %.400q", job, len(out), out)
		}
	}
	check("j1")
	check("j2")
	f.check(f.Cancel(tutti.Lead))
	check("j1")
	_, err := f.Output("j3", 300)
	f.refused(err, "no shell job")
}
