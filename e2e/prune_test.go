//go:build unix

package e2e

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/worktree"
)

// pruned returns a line of "kind name reason" for each item.
func (w *world) pruned(args ...string) (lines string) {
	w.t.Helper()
	for line := range strings.Lines(w.tutti(append([]string{"prune", "--json"}, args...)...).exits(0).stdout) {
		var item tutti.Pruning
		must(w.t, json.Unmarshal([]byte(line), &item))
		lines += strings.TrimSpace(item.Kind+" "+item.Name+" "+item.Kept) + "\n"
	}
	return lines
}

// age makes every session 31 days older.
func (w *world) age() {
	w.sql("UPDATE sessions SET updated = updated - ?", (31 * 24 * time.Hour).Microseconds())
}

// session runs a prompt, and returns the id.
func (w *world) session(prompt string) string {
	w.t.Helper()
	return w.run(prompt).events[0].Session
}

func TestPruneShowsAndThenFreesWhatOldSessionsTook(t *testing.T) {
	w := songWorld(t)
	w.play(
		agent("OLD", do(bash("head -c 2000000 /dev/urandom >big; seq 300000")), say(strings.Repeat("numbat"+strings.Repeat(".", 100), 2500))),
		agent("NEW", do(sing("one")), say("quokka")),
	)
	old := w.session("OLD")
	must(t, os.Remove(w.path("big")))
	w.age()
	recent := w.session("NEW")
	has(t, w.recalled("numbat"), "numbat")
	full := worktree.Size(w.home)
	has(t, w.tutti("disk").exits(0).stdout, "snapshots  "+w.repo, "output", "recall", "total")
	has(t, w.tutti("doctor").wait().stdout, "MiB in the store")

	has(t, w.tutti("prune").exits(0).stdout, old, "OLD", "add --yes")
	equal(t, "the size after a dry run", worktree.Size(w.home), full)
	plan := w.pruned()
	equal(t, "the plan", plan, "session "+old+"\nsnapshots "+w.repo+"\n")
	equal(t, "what was done", w.pruned("--yes"), plan)
	atMost(t, "bytes left", int(worktree.Size(w.home)), 200_000)
	lacks(t, w.read(w.database())+w.read(w.home+"/recall.db"), "numbat")
	has(t, w.recalled("quokka"), "quokka")
	w.tutti("undo", recent).exits(0)
	w.holds("song", song)
	has(t, w.tutti("prune", "-y").exits(0).stdout, "Nothing to remove")
	w.tutti("prune", "--older-than", "30").complains(2, "30d")
	w.tutti("prune", "-y", recent, "nothing").complains(2, `"nothing" is no`, "tutti disk")
	w.tutti("prune", "-y", "").complains(2, "is no")
	w.tutti("prune", "-y", recent[:2]).complains(2, "whole id", "--older-than")
	equal(t, "sessions", len(w.sessions()), 1)
}

func TestPruneKeepsWhatIsNeededUnlessItIsNamed(t *testing.T) {
	w := songWorld(t)
	w.configure("worktree.merge: patch")
	w.play(
		agent("PLAIN", say("ok")), agent("OPEN", w.after(marked("pruned"), say("ok"))),
		agent("LEAD", do(isolated("KID")), say("ok")), agent("KID", do(sing("two"), bash("git commit -qam mine")), say("ok")),
	)
	scheduled, taught, owing, unmerged := w.session("PLAIN"), w.session("PLAIN"), w.session("PLAIN"), w.session("LEAD")
	w.tutti("schedule", "add", "--session", scheduled, "--cron", "@daily", "again").exits(0)
	w.write(w.home+"/memory/projects/other/skills/tuning/receipts.json", fmt.Sprintf(`{"versions":[{"session":%q}]}`, taught))
	w.sql("INSERT INTO lessons (session, seq) SELECT key, 1 FROM sessions WHERE id = ?", owing)
	running := w.start("OPEN")
	w.await(asked("OPEN", 1))
	open := w.sessions()[0].ID
	w.age()
	tree := filepath.Base(w.worktrees()[0])

	has(t, w.pruned("--yes"), scheduled+" the schedule", taught+" the skill tuning", owing+" 'tutti learn'", open+" it is in use",
		unmerged+" its worktree "+tree+" holds unmerged work: song")
	has(t, w.tutti("prune", "-y", open).exits(1).stdout, "in use")
	equal(t, "sessions", len(w.sessions()), 5)
	w.mark("pruned")
	running.exits(0)

	w.tutti("sessions", "delete", unmerged).exits(0)
	has(t, w.pruned("--yes"), "worktree "+tree+" it holds unmerged work: song")
	equal(t, "its work", w.read(w.worktrees()[0]+"/song"), sung("two"))
	has(t, w.tutti("prune", "-y", tree, taught).exits(0).stdout, "commits stay on the branch tutti/"+tree)
	equal(t, "sessions", len(w.sessions()), 3)
	w.git("branch", "-D", "tutti/"+tree)
	w.checkNoWorktreeLeft()
}

func TestPruningACopyOfTheHomeLeavesTheOriginalsWorktrees(t *testing.T) {
	w := songWorld(t)
	w.configure("worktree.merge: patch")
	w.play(agent("LEAD", do(isolated("KID")), say("ok")), agent("KID", do(sing("two")), say("ok")))
	id := w.session("LEAD")
	must(t, os.CopyFS(w.home+".copy", os.DirFS(w.home)))
	w.env["TUTTI_HOME"] = w.home + ".copy"
	has(t, w.pruned("--older-than", "0s", "--yes"), id+" its worktree")
	w.pruned(id, "--yes")
	equal(t, "the original's work", w.read(w.worktrees()[0]+"/song"), sung("two"))
}

func TestDiskShowsWhatWorkersKeepAndPruneTakesAStoppedOnesCache(t *testing.T) {
	w := songWorld(t)
	w.play(agent("LEAD", do(away("KID")), say("ok")), agent("KID", do(sing("nine")), say("ok")))
	_, m := w.w1()
	w.run("LEAD")
	has(t, w.tutti("disk", "--json").exits(0).stdout, `"cluster"`)
	w.env["TUTTI_HOME"] = m.home
	has(t, w.tutti("disk", "--json").exits(0).stdout, `"kind":"worker","name":"w1"`)
	equal(t, "beside the worker", w.pruned("--older-than", "0s", "--yes"), "")
	m.signal(syscall.SIGTERM).exits(0)
	equal(t, "so soon", w.pruned("--yes"), "")
	equal(t, "once it has stopped", w.pruned("--older-than", "0s", "--yes"), "worker w1\n")
	equal(t, "bytes left", worktree.Size(m.home+"/workers"), int64(0))
}

func TestPruneCanBeKilledAtAnyMomentBesideAHub(t *testing.T) {
	const old = 6
	w := songWorld(t)
	for i := range 100 { // enough for a pack
		w.write(fmt.Sprint("f", i), rand.Text())
	}
	w.play(agent("OLD", do(bash("for f in f[1-8]*; do echo $RANDOM$RANDOM >>$f; done")), say("ok")), agent("NEW", do(bash("sed -i s/^/x/ f*")), say("ok")))
	for range old {
		w.run("OLD")
	}
	w.age()
	before := w.read("f50") + w.read("f99")
	w.serve()
	w.tutti("run", "--hub", "local", "NEW").exits(0)
	kills := 0
	for delay := time.Duration(0); ; delay += time.Millisecond + delay/8 {
		p := w.tutti("prune", "--yes")
		time.Sleep(delay)
		_ = p.cmd.Process.Signal(syscall.SIGKILL) // it may have finished
		if p.wait().status != -1 {
			p.exits(0)
			break
		}
		kills++
	}
	t.Logf("%d kills", kills)
	equal(t, "sessions", len(w.sessions()), 1)
	w.tutti("undo").exits(0)
	equal(t, "the files", w.read("f50")+w.read("f99"), before)
	w.tutti("run", "--hub", "local", "--continue", "go on").exits(0)
}
