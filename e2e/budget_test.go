//go:build unix

package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tutti/tutti/rig/standin"
)

// metered makes a conversation report the real sizes of its requests and replies.
func metered(c standin.Conversation) standin.Conversation {
	c.Window = 200_000
	return c
}

// dear makes a reply cost ten cents on the default model, if it may be that long.
func dear(step standin.Step) standin.Step {
	step.Usage = &standin.Usage{Input: 1000, Output: 9800}
	return step
}

func (p *process) spentAtMost(limit float64) *process {
	p.t.Helper()
	if p.result.CostUSD > limit {
		p.t.Errorf("spent $%g of $%g", p.result.CostUSD, limit)
	}
	return p
}

func TestOneBudgetStopsATreeInWhichEveryAgentStartsTwoMore(t *testing.T) {
	for protocol, model := range models {
		t.Run(protocol, func(t *testing.T) {
			w := newWorld(t)
			w.configure("models:", "  "+local+": {input: 2, output: 10, window: 200000}")
			two := do(spawn("KID"), spawn("KID"))
			w.play(metered(agent("LEAD", two, say("ok"))), metered(agent("KID", two, say("ok"))))
			p := w.start("--model", model, "--max-cost", "0.3", "--max-depth", "20", "LEAD").exits(3).spentAtMost(0.3)
			equal(t, "status", p.result.Status, "limit")
			has(t, p.result.Cause, "$0.3", "--max-cost")
			equal(t, "jobs listed", len(p.result.WorkDone)+len(p.result.WorkNotDone), len(p.events.of("job_started")))
			if p.result.CostUSD < 0.2 {
				t.Errorf("stopped with only $%g spent", p.result.CostUSD)
			}
		})
	}
}

func TestThirtyAgentsCannotPassOneCheckTogether(t *testing.T) {
	w := newWorld(t)
	report := dear(say("the report"))
	report.DelayMS = 30 // so that requests would overlap if they could
	w.play(agent("LEAD", do(slices.Repeat([]standin.Call{spawn("KID")}, 30)...), say("ok")), agent("KID", report))
	p := w.start("--max-cost", "1", "--max-agents", "30", "LEAD").exits(3).spentAtMost(1)
	atMost(t, "requests", len(w.requests("KID")), 10)
	equal(t, "done", len(p.result.WorkDone), len(w.requests("KID")))
	equal(t, "not done", len(p.result.WorkNotDone), 30-len(w.requests("KID")))

	w.run("--continue", "--max-cost", "4", "--max-agents", "30").spentAtMost(4)
	equal(t, "requests in all", len(w.requests("KID")), 30)
	occurs(t, 30, heard(w.last("LEAD")), "the report")
	w.checkExtends("LEAD")
}

func TestAModelThatWritesAllItMayStaysWithinTheLimit(t *testing.T) {
	for protocol, model := range models {
		t.Run(protocol, func(t *testing.T) {
			w := newWorld(t)
			w.configure("models:", "  "+local+": {input: 2, output: 10, window: 200000}")
			endless := do(read("notes.txt"))
			endless.Usage = &standin.Usage{Input: 100, Output: 1_000_000} // the input of the lead's first request, by which the next is reserved
			w.play(agent("LEAD", do(spawn("KID"), spawn("KID"), spawn("KID")), endless), agent("KID", endless))
			w.start("--model", model, "--max-cost", "1", "LEAD").exits(3).spentAtMost(1)
		})
	}
}

func TestLargeResultsAndSummariesStayWithinTheLimit(t *testing.T) {
	w := newWorld(t)
	w.configure("models:", "  "+claude+": {window: 40000}")
	w.play(metered(agent("LEAD", do(bash("seq 5000")))), metered(side(summary, say("So far, numbers."))))
	p := w.start("--max-cost", "0.5", "LEAD").exits(3).spentAtMost(0.5)
	if len(p.events.of("compacting")) == 0 {
		t.Error("no summary was paid for")
	}
}

func TestALimitListsTheWorkAndStaysUntilItIsRaised(t *testing.T) {
	w := newWorld(t)
	todos := call("todo", "items", []map[string]string{{"text": "tune up", "status": "done"}, {"text": "take a bow", "status": "pending"}})
	var steps []standin.Step
	for i := range 6 {
		steps = append(steps, dear(do(bash(fmt.Sprint("echo ", i, " >>runs")))))
	}
	w.play(
		agent("LEAD", do(todos, spawn("QUICK", "wait", true)), do(spawn("LONG", "wait", true)), say("finished")),
		agent("QUICK", say("ok")), agent("LONG", append(steps, say("the report"))...),
	)
	p := w.tutti("run", "--max-cost", "$0.35", "LEAD").exits(3)
	equal(t, "standard output", p.stdout, "")
	_, lists, _ := strings.Cut(p.stderr, "Done:")
	done, notDone, _ := strings.Cut(lists, "Not done:")
	has(t, done, "tune up", "QUICK")
	has(t, notDone, "take a bow", "LONG", "--resume")

	paid := len(w.server.Entries())
	p = w.start("--continue").exits(3).spentAtMost(0.35)
	has(t, strings.Join(p.result.WorkNotDone, "\n"), "LONG")
	w.start("--continue", "--max-cost", "0.01").exits(3)
	equal(t, "requests with no more money", len(w.server.Entries()), paid)

	equal(t, "answer", w.run("--continue", "--max-cost", "none").result.Text, "finished")
	equal(t, "the children's requests", len(w.requests("QUICK"))+len(w.requests("LONG")), 1+7)
	for i, req := range w.requests("LEAD") {
		equal(t, "replies before the lead's request", req.Replies, i)
	}
	w.holds("runs", "0\n1\n2\n3\n4\n5\n")
	w.checkExtends("LONG")
}

func TestALimitSurvivesACrash(t *testing.T) {
	w := newWorld(t)
	look := dear(do(read("notes.txt")))
	w.play(agent("LEAD", look, look, w.after(marked("resumed"), look), look))
	w.crashAt(asked("LEAD", 3), "--max-cost", "0.5", "LEAD")
	w.start("--continue").exits(3).spentAtMost(0.5)
	atMost(t, "replies", len(w.log().of("reply")), 5)
}

func TestAPromptThatTheLimitCannotCoverIsKeptForLater(t *testing.T) {
	w := newWorld(t)
	w.play(agent("LEAD", say("finished")))
	has(t, w.start("--max-cost", "0.001", "LEAD").exits(3).stderr, "--max-cost")
	equal(t, "requests", len(w.server.Entries()), 0)
	equal(t, "answer", w.run("--continue", "--max-cost", "1").result.Text, "finished")
}

func TestAModelWithNoPriceIsRefusedUnderALimit(t *testing.T) {
	w := newWorld(t)
	w.play(agent("LEAD", do(spawn("KID", "model", local, "wait", true)), say("ok")), agent("KID", say("the report")))
	w.tutti("run", "--max-cost", "5", "--model", local, "LEAD").complains(2, local, "price")
	w.start("--max-cost", "5", "--model", claude, "--fallback-model", local, "LEAD").complains(2, local, "price")
	equal(t, "requests", len(w.server.Entries()), 0)

	w.run("--max-cost", "5", "LEAD")
	has(t, results(w.last("LEAD"))[0], local, "price")
	equal(t, "the child's requests", len(w.requests("KID")), 0)

	w.configure("models:", "  "+local+": {input: 0, output: 0}")
	equal(t, "cost of a free model", w.run("--max-cost", "0.001", "--model", local, "LEAD").result.CostUSD, 0)
}

func TestAProjectCanLowerTheLimitButNeverRaiseIt(t *testing.T) {
	w := newWorld(t)
	w.play(agent("LEAD", dear(do(read("notes.txt")))))
	w.configure("max_cost: 0.5")
	w.write(".tutti/config.yaml", "max_cost: 0.2\n")
	w.start("LEAD").exits(3).spentAtMost(0.2)
	w.write(".tutti/config.yaml", "max_cost: 100\n")
	w.tutti("trust").exits(0)
	w.start("LEAD").exits(3).spentAtMost(0.5)
}

func TestALimitMustBeAnAmount(t *testing.T) {
	w := newWorld(t)
	for _, amount := range []string{"0", "-1", "", "NaN", "5 dollars"} {
		w.tutti("run", "--max-cost="+amount, "LEAD").complains(2, "--max-cost", "none")
	}
}

func TestTheResultCountsARequestThatWasCutShort(t *testing.T) {
	w := newWorld(t)
	w.play(agent("LEAD", failing(standin.Step{Text: "half of it", Chunks: 4}, standin.Fault{StallMS: 60_000})))
	p := w.start("LEAD")
	w.await(happened("text_delta"))
	p.signal(os.Interrupt).exits(130)
	spent := p.only("abandoned").Usage.CostUSD
	if spent == 0 || p.result.CostUSD != spent {
		t.Errorf("the request cost %v, and the result says %v", spent, p.result.CostUSD)
	}
}
