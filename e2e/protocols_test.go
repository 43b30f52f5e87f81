//go:build unix

package e2e

import (
	"bytes"
	"encoding/base64"
	"image"
	"image/png"
	"path"
	"testing"

	"github.com/tutti/tutti/rig/standin"
)

func TestEachProtocolRunsAToolLoop(t *testing.T) {
	for protocol, model := range models {
		t.Run(protocol, func(t *testing.T) {
			w := newWorld(t)
			steps := []standin.Step{
				do(call("glob", "pattern", "*.txt"), call("grep", "pattern", "no.es"), read("notes.txt")),
				do(edit("notes.txt", "the", "ünï"), write("sub/new.txt", "more\n"), bash("cat notes.txt sub/new.txt"), bash("true")),
				do(call("todo", "items", []map[string]string{{"text": "Check", "status": "done"}}), spawn("KID", "wait", true)),
				say("finished"),
			}
			for i := range steps {
				steps[i].Thinking, steps[i].Chunks = "Let me think.", 5
			}
			w.play(agent("LEAD", steps...), agent("KID", say("the report")))
			equal(t, "output", w.tutti("run", "--model", model, "LEAD").exits(0).stdout, "finished\n")
			got := results(w.last("LEAD"))
			for i, want := range map[int]string{0: "notes.txt", 1: "the notes", 2: "the notes", 5: "ünï notes\nmore", 8: "the report"} {
				has(t, got[i], want)
			}
			w.checkExtends("LEAD")
			for _, e := range w.server.Entries() {
				equal(t, "endpoint", path.Base(e.Path), protocol)
			}
			equal(t, "streamed", w.last("LEAD").Stream, true)
			has(t, sent(w.last("LEAD")), "Let me think.")
			atMost(t, "bytes of prompt and tools", w.last("LEAD").PromptBytes(), 8<<10)
		})
	}
}

// picture writes a PNG and returns it as it is sent.
func (w *world) picture(name string, width int) string {
	var data bytes.Buffer
	must(w.t, png.Encode(&data, image.NewGray(image.Rect(0, 0, width, 10))))
	w.write(name, data.String())
	return base64.StdEncoding.EncodeToString(data.Bytes())
}

func TestImagesReachTheModelFromTheFlagAndFromRead(t *testing.T) {
	for protocol, model := range models {
		t.Run(protocol, func(t *testing.T) {
			w := newWorld(t)
			attached, misnamed := w.picture("attached.png", 10), w.picture("misnamed.jpeg", 20)
			w.picture("too-wide.png", 9000)
			w.play(agent("LEAD", do(read("misnamed.jpeg"), read("too-wide.png"), read("notes.txt")), say("ok")))
			w.run("--model", model, "--image", "attached.png", "LEAD")
			w.run("--continue", "look again")
			once(t, sent(w.last("LEAD")), attached, misnamed)
			w.checkExtends("LEAD")
		})
	}
}

func TestProjectInstructionsAreInTheSystemPrompt(t *testing.T) {
	w := newWorld(t)
	w.write("AGENTS.md", "Use tabs.")
	w.write("CLAUDE.md", "Use short names.")
	w.write(w.home+"/AGENTS.md", "Be brief.")
	w.play(agent("LEAD", say("ok")))
	w.run("LEAD")
	once(t, system(w.last("LEAD")), "Use tabs.", "Use short names.", "Be brief.")
}

func TestCallsWithTheFinishReasonStopAreRun(t *testing.T) {
	w := newWorld(t)
	w.play(agent("LEAD", standin.Step{Calls: []standin.Call{read("notes.txt")}, Stop: standin.EndTurn}, say("ok")))
	w.run("--model", local, "LEAD")
	has(t, news(w.last("LEAD")), "the notes")
}

func TestAWriteThatTheOutputLimitCutIsNotRun(t *testing.T) {
	for protocol, model := range models {
		t.Run(protocol, func(t *testing.T) {
			w := newWorld(t)
			cut := standin.Step{Thinking: "Write it.", Calls: []standin.Call{write("made.txt", "a long file")}, Stop: standin.MaxTokens}
			w.play(agent("LEAD", cut, say("finished")))
			equal(t, "answer", w.run("--model", model, "LEAD").result.Text, "finished")
			has(t, news(w.last("LEAD")), "output limit")
			equal(t, "the file", w.read("made.txt"), "")
		})
	}
}

func TestAnAnswerThatTheOutputLimitCutIsFinished(t *testing.T) {
	w := newWorld(t)
	w.play(agent("LEAD", standin.Step{Text: "The first half, ", Stop: standin.MaxTokens}, say("and the second.")))
	equal(t, "answer", w.run("LEAD").result.Text, "The first half, and the second.")
}
