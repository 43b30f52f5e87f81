//go:build unix

package e2e

import (
	"database/sql"
	"encoding/binary"
	"fmt"
	"os"
	"strings"
	"testing"

	_ "modernc.org/sqlite"

	"github.com/tutti/tutti/rig/standin"
)

func (w *world) database() string { return w.home + "/tutti.db" }

func (w *world) sql(statement string, args ...any) {
	w.t.Helper()
	db, err := sql.Open("sqlite", w.database())
	must(w.t, err)
	_, err = db.Exec(statement, args...)
	must(w.t, err)
	must(w.t, db.Close())
}

// junk overwrites an event of the only session.
func (w *world) junk(e *event) {
	w.t.Helper()
	w.t.Logf("junk in event %d, %s of %s", e.Seq, e.Type, e.Agent)
	w.sql("UPDATE events SET data = ? WHERE id & 0xffffffff = ?", "{\"type\":\x01junk", e.Seq)
}

func (w *world) crashAfterFourReads() {
	look := do(read("notes.txt"))
	w.play(agent("LEAD", look, look, look, look, w.after(marked("resumed"), say("finished")), say("finished again")))
	w.crashAt(allOf(asked("LEAD", 5), func(h *history) bool { return len(h.events.of("call_result")) == 4 }), "LEAD")
}

// crashAndTearTheLog kills a run, and cuts the journal in the middle of its last
// frame. It returns the events that had been stored.
func (w *world) crashAndTearTheLog() events {
	w.crashAfterFourReads()
	journal := w.read(w.database() + "-wal")
	pageSize := int(binary.BigEndian.Uint32([]byte(journal[8:12])))
	must(w.t, os.Truncate(w.database()+"-wal", int64(len(journal)-pageSize/2)))
	return w.events.stored()
}

func TestALogThatEndsInHalfARecordKeepsTheRestAndWhatFollows(t *testing.T) {
	w := newWorld(t)
	stored := w.crashAndTearTheLog()
	equal(t, "what is left", w.log().String(), stored[:len(stored)-1].String())
	equal(t, "answer", w.run("--continue").result.Text, "finished")
	equal(t, "the next answer", w.run("--continue", "go on").result.Text, "finished again")
	occurs(t, 4, heard(w.last("LEAD")), "the notes")
	w.checkExtends("LEAD")
}

func TestALogThatEndsInHalfARecordGivesAWarning(t *testing.T) {
	w := newWorld(t)
	w.crashAndTearTheLog()
	has(t, w.run("--continue").stderr, "damaged record")
}

func TestJunkInTheMiddleOfTheJournalGivesAWarning(t *testing.T) {
	t.Parallel()
	for name, junk := range map[string]string{"intact": "", "damaged": "junk"} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.crashAfterFourReads()
			journal := []byte(w.read(w.database() + "-wal"))
			copy(journal[len(journal)-3*(24+4096)-100:], junk)
			w.write(w.database()+"-wal", string(journal))
			p := w.run("--continue")
			equal(t, "warned", strings.Contains(p.stderr, "damaged record"), junk != "")
			equal(t, "answer", p.result.Text, "finished")
		})
	}
}

func TestJunkInPlaceOfAnyEventLosesOnlyThatEvent(t *testing.T) {
	w := newWorld(t)
	w.play(
		agent("LEAD", do(spawn("KID", "wait", true)), do(bash("echo x >>ran")), say("first answer")),
		agent("KID", say("the report")),
	)
	w.run("LEAD")
	intact, database := w.log(), w.read(w.database())
	for _, lost := range intact {
		w.write(w.database(), database)
		w.junk(lost)
		w.play(agent("LEAD", say("second answer")))
		p := w.run("--continue", "LEAD, go on")
		once(t, p.stderr, fmt.Sprintf("event %d of the log is damaged", lost.Seq))
		equal(t, "answer", p.result.Text, "second answer")
		if lost.Type != "reply" && lost.Type != "call_result" {
			once(t, heard(w.last("LEAD")), "the report")
		}
		equal(t, "runs", w.read("ran"), "x\n")
	}
	log := w.log()
	equal(t, "damaged events", len(log.of("damaged")), 1)
	equal(t, "the last stored answer", log.last().Outcome.Text, "second answer")
}

func TestJunkInTheLogOfACrashedTreeNeitherHangsItNorRepeatsACommand(t *testing.T) {
	w := newWorld(t)
	command := func(name string) string { return "echo " + name + " >>ran; " + w.markFromShell(name) + "; sleep 600" }
	w.play(
		agent("LEAD", do(spawn("KID", "wait", true))),
		agent("KID", do(background(command("job")), bash(command("call")))),
	)
	w.crashAt(allOf(marked("job"), marked("call")), "LEAD")
	intact, database := w.log(), w.read(w.database())
	w.configure("bash.timeout: 100ms", "jobs.deadline: 100ms") // for a command that does run again
	for _, lost := range intact {
		w.write("ran", "")
		w.write(w.database(), database)
		w.junk(lost)
		w.play(agent("LEAD", say("finished")), agent("KID", say("the report")))
		equal(t, "answer", w.run("--continue", "LEAD, go on").result.Text, "finished")
		equal(t, "what ran again", w.read("ran"), "")
	}
}

func TestJunkUnderSignedThinkingDoesNotEndTheSession(t *testing.T) {
	w := newWorld(t)
	w.refusalsExpected = true // the changed prefix is refused once
	look := standin.Step{Thinking: "Look first.", Calls: []standin.Call{read("notes.txt")}}
	w.play(agent("LEAD", look, look, say("finished")))
	lost := w.run("LEAD").events.of("call_result")[0]
	w.junk(lost)
	has(t, w.run("--continue", "go on").stderr, "damaged")
	once(t, heard(w.last("LEAD")), "the notes", "go on")
}

func TestASessionThatIsOpenElsewhereIsRefusedButCanBeShown(t *testing.T) {
	w := newWorld(t)
	w.play(agent("LEAD", w.after(marked("refused"), say("finished"))))
	first := w.start("LEAD")
	w.await(asked("LEAD", 1))
	w.tutti("run", "--continue", "barge in").complains(2, "another tutti process")
	equal(t, "listed as", w.sessions()[0].Status, "running")
	has(t, w.tutti("show").exits(0).stdout, "LEAD")
	w.mark("refused")
	equal(t, "answer", first.exits(0).result.Text, "finished")
	lacks(t, w.tutti("show", "--json").exits(0).stdout, "barge in")
}

func TestManyProcessesStartAtOnceOnANewHome(t *testing.T) {
	w := newWorld(t)
	w.play(agent("LEAD", do(spawn("KID"), bash("true")), say("ok")), agent("KID", say("ok")))
	var all []*process
	for range 8 {
		all = append(all, w.start("LEAD"))
	}
	for _, p := range all {
		p.exits(0)
	}
	sessions := w.sessions()
	equal(t, "sessions", len(sessions), len(all))
	for _, s := range sessions {
		equal(t, "status", s.Status, "done")
	}
}

// onFullDisk runs tutti where no file can grow beyond a size.
func (w *world) onFullDisk(kib int, args ...string) *process {
	limited := []string{"-c", fmt.Sprintf(`ulimit -f %d && exec "$0" "$@"`, kib), binaryPath}
	return w.launch(w.command("bash", append(limited, args...)...))
}

func TestADiskThatFillsUpStopsTheRunAndLosesNothing(t *testing.T) {
	const steps = 30
	w := newWorld(t)
	w.write("big.txt", strings.Repeat("some line of text\n", 500))
	w.play(improvised("LEAD", func(req *standin.Request) standin.Step {
		if req.Replies == steps {
			return say("finished")
		}
		return do(read("big.txt"), bash(fmt.Sprintf("echo run-%d. >>ran", req.Replies)))
	}))
	p := w.onFullDisk(400, "run", "--json", "--model", claude, "LEAD").complains(1, "disk", "free some space")
	equal(t, "the last event stored", w.log().last().Seq, p.events.stored().last().Seq)

	equal(t, "answer", w.run("--continue").result.Text, "finished")
	for i := range steps {
		atMost(t, "runs", strings.Count(w.read("ran"), fmt.Sprintf("run-%d.", i)), 1)
	}
	w.checkExtends("LEAD")
}

func TestADiskThatIsFullFromTheStartHarmsNoHome(t *testing.T) {
	w := newWorld(t)
	w.play(agent("LEAD", say("finished")))
	w.onFullDisk(0, "run", "--model", claude, "LEAD").complains(1, "disk", "free some space")
	w.run("LEAD")
	w.onFullDisk(0, "run", "--continue", "go on").complains(1, "disk", "free some space")
	equal(t, "answer", w.run("--continue").result.Text, "finished")
	equal(t, "requests", len(w.requests("LEAD")), 1)
}

func TestADatabaseThatCannotBeUsedIsLeftAsItIs(t *testing.T) {
	for name, c := range map[string]struct {
		spoil func(*world)
		want  string
	}{
		"it is junk":  {func(w *world) { w.write(w.database(), strings.Repeat("junk", 2000)) }, "damaged"},
		"it is newer": {func(w *world) { w.sessions(); w.sql("PRAGMA user_version = 999") }, "upgrade tutti"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			c.spoil(w)
			before := w.read(w.database())
			w.tutti("run", "LEAD").complains(1, w.database(), c.want)
			equal(t, "unchanged", w.read(w.database()) == before, true)
		})
	}
}
