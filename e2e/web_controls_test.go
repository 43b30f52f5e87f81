//go:build unix

package e2e

import (
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/tutti/tutti/rig/standin"
)

// menu clicks an item of the session's menu.
func (b *browser) menu(item string) {
	b.t.Helper()
	b.click(".menu summary")
	b.agrees(".menu " + item)
}

func TestWebCommandsModelAndCompaction(t *testing.T) {
	w := newWorld(t)
	w.write(".tutti/commands/port.md", "---\ndescription: Ports a <b>component</b>\n---\nLEAD, port $0 to $1.\n")
	w.play(improvised("LEAD", func(req *standin.Request) standin.Step {
		if strings.Contains(heard(req), "why tabs?") {
			return say("Out of habit.")
		}
		return say("Noted by " + req.Model)
	}), side(summary, say("the summary")))
	w.hooks("Stop", "", `echo '{"systemMessage":"mind the gap"}'`)
	b := w.browse(w.serve().link)
	b.types("textarea", "/po")
	b.sees(".commands", "/port", "Ports a <b>component</b>")
	b.do(chromedp.KeyEvent(kb.Tab))
	b.types("textarea", `"search bar" Vue`+"\r")
	b.sees(".said", "LEAD, port search bar to Vue.")
	b.sees(".reply", "Noted")
	b.sees(".warnings", "1 warning", "mind the gap")

	b.types(composer, "/nosuch thing\r")
	b.sees("#toast", "no command /nosuch")
	b.eval(`document.querySelector(%s).value = ""`, composer)
	b.choose("[data-name=model]", gpt)
	b.counts("[data-name=model] [value='"+gpt+"'][selected]", 1)
	b.types(composer, "/usr/bin/env is missing\r")
	b.sees(".reply", "Noted by gpt")
	b.counts(".doing", 0)
	b.types(composer, "/")
	b.sees(".commands", "/btw", "/compact", "/port")
	b.types(composer, "btw why tabs?\r")
	b.sees(".reply", "On the side: why tabs?", "Out of habit.")
	b.types(composer, "/compact keep the dates\r")
	b.sees("#log-0", "Compacted")
	has(t, heard(w.last(summary)), "keep the dates")
	lacks(t, b.text(".said"), "/nosuch", "/btw", "/compact")
}

func TestWebUndoRewindForkExportAndDelete(t *testing.T) {
	w := newWorld(t)
	w.play(agent("LEAD", do(read("notes.txt")), say("answer one"), do(edit("notes.txt", "the", "edited")), say("answer two")))
	hub := w.serve()
	b := w.browse(hub.link)
	id := b.begin("LEAD")
	b.sees("#log-0", "answer one")
	b.counts(".doing", 0)
	b.types(composer, "now edit them\r")
	b.sees("#log-0", "answer two")
	b.counts(".doing", 0)
	b.click("#tab-0-changes")
	b.sees(".added", "edited")
	b.agrees("[data-post$=undo]")
	b.sees("#toast", "Taken back: notes.txt")
	equal(t, "the file", w.read("notes.txt"), "the notes\n")
	b.click("[data-post$=redo]")
	b.sees("#toast", "Put back: notes.txt")

	b.menu("[href$=rewind]")
	b.counts(".prompt", 2)
	b.click(".prompt summary")
	b.click(".prompt button")
	b.sees(composer, "now edit them")
	b.sees("#toast", "Taken back: notes.txt")
	b.sees("#log-0", "answer one")
	lacks(t, b.text("#log-0"), "answer two")
	equal(t, "the file", w.read("notes.txt"), "the notes\n")
	hub.request("GET", b.eval(`document.querySelector("[download]").getAttribute("href")`), nil).is(200, "answer one")

	b.menu("[data-post$=fork]")
	b.counts("#lists .session", 2)
	b.counts("#session-"+id+":not(.current)", 1)
	b.sees("#log-0", "answer one")
	b.menu("[data-method=DELETE]")
	b.sees("h1", "What should we work on?")
	b.counts("#lists .session", 1)
	b.counts("#session-"+id, 1)
}

func TestWebPausesAFlowAndStartsATeam(t *testing.T) {
	w := crewWorld(t)
	w.steps("id: one, prompt: FIRST", "id: two, needs: [one], prompt: SECOND")
	w.play(agent("FIRST", w.after(marked("paused"), say("Did one."))), agent("SECOND", say("Did two.")),
		agent(ada, say("@bo, write it."), closing("done", "It works.")), agent(bo, say("Written.")))
	b := w.browse(w.serve().link)
	b.open("/ui/flows")
	b.click("#flow-it summary")
	b.click("#flow-it button")
	b.click("#tab-0-flow")
	w.await(asked("FIRST", 1))
	b.click("[data-post$=pause-flows]")
	b.sees("#toast", "Pausing")
	w.mark("paused")
	b.sees(".panel h2", "paused")
	b.counts(".graph .done", 1)
	b.click("[data-post$=resume-flow]")
	b.counts(".graph .done", 2)

	b.open("/ui/flows")
	b.types("[name='input.text']", "paint it\r")
	b.sees("#log-0", "paint it", "@bo", "Written.", "It works.")
	b.open("/ui/schedules")
	b.types("[name=prompt]", "paint it again")
	b.types("[name=team]", "crew")
	b.types("[name=at]", "900h\r")
	b.sees("#schedules", "crew", "next")
	b.agrees("#schedules .danger")
	b.sees("#schedules", "Nothing is scheduled")
}

func TestWebRevokingADeviceOrDeletingASessionEndsItsTerminal(t *testing.T) {
	w := newWorld(t)
	w.env["SHELL"] = "sh"
	w.play(agent("LEAD", say("hello")))
	id := w.run("LEAD").result.Session
	hub := w.serve()
	b := w.browse(hub.link)
	running := func() bool {
		return strings.Contains(hub.request("GET", "/ui/sessions?p="+id+"/terminal", nil).body, "data-running")
	}
	b.open("/ui/sessions?p=" + id + "/terminal")
	b.click(".terminal .primary")
	b.counts("[data-running]", 1)
	equal(t, "a terminal", running(), true)
	b.open("/ui/devices")
	b.agrees("#devices .danger")
	b.counts("#sidebar", 0)
	b.until("the terminal's end", func() bool { return !running() })

	before := len(w.processes())
	hub.request("POST", "/ui/terminals/"+id, map[string]bool{"start": true}).is(204)
	equal(t, "processes", len(w.processes()), before+1)
	hub.request("DELETE", "/api/sessions/"+id, nil)
	b.until("the shell's end", func() bool { return len(w.processes()) == before })
}

func TestAHubUnderNohupStillHangsUpItsTerminals(t *testing.T) {
	w := newWorld(t)
	w.env["SHELL"] = "sh"
	w.play(agent("LEAD", say("hello")))
	id := w.run("LEAD").result.Session
	hub := &served{w: w, under: []string{"nohup"}}
	hub.start("127.0.0.1:0")
	hub.request("POST", "/ui/terminals/"+id, map[string]bool{"start": true}).is(204)
	hub.request("POST", "/ui/terminals/"+id, map[string]string{"text": w.endless() + "\r"}).is(204)
	w.await(marked("began"))
	hub.signal(syscall.SIGHUP) // which the hub itself goes on ignoring
	hub.request("POST", "/ui/terminals/"+id, map[string]bool{"close": true}).is(204)
	w.await(marked("killed"))
	w.run("--hub", "local", "LEAD")
}
