//go:build unix

package e2e

import (
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/rig/standin"
)

// away starts a child on the worker w1, and waits for it.
func away(task string, args ...any) standin.Call {
	return spawn(task, append(args, "on", "w1", "wait", true)...)
}

// w1 starts a hub and that worker, with these lines as its config.yaml. Call it after play.
func (w *world) w1(settings ...string) (*served, *machine) {
	w.t.Helper()
	hub := w.serve()
	m := hub.machine("w1")
	w.write(m.home+"/config.yaml", strings.Join(settings, "\n")+"\n")
	return hub, m.join()
}

// checkTidy waits until the worker has nothing left of any job.
func (m *machine) checkTidy() {
	m.hub.t.Helper()
	m.hub.awaitWorker(m.name, func(info tutti.WorkerInfo) bool { return info.Busy == 0 })
	m.signal(syscall.SIGTERM).exits(0)
	left := slices.Concat(glob(m.home+"/workers/*/jobs/*"), glob(m.home+"/sessions/*"), glob(m.home+"/worktrees/*"), glob(m.home+"/snapshots/*"))
	equal(m.hub.t, "left on the worker", fmt.Sprint(left), "[]")
}

// costs checks that the log holds the price of so many dear replies, and no more.
func (w *world) costs(agent string, dearReplies int) {
	w.t.Helper()
	spent := 0.0
	for _, e := range w.log() {
		if e.Agent == agent && e.Usage != nil {
			spent += e.Usage.CostUSD
		}
	}
	equal(w.t, "dear replies paid for", int(math.Round(spent/0.1)), dearReplies)
}

// asking waits for a remote agent's request for approval after a number.
func (s *served) asking(id string, after int64) (found *event) {
	s.t.Helper()
	s.view(id, after, func(e *event) bool {
		if e.Type == "approval_asked" {
			found = e
		}
		return found == nil
	})
	if found == nil {
		s.t.Fatal("no approval was asked for")
	}
	return found
}

func (s *served) answer(ask *event, id, answer string) {
	s.t.Helper()
	s.request("POST", "/api/sessions/"+id+"/answer", map[string]string{"agent": ask.Agent, "call": ask.Call, "answer": answer}).is(http.StatusOK)
}

func TestARemoteAgentWorksOnTheOwnersFilesWithTheWorkersKey(t *testing.T) {
	w := songWorld(t)
	w.configure("worktree: {copy: [.env], setup: 'mkdir node_modules; pwd >node_modules/where'}")
	w.write(w.home+"/agents/singer.md", "---\nname: singer\ndescription: Sings\ntools: [bash, write, remember]\neffort: low\n---\nYou sing.\n")
	w.write("AGENTS.md", "Keep to the tune.\n")
	w.write(".env", "SECRET=stays-at-home\n")
	w.write("song", sung("one"))
	w.write(".claude/settings.json", `{"hooks":{"PreToolUse":[{"hooks":[{"type":"command","command":"touch `+w.root+`/hooked"}]}]}}`)
	streamed := say(`{"line": 9}`)
	streamed.Chunks, streamed.GapMS = 4, 20
	schema := map[string]any{"type": "object", "required": []string{"line"}}
	w.play(
		agent("LEAD", do(away("KID", "model", gpt, "profile", "singer", "schema", schema)), say("ok")),
		agent("KID", do(bash("cat song .env node_modules/where; git log --format=%s"), sing("nine"), write("new/file", "new\n")), say("no JSON"), streamed),
	)
	_, m := w.w1()
	w.env["OPENAI_API_KEY"] = ""
	p := w.run("LEAD")

	first := w.request("KID", 1)
	equal(t, "tools", tools(first), "bash write")
	has(t, system(first), "You sing.", "Keep to the tune.")
	has(t, string(w.server.Entries()[1].Body), `"effort":"low"`)
	has(t, results(w.last("KID"))[0], sung("one"), m.home, "by the person")
	lacks(t, heard(w.last("KID")), "stays-at-home")
	once(t, heard(w.last("LEAD")), `{"line":9}`, "Merged new/file, song.")
	equal(t, "song", w.read("song"), sung("one", "nine"))
	equal(t, "what came back or ran besides", fmt.Sprint(glob(w.repo+"/node_modules"), glob(w.root+"/hooked")), "[] []")
	if len(p.events.of("text_delta", "a1")) == 0 {
		t.Error("no text streamed")
	}
	has(t, w.tutti("show", "--agent", "j1").exits(0).stdout, "running on worker w1", "sed -i", "no JSON", "singer on w1")
	has(t, w.tutti("diff").exits(0).stdout, "+NINE")
	w.tutti("undo").exits(0)
	equal(t, "song after undo", w.read("song")+w.read("new/file"), sung("one"))
	w.checkNoWorktreeLeft()
	m.checkTidy()
}

func TestARemoteAgentsConflictAndItsFailedWorkAreKeptForJobsMerge(t *testing.T) {
	w := songWorld(t)
	w.play(
		agent("LEAD", do(spawn("CLASH", "on", "w1")), w.after(asked("CLASH", 2), do(bash("sed -i s/one/uno/ song"), bash(w.markFromShell("edited")), jobs("wait"))),
			do(bash("sed -i s/uno/one/ song"), jobs("merge", "id", "j1"), away("FAILS")), do(jobs("merge", "id", "j2")), say("ok")),
		agent("CLASH", do(sing("one")), w.after(marked("edited"), say("sang"))),
		agent("FAILS", do(sing("nine")), failing(say(""), always(standin.Fault{Status: 403}))),
	)
	w.w1()
	w.run("LEAD")
	has(t, heard(w.last("LEAD")), "conflict in song", frame("j2", "failed"), "on worker w1: ")
	equal(t, "song", w.read("song"), sung("one", "nine"))
	w.checkNoWorktreeLeft()
}

func TestOnSaysWhatIsMissing(t *testing.T) {
	w := songWorld(t)
	w.configure("max_agents: 1", "jobs.no_progress: 1s")
	w.play(
		agent("NOHUB", do(away("KID")), say("ok")),
		agent("LEAD", do(spawn("KID", "on", "gpu", "timeout", 2.5), spawn("LOCAL"), spawn("KID", "on", "a b")), say("waiting")),
		agent("NOKEY", do(away("KID", "model", gpt)), say("ok")),
		agent("LOCAL", say("local work")),
	)
	w.run("NOHUB")
	has(t, results(w.last("NOHUB"))[0], "tutti serve", "tutti worker", "leave on out")

	key := w.env["OPENAI_API_KEY"]
	w.env["OPENAI_API_KEY"] = ""
	w.w1()
	w.env["OPENAI_API_KEY"] = key
	p := w.tutti("run", "LEAD").exits(0)
	has(t, heard(w.request("LEAD", 2)), `no worker with the label "gpu" is connected`, `"a b" cannot be`)
	has(t, heard(w.last("LEAD")), frame("j1", "timed_out"), `no worker with the label "gpu" took it`)
	has(t, p.stderr, `no worker with the label "gpu" is connected`)
	lacks(t, p.stderr, "retrying")
	equal(t, "first to end", w.log().of("job_ended")[0].Job, "j2")

	w.run("NOKEY")
	has(t, results(w.last("NOKEY"))[0], "on worker w1", "OPENAI_API_KEY")
	equal(t, "requests", len(w.requests("KID")), 0)
}

func TestRemoteAgentsThatWaitedForAWorkerStillKeepToMaxAgents(t *testing.T) {
	w := songWorld(t)
	kid := spawn("KID", "on", "w1")
	w.play(agent("LEAD", do(kid, kid, kid), say("ok")), agent("KID", say("report")))
	hub := w.serve()
	p := w.start("--max-agents", "1", "LEAD")
	w.await(happened("remote", "a3"))
	hub.worker("w1", "--slots", "3")
	running := 0
	for _, e := range p.exits(0).events {
		if strings.HasPrefix(e.Text, "running on") {
			running++
		} else if e.Type == "job_ended" {
			running--
		}
		atMost(t, "agents at work", running, 1)
	}
	occurs(t, 3, heard(w.last("LEAD")), `status="done"`)
}

func TestARemoteAgentGivesUpItsSlotWhenItsLastWorkerLeaves(t *testing.T) {
	w := songWorld(t)
	w.play(
		agent("LEAD", do(spawn("KID", "on", "w1"), spawn("LOCAL")), say("ok")),
		agent("KID", w.after(asked("LOCAL", 1), say("report"))), agent("LOCAL", say("local work")),
	)
	_, m := w.w1()
	p := w.start("--max-agents", "1", "LEAD")
	w.await(asked("KID", 1))
	m.signal(syscall.SIGTERM)
	w.await(m.said("a second signal", 1))
	m.signal(syscall.SIGTERM).exits(0)
	w.await(asked("LOCAL", 1))
	m.join()
	p.exits(0)
	occurs(t, 2, heard(w.last("LEAD")), `status="done"`)
}

func TestMessagesReachARemoteAgentInItsTurnAndAfterIt(t *testing.T) {
	w := songWorld(t)
	w.play(
		agent("LEAD", do(spawn("KID", "on", "w1")), w.after(asked("KID", 1), do(jobs("send", "id", "j1", "text", "Two as well."), jobs("wait"))),
			do(jobs("send", "id", "j1", "text", "Now nine."), jobs("wait")), say("ok")),
		improvised("KID", func(req *standin.Request) standin.Step {
			switch told := news(req); {
			case strings.Contains(told, "Now nine."):
				return do(sing("nine"))
			case strings.Contains(told, "Two as well."):
				return do(sing("two"))
			case strings.Contains(heard(req), "Now nine."):
				return say("second report")
			case strings.Contains(heard(req), "Two as well."):
				return say("first report")
			}
			return do(read("song")) // until it is told more
		}),
	)
	w.w1()
	p := w.run("LEAD")
	once(t, heard(w.last("LEAD")), "first report", "second report")
	once(t, heard(w.last("KID")), "Two as well.", "first report", "Now nine.")
	equal(t, "song", w.read("song"), sung("two", "nine"))
	equal(t, "jobs on the worker", len(p.events.of("remote", "a1")), 4)
}

func TestCancelStopsARemoteAgentAndKeepsItsCostAndChanges(t *testing.T) {
	w := songWorld(t)
	w.play(
		agent("LEAD", do(spawn("KID", "on", "w1")), w.after(marked("busy"), do(jobs("cancel", "id", "j1"), jobs("merge", "id", "j1"))), say("ok")),
		agent("KID", dear(do(sing("one"), bash(w.markFromShell("busy")+"; "+w.blockUntil(never))))),
	)
	_, m := w.w1()
	w.run("LEAD")
	has(t, heard(w.last("LEAD")), frame("j1", "cancelled"), "Merged song.")
	w.costs("a1", 1)
	m.checkTidy()
}

func TestARemoteAgentAsksTheOwnersPersonAndFollowsTheMode(t *testing.T) {
	w := songWorld(t)
	w.play(agent("LEAD", do(away("KID")), say("ok")),
		agent("KID", do(write("a", "a")), do(write("a", "again")), do(write("b", "b")), do(write("c", "c")), say("report")))
	hub, _ := w.w1()

	p := w.run("--mode", "ask", "--allow", "write(c)", "LEAD")
	equal(t, "refused", len(p.result.Refused), 3)
	has(t, p.result.Refused[2], "write b", "on worker w1", "nobody is there")
	has(t, results(w.last("KID"))[0], "nobody is there")
	equal(t, "written unattended", w.read("a")+w.read("b")+w.read("c"), "c")
	w.tutti("undo").exits(0)

	id := hub.begin("LEAD", "mode", "ask")
	ask := hub.asking(id, 0)
	hub.crash()
	hub.restart()
	ask = hub.asking(id, ask.Seq)
	equal(t, "rule", ask.Approval.Rule, "write(a) on w1")
	hub.answer(ask, id, "session")
	ask = hub.asking(id, ask.Seq)
	hub.answer(ask, id, "deny")
	hub.asking(id, ask.Seq)
	hub.request("POST", "/api/sessions/"+id+"/mode", map[string]string{"mode": "auto"}).is(http.StatusOK)
	hub.next(id, 0, "turn_ended")
	equal(t, "written", w.read("a")+w.read("b")+w.read("c"), "againc")
	once(t, heard(w.last("KID")), "a person said no")
	equal(t, "refusals", len(w.log().of("refused")), 1)
}

func TestARemoteAgentHasOnlyWhatBothMachinesAllow(t *testing.T) {
	w := songWorld(t)
	w.write("private", "the owner's")
	w.write("private.key", "never sent")
	w.write("forbidden", "the worker's")
	w.hooks("PreToolUse", "Bash", `! grep -q hooked || { echo not that >&2; exit 2; }`)
	outside := w.root + "/machines/w1/work/out"
	w.play(
		agent("LEAD", do(away("KID")), say("ok")),
		agent("KID", do(read("private"), read("forbidden"), bash("echo hooked"), bash("touch "+outside, "unlock", true), write(w.root+"/user/out", "x"),
			bash("git reset --hard"), bash("echo \"[$ANTHROPIC_API_KEY]\"; cat "+w.root+"/machines/w1/tutti/config.yaml"), spawn("NESTED", "on", "w1"), isolated("NESTED"), bash("git status --short")), say("report")),
		agent("NESTED", do(spawn("DEEPER"), sing("two")), say("nested report")),
	)
	_, m := w.w1("claude_code: false", "deny: ['read(forbidden)', 'bash(curl *)']", "allow: ['bash(git reset *)']")
	p := w.run("--max-depth", "2", "--deny", "read("+w.repo+"/private)", "--deny", "read(*.key)", "--allow", "unlock", "--allow", "write("+w.root+"/user/*)", "LEAD")
	got := results(w.last("KID"))
	for i, want := range []string{"denies private", "denies forbidden", "not that", "the worker's own", "the worker's own", "nobody is there", "[]", "on a worker already", "nested report"} {
		has(t, got[i], want)
	}
	lacks(t, got[6], "deny:")
	has(t, got[9], "forbidden")
	lacks(t, got[9], "private")
	equal(t, "a file that stayed", w.read("private.key"), "never sent")
	has(t, results(w.last("NESTED"))[0], "max_depth")
	equal(t, "refused", len(p.result.Refused), 6)
	equal(t, "written outside", fmt.Sprint(glob(outside), glob(w.root+"/user/out")), "[] []")
	equal(t, "song", w.read("song"), sung("two"))

	w.configure("worktree.setup: true && curl --version")
	w.run("LEAD")
	has(t, results(w.last("LEAD"))[0], "the worker's rule bash(curl *) denies worktree.setup")
	m.checkTidy()
}

func TestARemoteAgentUsesTheWorkersMCPServers(t *testing.T) {
	w := songWorld(t)
	w.configure("mcp:", w.stdioServer("db"), w.stdioServer("owners"))
	w.play(agent("LEAD", do(away("KID")), say("ok")),
		each("KID", call("mcp__db__env"), through(call("mcp__db__change", "id", 1)), call("mcp__db__wipe"), call("mcp__db__fail"),
			call("mcp__workers__look"), call("mcp__owners__look"), call("mcp", "query", "look")))
	hub, m := w.w1("mcp:", w.stdioServer("db"), w.stdioServer("workers"))
	w.tutti("mcp", "list").exits(0) // so that the owner offers the tools by name, however slowly a server starts
	for range 2 {
		p := w.run("--deny", "mcp__db__fail", "LEAD")
		got := results(w.last("KID"))
		for i, want := range []string{"MACHINE=w1", `ran change {"id":1}`, "nobody is there", "denies", "mcp__workers__look", "mcp__owners__look", "mcp__db__look"} {
			has(t, got[i], want)
		}
		has(t, got[0], "CLAUDE_PROJECT_DIR="+m.home, "DB_PASSWORD=[redacted]")
		lacks(t, got[0], "TUTTI_TOKEN", hub.token, "ANTHROPIC_API_KEY")
		lacks(t, got[4]+got[5]+got[6], "ran look")
		lacks(t, got[6], "workers", "owners")
		equal(t, "refused", len(p.result.Refused), 2)
	}
	has(t, tools(w.last("KID")), "mcp__db__look")
	equal(t, "lists of tools that the worker keeps", len(glob(m.home+"/mcp-tools/*.json")), 1)
	m.checkTidy()
}

func TestRemoteAgentsShareTheTreesBudget(t *testing.T) {
	w := songWorld(t)
	kid := spawn("KID", "on", "w1")
	w.play(agent("LEAD", do(kid, kid), say("ok")),
		agent("KID", dear(do(spawn("NESTED", "wait", true))), dear(do(read("song"))), dear(say("report"))), agent("NESTED", dear(say("nested"))))
	hub := w.serve()
	hub.worker("w1", "--slots", "2")
	p := w.start("--max-cost", "0.5", "LEAD").exits(3).spentAtMost(0.5)
	has(t, p.result.Cause, "--max-cost")
	paid := func() {
		billed := 0.0 // a reply that the budget has shortened costs less
		for _, request := range slices.Concat(w.requests("KID"), w.requests("NESTED")) {
			billed += 0.002 + float64(min(9800, request.MaxOutput))*1e-5
		}
		for _, e := range w.log() {
			if e.Agent != "lead" && e.Usage != nil {
				billed -= e.Usage.CostUSD
			}
		}
		equal(t, "millionths of a dollar not in the log", math.Abs(math.Round(billed*1e6)), 0)
	}
	paid()

	w.run("--continue", "--max-cost", "3")
	equal(t, "requests in all", len(w.requests("KID"))+len(w.requests("NESTED")), 8)
	paid()
}

func TestTheHubsDailyCapStopsARemoteAgent(t *testing.T) {
	w := songWorld(t)
	w.configure("hub.daily_cost: 0.25")
	w.play(agent("LEAD", do(away("KID")), say("ok")), agent("KID", dear(do(read("song")))))
	hub, _ := w.w1()
	has(t, hub.next(hub.begin("LEAD"), 0, "job_ended").Outcome.Cause, "daily cost cap")
	equal(t, "requests", len(w.requests("KID")), 3)
}

func TestAKilledOwnerFindsItsRemoteAgentAgain(t *testing.T) {
	w := songWorld(t)
	w.play(agent("LEAD", do(away("KID")), say("ok")),
		agent("KID", dear(do(bash("echo once >>count"))), w.after(marked("killed"), dear(do(bash(w.markFromShell("went on"))))), dear(say("report"))))
	w.w1()
	p := w.start("LEAD")
	w.await(asked("KID", 2))
	p.crash()
	w.mark("killed")
	w.await(marked("went on"))
	w.run("--continue")
	once(t, heard(w.last("LEAD")), "report")
	equal(t, "count", w.read("count"), "once\n")
	equal(t, "requests", len(w.requests("KID")), 3)
	w.costs("a1", 3)
	once(t, w.tutti("show", "--agent", "j1").exits(0).stdout, "echo once", "running on worker")
}

func TestCtrlCStopsARemoteAgentsCommandAndAResumeGoesOnFromThere(t *testing.T) {
	w := songWorld(t)
	w.play(agent("LEAD", do(away("KID")), say("ok")),
		agent("KID", dear(do(sing("one"))), dear(do(bash(w.endless()))), dear(say("report"))),
		agent("MEANWHILE", do(away("OTHER")), say("ok")), agent("OTHER", say("it had the slot")))
	m := w.serve().worker("w1", "--slots", "1")
	p := w.start("LEAD")
	w.await(marked("began"))
	p.signal(syscall.SIGINT).exits(130)
	w.await(marked("killed"))
	has(t, w.tutti("run", "MEANWHILE").exits(0).stderr, "running on worker w1")
	w.run("--resume", p.result.Session)
	has(t, results(w.last("KID"))[1], "was killed")
	once(t, heard(w.last("KID")), "KID")
	once(t, heard(w.last("LEAD")), "report", "Merged song.")
	once(t, w.tutti("show", "--agent", "j1").exits(0).stdout, "sleep 600", "running on worker")
	w.costs("a1", 3)
	m.checkTidy()
}

func TestAPausedRemoteAgentDelaysNoDrainAndKeepsItsFiles(t *testing.T) {
	w := songWorld(t)
	endless := w.endless()
	w.play(agent("LEAD", do(away("KID")), say("ok")), improvised("KID", func(req *standin.Request) standin.Step {
		if strings.Contains(heard(req), "earlier attempt") {
			return say("report")
		}
		return do(sing("one"), bash(endless))
	}))
	_, m := w.w1()
	p := w.start("LEAD")
	w.await(marked("began"))
	p.signal(syscall.SIGINT).exits(130)
	m.signal(syscall.SIGTERM).exits(0)
	m.join()
	w.run("--continue")
	once(t, heard(w.last("LEAD")), "report", "Merged song.")
}

func TestAnOwnerThatIsBackBeforeItsHubWaitsForIt(t *testing.T) {
	w := songWorld(t)
	w.play(agent("LEAD", do(away("KID")), say("ok")), agent("KID", do(sing("one")), w.after(marked("back"), say("report"))))
	hub, _ := w.w1()
	p := w.start("LEAD")
	w.await(asked("KID", 2))
	p.crash()
	hub.crash()
	p = w.start("--continue")
	w.await(func(h *history) bool {
		return slices.ContainsFunc(h.events.of("remote"), func(e *event) bool { return strings.Contains(e.Text, "the hub is away") })
	})
	hub.restart()
	w.mark("back")
	p.exits(0)
	once(t, heard(w.last("LEAD")), "report", "Merged song.")
	equal(t, "requests", len(w.requests("KID")), 2)
}

func TestAnOwnerSaysWhenItsOnlyWorkerIsOutOfReach(t *testing.T) {
	w := songWorld(t)
	w.configure(shortLease)
	w.play(agent("LEAD", do(away("KID")), say("ok")), agent("KID", w.after(warned("worker w1 is back"), say("report"))))
	_, m := w.w1()
	p := w.tutti("run", "LEAD")
	w.await(asked("KID", 1))
	m.freeze()
	w.await(warned("worker w1 is out of reach"))
	m.thaw()
	once(t, p.exits(0).stderr, "out of reach", "is back")
	equal(t, "requests", len(w.requests("KID")), 1)
}

func TestAWorkerGivesUpOnAnOwnerThatHasGone(t *testing.T) {
	w := songWorld(t)
	w.configure("jobs.no_progress: 2s")
	w.play(agent("LEAD", do(away("KID")), say("ok")),
		improvised("KID", func(req *standin.Request) standin.Step {
			if strings.Contains(heard(req), "cut off") {
				return say("report")
			}
			return do(sing("one"), bash(w.markFromShell("busy")+"; sleep 600"))
		}))
	hub, _ := w.w1()
	p := w.start("LEAD")
	w.await(marked("busy"))
	p.crash()
	hub.awaitWorker("w1", func(info tutti.WorkerInfo) bool { return info.Busy == 0 })
	w.configure()
	w.run("--continue")
	once(t, heard(w.last("LEAD")), "report", "Merged song.")
}

func TestTheTerminalShowsARemoteAgentAndAnswersIt(t *testing.T) {
	w := songWorld(t)
	w.play(agent("LEAD", do(away("KID")), say("All sung.")), agent("KID", do(write("a", "a")), say("report")))
	w.w1()
	term := w.uiAt(100, 30, "--mode", "ask").sends("LEAD")
	term.reads("on worker w1, mode ask", "general on w1").press("tab").types("1").see("All sung.").shows(whenIdle).leaves()
	equal(t, "written", w.read("a"), "a")
}
