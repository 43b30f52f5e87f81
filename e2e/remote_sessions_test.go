//go:build unix

package e2e

import (
	"net/http"
	"net/url"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/rig/screen"
)

// offering is a machine called far, not yet started, that offers its repository, shop.
func (s *served) offering(flags ...string) (m *machine, shop string) {
	m = s.machine("far", flags...)
	shop = m.dir + "/shop"
	s.w.write(shop+"/stock.txt", "ten pears\n")
	s.w.git("-C", shop, "init", "-q", "--template=")
	m.flags = append(m.flags, "--dir", "shop")
	return m, shop
}

// at runs tutti on the machine itself.
func (m *machine) at(dir string, args ...string) *process {
	cmd := m.hub.w.command(binaryPath, args...)
	cmd.Dir, cmd.Env = dir, append(cmd.Env, "TUTTI_HOME="+m.home)
	return m.hub.w.launch(cmd)
}

// showsSoon polls a page of the hub, whose lists of workers lag by a moment.
func (s *served) showsSoon(path string, parts ...string) string {
	s.t.Helper()
	for end := time.Now().Add(patience); ; time.Sleep(50 * time.Millisecond) {
		page, missing := s.request("GET", path, nil).body, false
		for _, part := range parts {
			missing = missing || !strings.Contains(page, part)
		}
		if !missing || time.Now().After(end) {
			has(s.t, page, parts...)
			return page
		}
	}
}

func inSequence(t *testing.T, run *process) {
	t.Helper()
	for i, e := range run.events.stored() {
		equal(t, "an event's number", e.Seq, int64(i+1))
	}
	run.only(chat.TurnEnded)
}

func TestASessionOnAWorkerStaysOnItsMachine(t *testing.T) {
	w := newWorld(t)
	w.play(agent("LEAD", do(write("made.txt", "there")), say("Finished."), say("Again."), say("And again.")))
	hub := w.serve()
	far, shop := hub.offering("--dir", "depot")
	w.write(far.dir+"/depot/inner/.keep", "")
	w.write("mine.yaml", "steps:\n  - id: one\n    run: ls\n")
	far.join()
	hub.worker("bare")

	id := w.run("--on", "far:shop", "LEAD").result.Session
	equal(t, "the file there", w.read(shop+"/made.txt"), "there")
	equal(t, "the file here", w.read("made.txt"), "")
	equal(t, "sessions in the hub's home", len(w.sessions("--all")), 0)
	equal(t, "the session continued", w.run("--hub", hub.url, "--on", "FAR:"+shop, "--continue", "more").result.Session, id)
	equal(t, "the answer", w.run("--on", "far", "--resume", id[:6], "more").result.Text, "And again.")
	has(t, w.tutti("flow", "run", "mine.yaml", "--on", "far:shop").exits(0).stdout, "stock.txt")
	has(t, w.tutti("sessions", "--on", "far").exits(0).stdout, id, shop)
	lacks(t, w.tutti("sessions", "--on", "far:depot/inner").exits(0).stdout, id)
	has(t, w.tutti("run", "--on", "far:shop", "--max-steps", "1", "LEAD").exits(3).stderr, "--on far")
	hub.showsSoon("/", "/on/far/ui/sessions?p="+id)

	w.tutti("run", "--on", "far", "LEAD").complains(2, "offers", shop, "--on far:")
	w.tutti("run", "--on", "near", "LEAD").complains(2, `no worker called "near"`, "far")
	w.tutti("run", "--on", "bare", "LEAD").complains(2, "offers no directory", "--dir")
	w.tutti("run", "--on", "", "LEAD").complains(2, "--on needs")
	w.tutti("worker", "--hub", "local", "--dir", "nowhere").complains(2, "cannot offer nowhere")
	hub.request("GET", "/on/near/api/sessions", nil).is(404, "no worker called near")
	hub.request("GET", "/on/bare/api/sessions", nil).is(404, "offers no directory")
	far.signal(syscall.SIGTERM).exits(0)
	hub.awaitWorker("far", func(info tutti.WorkerInfo) bool { return !info.Connected })
	w.tutti("run", "--on", "far:shop", "LEAD").complains(1, "worker far is away")
	hub.request("GET", "/on/far/", nil, "Accept", "text/html").is(503, "far is away", "/on/far/ui/sessions?p="+id)
}

func TestAWorkerServesOnlyWhatItOffers(t *testing.T) {
	w := newWorld(t)
	w.play(agent("LEAD", do(read("stock.txt")), do(write("a.txt", "a")), say("Finished.")), agent("PRIVATE", say("PRIVATE words")))
	hub := w.serve()
	far, shop := hub.offering("--mode", "ask", "--max-steps", "5", "--deny", "read(stock.txt)")
	vault := shop + "-vault" // which begins like it
	w.write(vault+"/own.yaml", "steps:\n  - id: PRIVATE\n    run: echo PRIVATE\n")
	must(t, os.Symlink(vault, shop+"/link"))
	hidden := far.at(vault, "run", "--json", "PRIVATE").exits(0).result.Session
	far.at(vault, "flow", "run", "own.yaml", "--mode", "full").exits(0)
	far.join()
	there := func(method, path string, body any, headers ...string) httpReply {
		t.Helper()
		reply := hub.request(method, "/on/far"+path, body, headers...)
		lacks(t, reply.body, "PRIVATE")
		return reply
	}

	for _, dir := range []string{vault, shop + "/link", shop + "/../shop-vault", far.dir, "/no/such"} {
		there("POST", "/api/sessions", map[string]string{"dir": dir}).is(400, "does not offer")
		there("GET", "/api/files?dir="+url.QueryEscape(dir), nil).is(400, "does not offer")
	}
	for _, path := range []string{"/api/sessions/" + hidden, "/api/sessions/" + hidden + "/log", "/ui/sessions?p=" + hidden, "/ui/part/export?p=" + hidden,
		"/api/notes", "/api/skills", "/api/schedules", "/api/history", "/api/trust", "/api/workers", "/api/recall?query=words",
		"/ui/memory", "/ui/costs", "/ui/devices", "/listing", "/static/app.js", "/ui/%2e%2e/%2e%2e/%2e%2e/api/sessions"} {
		there("GET", path, nil).is(404)
	}
	for _, path := range []string{"/api/sessions?everywhere=true", "/api/search?everywhere=true&query=words", "/api/runs?everywhere=true", "/ui/part/search?q=words", "/ui/board"} {
		lacks(t, there("GET", path, nil).is(200).body, hidden, "own")
	}
	there("POST", "/api/sessions", map[string]string{"resume": hidden}).is(404)
	there("GET", "/api/flow?name="+vault+"/own.yaml", nil).is(400, "no flow file")
	there("POST", "/api/sessions", `{"input": {"flow": "`+vault+`/own.yaml"}}`).is(400, "no flow file")

	w.tutti("run", "--on", "far", "--mode", "auto", "LEAD").complains(2, "no more than mode ask")
	w.tutti("run", "--on", "far", "--allow", "write", "LEAD").complains(2, "no allow rule")
	lacks(t, there("GET", "/", nil).is(200, `<option value="ask"`).body, `<option value="auto"`)
	var started struct {
		Session  string
		Overview tutti.Overview
	}
	there("POST", "/api/sessions", `{"default_mode": "full", "max_steps": 50, "input": {"text": "LEAD"}}`).is(200, "its own --max-steps 5").into(&started)
	equal(t, "the mode", started.Overview.Bounds.Mode, "ask")
	session := "/api/sessions/" + started.Session
	there("POST", session+"/mode", `{"mode": "FULL"}`).is(400, "no more than mode ask")
	hub.showsSoon("/", "Waiting for you", "far · write a.txt")
	equal(t, "verdicts", verdicts(results(w.last("LEAD"))), "-")
	var asks struct{ Items []tutti.Event }
	there("GET", session+"/asks", nil).into(&asks)
	answer := func(how string) map[string]string {
		return map[string]string{"agent": "lead", "call": asks.Items[0].Call, "answer": how}
	}
	there("POST", session+"/answer", answer("always")).is(400, "no lasting approval")

	reader := []string{"Authorization", "Bearer " + strings.TrimSpace(w.tutti("serve", "token", "--read-only", "guest").exits(0).stdout), "Tutti-Writes", "yes"}
	there("GET", session+"/overview", nil, reader...).is(200)
	there("POST", session+"/answer", answer("once"), reader...).is(403)
	there("DELETE", session, nil, reader...).is(403)
	there("GET", "/ui/sessions?p="+started.Session+"/terminal", nil, reader...).is(404)
	hub.request("POST", "/hub/join-tokens", "{}", reader...).is(403)
	there("POST", session+"/answer", answer("once")).is(200)
	there("GET", session+"/result", nil).is(200, "Finished.")

	far.signal(syscall.SIGTERM).exits(0)
	far.flags = []string{"--dir", "shop", "--mode", "read"}
	far.join()
	there("POST", "/ui/terminals/"+started.Session, `{"start": true}`).is(400, "allows no terminal")
	there("POST", session+"/undo", nil).is(400, "allows no undo")
	there("POST", session+"/run", `{"text": "more"}`).is(200)
	there("GET", session+"/overview", nil).is(200, `"mode":"read"`)
}

func TestASessionOnAWorkerOutlastsTheHubTheLinkAndTheWorker(t *testing.T) {
	w := newWorld(t)
	w.configure(shortLease)
	w.play(agent("LEAD",
		w.after(marked("hub gone"), do(bash("echo one >>tally"))), w.after(marked("link cut"), do(bash("echo two >>tally"))),
		w.after(marked("worker back"), do(bash("echo three >>tally"))), say("Finished.")))
	hub := w.serve()
	far, shop := hub.offering()
	cable := hub.cable()
	far.url = cable.url
	far.join()
	run := w.start("--on", "far", "LEAD")
	w.await(asked("LEAD", 1))
	hub.crash()
	w.mark("hub gone")
	w.await(allOf(asked("LEAD", 2), warned("lost the hub")))
	hub.restart()
	w.await(happened(chat.CallEnded))

	cable.cut()
	w.mark("link cut")
	w.await(asked("LEAD", 3))
	began := time.Now()
	hub.request("GET", "/", nil).is(200)
	atMost(t, "seconds for the hub's own page", int(time.Since(began).Seconds()), 1)
	hub.awaitWorker("far", func(info tutti.WorkerInfo) bool { return !info.Connected })
	w.await(warned("lost worker far"))
	cable.heal()
	w.await(func(h *history) bool { return len(h.events.of(chat.CallEnded)) == 2 })

	far.crash()
	w.await(far.start().said("resumed 1 session", 1))
	w.mark("worker back")
	equal(t, "the answer", run.exits(0).result.Text, "Finished.")
	inSequence(t, run)
	equal(t, "what ran", w.read(shop+"/tally"), "one\ntwo\nthree\n")
	has(t, run.stderr, "the hub is back", "worker far is back")
}

func TestUIOnAWorkerTakesAMessageOnceAcrossASilence(t *testing.T) {
	w := newWorld(t)
	w.play(agent("LEAD", w.after(marked("left"), say("Finished.")), say("Heard.")))
	hub := w.serve()
	far, _ := hub.offering()
	far.join()
	term := w.ui("--on", "far").see("on worker far").sends("LEAD").shows(whenWorking)
	w.await(asked("LEAD", 1))
	term.leaves().see("goes on in worker far", "--on far")
	w.mark("left")
	term = w.ui("--on", "far", "--continue").see("Finished.").shows(whenIdle)

	far.freeze() // so the message arrives, and no answer to it does
	term.sends("and now?").shows("silent")
	far.thaw()
	term.see("Heard.")
	for try := 0; try < 30; try++ { // the draft is still there, and goes once the silence is known to be over
		if _, err := term.press("enter").waitAtMost(time.Second, func(s screen.Screen) bool { return strings.Contains(s.Text(), whenIdle) }); err == nil {
			break
		}
	}
	term.shows(whenIdle)
	hub.crash()
	term.see("lost the hub")
	hub.restart()
	term.see("is back").turn("and then?", "and then?").shows(whenIdle).leaves()
	w.await(asked("LEAD", 3))
	once(t, heard(w.last("LEAD")), "and now?", "and then?")
}

func TestAWorkerSharesTheHubsHomeAndDrainsItsSessions(t *testing.T) {
	w := newWorld(t)
	w.configure("hub: {drain: 20s}")
	w.play(agent("THERE", do(bash(w.markFromShell("running")+"; "+w.blockUntil(marked("draining"))+"; echo ran >>tally")), say("Finished there.")),
		agent("CUT", w.after(marked("back"), say("Finished later."))), agent("HERE", say("Finished here.")))
	hub := w.serve()
	far := hub.machine("far", "--dir", w.repo)
	far.home, far.url = w.home, "local"
	far.join()
	begin := func(prefix, prompt string) (path, id string) {
		var started struct{ Session string }
		hub.request("POST", prefix+"/api/sessions", `{"input": {"text": "`+prompt+`", "key": "first"}}`).is(200).into(&started)
		return prefix + "/api/sessions/" + started.Session, started.Session
	}
	cut, cutID := begin("/on/far", "CUT")
	here, hereID := begin("", "HERE")
	hub.request("GET", here+"/result", nil).is(200, "Finished here.")
	w.await(asked("CUT", 1))
	page := hub.showsSoon("/", `href="/on/far/ui/sessions?p=`+cutID, `href="/ui/sessions?p=`+hereID)
	once(t, page, "p="+cutID, "p="+hereID)

	far.crash()
	hub.stop()
	hub.restart() // which must leave the worker's work alone
	hub.request("GET", "/api/open", nil).is(200, `"items":[]`)
	w.await(far.join().said("resumed 1 session", 1))
	_, again := begin("/on/far", "CUT")
	equal(t, "the session of a first message that is sent again", again, cutID)
	w.mark("back")
	hub.request("GET", cut+"/result", nil).is(200, "Finished later.")

	there, _ := begin("/on/far", "THERE")
	w.await(marked("running"))
	far.signal(syscall.SIGTERM)
	for end := time.Now().Add(patience); hub.request("POST", "/on/far/api/sessions/"+cutID+"/send", `{"text": "more"}`).status == http.StatusOK && time.Now().Before(end); {
		time.Sleep(20 * time.Millisecond)
	}
	hub.request("POST", there+"/send", `{"text": "more"}`).is(503, "worker far is stopping")
	w.mark("draining")
	far.exits(0)
	equal(t, "what ran", w.read("tally"), "ran\n")
	hub.request("GET", strings.TrimPrefix(there, "/on/far")+"/result", nil).is(200, "Finished there.")
}

func TestUIOnAWorkerKeepsToItsRights(t *testing.T) {
	w := lockedWorld(t)
	run := bash("echo x >>runs")
	w.play(agent("LEAD", do(run), do(run), say("Finished.")))
	hub := w.serve()
	far, shop := hub.offering("--mode", "ask")
	far.join()
	term := w.uiAt(200, 24, "--on", "far").sends("LEAD").reads("always here").types("3").see("holds for the session", "Finished.").shows(whenIdle)
	w.holds(shop+"/runs", "x\nx\n")
	out := w.elsewhere() + "/runs"
	term.sends("!!cat stock.txt | tee " + out).shows("Run your command?").types("1").see("\n  ten pears\n")
	w.holds(out, "ten pears\n")
	term.sends("/memory").see("worker far shares only its sessions")
	term.press("shift+tab").shows("read: changes nothing").press("shift+tab").shows("· ask ·").leaves()
	w.ui("--on", "far", "LEAD").shows("needs approval")
}

func TestATeamOfAWorkerRunsThere(t *testing.T) {
	w := newWorld(t)
	w.play(agent(ada, do(write("plan.txt", "there")), closing("done", "Planned.")))
	far, shop := w.serve().offering()
	w.write(far.home+"/teams/crew.yaml", "members: {ada: general, bo: general}\n")
	far.join()
	has(t, w.crew("--on", "far").exits(0).result.Text, "Planned.")
	w.holds(shop+"/plan.txt", "there", "plan.txt", "")
	has(t, w.tutti("team", "run", "crow", "THE TASK", "--on", "far").exits(2).stderr, `"crow"; did you mean "crew"`)
}
