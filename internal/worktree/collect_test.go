//go:build unix

package worktree

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"testing"
)

func (f *fixture) collect(keep Keep, sessions ...string) int64 {
	f.Helper()
	keep.Sessions = func() ([]string, error) { return sessions, nil }
	freed, err := f.reopened().Collect(keep)
	f.must(err)
	return freed
}

// packable are enough files for a pack.
func packable() files {
	content := files{}
	for i := range 200 {
		content[fmt.Sprint("f", i)] = rand.Text() + "\n"
	}
	return content
}

func TestCollectKeepsJustWhatUndoRedoForksAndWorktreesNeed(t *testing.T) {
	f := committed(t, packable())
	before, tracker, other := f.contents(f.root), f.track(), f.Track("other")
	f.turn(tracker, "for f in f1*; do echo first >$f; done")
	f.turn(tracker, "rm f2*")
	f.undo()
	f.must(f.Fork("session", "fork"))
	f.turn(other, "head -c 500000 /dev/urandom >big")
	f.person("rm big")
	spec := f.isolate(f.spec("session-a"))
	f.shIn(spec.Path, "echo more >>f30")

	size, foreseen := Size(f.private), f.collect(Keep{DryRun: true}, "fork")
	f.equal("the size after a dry run", Size(f.private), size)
	f.equal("freed", f.collect(Keep{}, "fork"), foreseen)
	if got := size - Size(f.private); got < 500_000 || got > foreseen || got < foreseen-5000 {
		t.Errorf("%d bytes went, and %d were foreseen", got, foreseen)
	}
	f.equal("freed a second time", f.collect(Keep{}, "fork"), int64(0))
	f.shIn(f.private, "git --bare fsck --no-dangling")

	f.equal("merged", f.merged(spec).Files, []string{"f30"})
	f.removed(spec)
	f.collect(Keep{}, "fork") // now only the history holds the old contents
	_, err := f.Redo(t.Context(), "fork")
	f.must(err)
	for range 2 {
		_, err = f.Undo(t.Context(), "fork")
		f.must(err)
	}
	before["f30"] += "more\n"
	f.holds(before)
	f.collect(Keep{})
	f.equal("objects left", Size(f.path("objects")), int64(0))
}

func TestAProcessThatOutlivesACollectStoresItsFilesAgain(t *testing.T) {
	f := committed(t, packable())
	tick()
	before, tracker := f.contents(f.root), f.track()
	f.turn(tracker, "true")
	f.turn(tracker, "true") // by now it knows its packs, and every file's stamp
	f.collect(Keep{}, "session")
	f.turn(tracker, "rm f*")
	f.undo()
	f.holds(before)
}

func TestCollectWaitsForNoTurnAndTakesNothingFromOneThatWasCutOff(t *testing.T) {
	f := committed(t, packable())
	before, tracker := f.contents(f.root), f.track()
	tracker.BeginTurn(0)
	f.write(tracker, "lead", "f150", "new\n")
	if _, err := f.reopened().Collect(Keep{}); !errors.Is(err, ErrInUse) {
		t.Fatalf("beside a turn: %v", err)
	}
	open := f.history("session").dir
	f.sh(fmt.Sprintf("cp -rp %s %[1]s.open", open))
	f.must(tracker.Flush())
	f.sh(fmt.Sprintf("rm -r %s; mv %[1]s.open %[1]s", open))
	f.collect(Keep{}, "session")
	f.undo()
	f.holds(before)
}

func TestARepositoryThatIsGoneLeavesNothingOnceItsWorktreesAreDiscarded(t *testing.T) {
	f := committed(t, files{"a": "a\n"})
	spec := f.isolate(f.spec("session-a"))
	f.must(os.RemoveAll(f.root))
	f.collect(Keep{})
	f.equal("worktrees", Stored(f.environ, f.state)[0].Worktrees(), []string{spec.Path})
	_, err := f.Discard(t.Context(), spec.Path)
	f.must(err)
	f.collect(Keep{})
	f.equal("left", exists(spec.Path) || exists(f.private), false)
}

func TestARemovedWorktreeLeavesTheDiskByCloseOrCollect(t *testing.T) {
	f := committed(t, packable())
	const left = "find ../state -name 'tmp_*'"
	spec := f.isolate(f.spec("session-a"))
	f.removed(spec)
	f.equal("in its place", exists(spec.Path), false)
	f.must(f.track().Close())
	f.equal("after Close", f.sh(left), "")

	f.shIn(f.private, "mkdir -p tmp_crashed/cache; echo x >tmp_crashed/cache/x; chmod 500 tmp_crashed/cache")
	f.collect(Keep{Latest: true})
	f.equal("after Collect", f.sh(left), "")
}

func TestCollectDropsWhatWasSentToWorkersAfterAMonth(t *testing.T) {
	f := committed(t, files{"a": "1\n"})
	w, spec := f.worker(), f.isolate(f.spec("session-a"))
	first := w.sealed(spec)
	f.removed(spec)
	f.collect(Keep{Latest: true})
	f.equal("while it is new", w.sealed(f.isolate(spec)), first)
	f.shIn(f.private, "touch -t 200001010000 parcels/name")
	f.collect(Keep{Latest: true})
	f.equal("while a job needs it", w.sealed(spec), first)
	f.removed(spec)
	f.collect(Keep{Latest: true})
	f.equal("kept", exists(f.path("parcels")), false)
	f.equal("the next job's files", w.contents(w.take(f.isolate(spec)).Root), f.contents(f.root))
}
