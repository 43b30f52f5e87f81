//go:build unix

package e2e

import (
	"bytes"
	"image"
	"image/png"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/chat"
)

func TestRunOnAHubPrintsAndExitsAsItDoesHere(t *testing.T) {
	w := newWorld(t)
	w.play(agent("LEAD", do(read("notes.txt")), do(write("a.txt", "a")), say("Finished.")))
	w.write(".tutti/flows/bad.yaml", "steps:\n  - id: one\n    run: exit 1\n")
	hub := w.serve()
	outline := func(p *process) (all string) {
		for _, e := range p.wait().events {
			if e.Type != chat.LessonOwed {
				all += string(e.Type) + " "
			}
		}
		return all + string(p.result.Status) + p.result.Text + strings.Join(p.result.Refused, ",")
	}
	for args, status := range map[string]int{
		"run --mode ask --deny read(notes.txt) LEAD": 0, "run --max-steps 1 LEAD": 3, "run --max-agents 0 LEAD": 2, "flow run bad --mode full": 1,
	} {
		words := append(strings.Fields(args), "--json")
		here := w.tutti(words...).exits(status)
		there := w.tutti(append(words, "--hub", hub.url)...).exits(status)
		equal(t, args, outline(there), outline(here))
		equal(t, args+": usage", there.result.Usage.Output, here.result.Usage.Output)
	}
	stopped := w.tutti("run", "--hub", "local", "--max-steps", "1", "LEAD").exits(3)
	has(t, stopped.stderr, "max_steps", "--hub local")
	equal(t, "the answer", stopped.stdout, "")
	equal(t, "the answer", w.tutti("run", "--hub", "local", "--continue").exits(0).stdout, "Finished.\n")
	hub.stop()
}

func TestRunOnAHubOutlastsItsCrashAndIsInterruptedByASignal(t *testing.T) {
	w := newWorld(t)
	w.play(agent("LEAD", w.after(marked("back"), do(read("notes.txt"))), say("Finished.")), agent("SLOW", w.after(never, say("never"))))
	hub := w.serve()
	run := w.start("--hub", hub.url, "LEAD")
	w.await(asked("LEAD", 1))
	hub.crash()
	hub.restart()
	w.mark("back")
	equal(t, "the answer", run.exits(0).result.Text, "Finished.")
	for i, e := range run.events.stored() {
		equal(t, "an event's number", e.Seq, int64(i+1))
	}
	run.only(chat.TurnEnded)

	run = w.start("--hub", hub.url, "SLOW")
	w.await(asked("SLOW", 1))
	equal(t, "the status", run.signal(os.Interrupt).exits(130).result.Status, tutti.Interrupted)
	w.start("--hub", hub.url, "--timeout", "50ms", "SLOW").exits(3)
	hub.stop()
}

func TestWarningsOnAHubReachThePersonOnce(t *testing.T) {
	w := newWorld(t)
	w.hooks("UserPromptSubmit", "", `echo '{"systemMessage":"at first"}'`, "Stop", "", `echo '{"systemMessage":"at last"}'`)
	w.configure("mcp: {broken: {command: /no/such/server}}")
	w.play(agent("LEAD", say("Finished.")))
	hub := w.serve()
	here, there := w.run("LEAD"), w.run("--hub", "local", "LEAD")
	once(t, there.stderr, "at first", "at last", "server broken")
	equal(t, "lines of warnings", strings.Count(there.stderr, "\n"), strings.Count(here.stderr, "\n"))
	lacks(t, there.stdout, `"warning"`)
	term := w.ui("--hub", "local").turn("LEAD", "Finished.").see("at last").leaves()
	once(t, term.text(), "at first", "at last", "server broken")
	hub.stop()
}

func TestAPersonsFilesGoToAHubThatWorksElsewhere(t *testing.T) {
	w := newWorld(t)
	elsewhere := t.TempDir()
	on := func(args ...string) []string { return append(args, "--hub", "local", "--hub-dir", elsewhere) }
	var picture bytes.Buffer
	must(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 2, 2))))
	w.write("shot.png", picture.String())
	w.write("schema.json", `{"type":"object","required":["n"]}`)
	w.write("mine.yaml", "steps:\n  - id: one\n    run: echo mine; ls\n")
	w.write(elsewhere+"/mine.yaml", "steps:\n  - id: one\n    run: echo theirs\n")
	w.write(elsewhere+"/there.txt", "")
	w.play(agent("LEAD", say(`{"n":1}`)))
	hub := w.serve()
	equal(t, "the value", string(w.run(on("--image", "shot.png", "--schema", "schema.json", "LEAD")...).result.Value), `{"n":1}`)
	has(t, sent(w.last("LEAD")), "image/png")
	has(t, w.tutti(on("flow", "run", "mine.yaml")...).exits(0).stdout, "mine\n", "there.txt")
	w.tutti("run", "--hub", "local", "--hub-dir", elsewhere+"/none", "LEAD").complains(2, "no such file", "--hub-dir")
	w.tutti("run", "--hub-dir", elsewhere, "LEAD").complains(2, "--hub-dir", "name that with --hub")
	has(t, w.tutti(on("flow", "run", "none.yaml")...).exits(2).stderr, w.repo+"/none.yaml")
	w.ui(on()...).turn("LEAD @shot.png ", `{"n":1}`).shows(whenIdle).sends("/flow mine.yaml").see("there.txt").leaves()
	has(t, sent(w.last("LEAD")), "image/png")
	hub.stop()
}

func TestTheHomesTokenGoesOnlyToItsOwnHub(t *testing.T) {
	w := newWorld(t)
	hub := w.serve()
	var got atomic.Value
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		got.Store(r.Header.Get("Authorization"))
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer other.Close()
	w.tutti("run", "--hub", other.URL, "LEAD").complains(2, "TUTTI_TOKEN")
	equal(t, "what the other server got", got.Load(), nil)
	hub.stop()
	w.tutti("run", "--hub", "local", "LEAD").complains(2, "tutti serve")
	for _, token := range []string{hub.token, strings.TrimSpace(w.tutti("serve", "token", "ci").exits(0).stdout)} {
		w.env["TUTTI_TOKEN"] = token
		w.tutti("run", "--hub", hub.url, "LEAD").complains(2, "no hub is running")
	}
	w.env["TUTTI_TOKEN"] = "given"
	w.tutti("run", "--hub", other.URL, "LEAD").complains(2, "does not take this token")
	equal(t, "what the other server got", got.Load(), any("Bearer given"))
}

func TestUIOnAHubLeavesWorkRunningAndSharesApprovals(t *testing.T) {
	w := newWorld(t)
	w.play(agent("LEAD", do(write("a.txt", "a")), say("Finished."), say("Heard."), say("Back.")))
	hub := w.serve()
	term := w.ui("--hub", "local", "--mode", "ask").see("on the hub at")
	hub.crash() // before the session is stored
	term.see("lost the hub")
	hub.restart()
	term.see("the hub is back").sends("LEAD").shows("needs approval").leaves().see("the work goes on in the hub")

	id := w.sessions()[0].ID
	w.tutti("run", "--resume", id).complains(2, "--hub local")
	term = w.ui("--resume", id).shows("needs approval")
	var asks struct{ Items []tutti.Event }
	hub.request("GET", "/api/sessions/"+id+"/asks", nil).is(200).into(&asks)
	hub.request("POST", "/api/sessions/"+id+"/answer", map[string]string{"agent": "lead", "call": asks.Items[0].Call, "answer": "once"}).is(200)
	term.see("Finished.").gone("needs approval").shows(whenIdle)
	hub.request("POST", "/api/sessions/"+id+"/send", map[string]string{"text": "the build broke", "source": "the webhook ci"}).is(200)
	term.see("the webhook ci", "the build broke", "Heard.").shows(whenIdle).sends("/diff").see("changed 1 file")
	hub.stop()
	hub.restart()
	term.turn("and now?", "Back.").leaves()
	once(t, term.text(), "write a.txt", "Finished.", "Heard.", "and now?", "Back.")
	t.Log(term.text())
	hub.stop()
}

func TestDetachStartsAHubThatFinishesTheTurn(t *testing.T) {
	w := newWorld(t)
	w.configure("hub: {addr: '127.0.0.1:0'}")
	w.play(agent("LEAD", w.after(marked("gone"), do(read("notes.txt"))), say("Finished.")))
	term := w.ui("--deny", "read(notes.txt)", "LEAD")
	w.await(asked("LEAD", 1))
	term.sends("/detach").shows("would be cut off", "broken off")
	term.press("down", "enter").restored().exits(0)
	defer func() {
		for _, pid := range w.processes() { // the hub, which this world's UI started
			_ = syscall.Kill(pid, syscall.SIGTERM)
		}
	}()
	term.see("started a hub", "handed to the hub")
	w.mark("gone")
	equal(t, "the answer", w.run("--hub", "local", "--continue").result.Text, "Finished.")
	equal(t, "verdicts", verdicts(results(w.last("LEAD"))), "-")
	equal(t, "logs in the home", len(glob(w.env["TUTTI_HOME"]+"/hub.log")), 1)
}

func TestRPCRunsATurnFromOneLine(t *testing.T) {
	w := newWorld(t)
	w.play(agent("LEAD", do(read("notes.txt")), say("Finished.")))
	cmd := w.command(binaryPath, "rpc", "--deny", "read(notes.txt)")
	cmd.Stdin = strings.NewReader(`{"id":1,"op":"sessions.start","params":{"input":{"text":"LEAD"},"wait":true}}`)
	has(t, w.launch(cmd).exits(0).stdout, `{"id":1,"result":`, `"status":"done","text":"Finished."`, `"refused":[`)
}
