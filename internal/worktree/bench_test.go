//go:build unix

package worktree

import (
	"fmt"
	"os"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"
)

func large(b *testing.B) *fixture {
	f := committed(b, nil)
	for i := range 50_000 {
		f.plant(f.root, files{fmt.Sprintf("p%d/d%d/f%d.go", i/1000, i/20, i): fmt.Sprintln(i) + numbered(500)})
	}
	f.sh("git add . && git -c gc.auto=0 commit -qm files")
	return f
}

func BenchmarkFiftyThousandFiles(b *testing.B) {
	f := large(b)
	fresh := func(b *testing.B, prepare func()) {
		for b.Loop() {
			b.StopTimer()
			prepare()
			tracker := f.reopened().Track("session")
			b.StartTimer()
			f.writing(tracker, "lead", "nothing")()
			f.must(tracker.Close())
		}
	}
	b.Run("first snapshot", func(b *testing.B) { fresh(b, func() { f.must(os.RemoveAll(f.state)) }) })
	b.Run("a new process", func(b *testing.B) { fresh(b, func() {}) })
	b.Run("after one change", func(b *testing.B) {
		for n := 0; b.Loop(); n++ {
			f.plant(f.root, files{"changing": fmt.Sprint(n)})
			_, err := f.takeRoot(b.Context(), nil)
			f.must(err)
		}
	})
	b.Run("300 fingerprints at once", func(b *testing.B) {
		for b.Loop() {
			var callers sync.WaitGroup
			for range 300 {
				callers.Go(func() { f.fingerprint(f.root) })
			}
			callers.Wait()
		}
	})
	b.Run("git status", func(b *testing.B) {
		for b.Loop() {
			f.sh("git status --porcelain")
		}
	})
	b.Run("isolate, merge and remove", func(b *testing.B) {
		for n := 0; b.Loop(); n++ {
			spec := f.isolate(f.spec("c"))
			f.plant(spec.Path, files{"work": fmt.Sprint(n)})
			f.merged(spec)
			f.removed(spec)
		}
	})
}

func BenchmarkWriting(b *testing.B) {
	f := committed(b, files{"a": "a"})
	tracker := f.track()
	f.writing(tracker, "lead", "")()
	for b.Loop() {
		done, _ := tracker.Writing(b.Context(), "lead", "")
		done()
	}
}

// BenchmarkThreeHundredAgents is a flow that gives each of 300 files to an
// isolated agent, 30 at a time.
func BenchmarkThreeHundredAgents(b *testing.B) {
	for _, size := range []int{300, 3000} {
		b.Run(fmt.Sprint(size, " files"), func(b *testing.B) {
			f := committed(b, nil)
			name := func(i int) string { return fmt.Sprintf("p%d/d%d/f%d.go", i/200, i/20, i) }
			for i := range size {
				f.plant(f.root, files{name(i): fmt.Sprintln(i) + numbered(500)})
			}
			f.sh("git add . && git -c gc.auto=0 commit -qm files")
			tracker := f.track()
			f.writing(tracker, "lead", "nothing")()
			for round := 0; b.Loop(); round++ {
				var agents errgroup.Group
				agents.SetLimit(30)
				for i := range 300 {
					agents.Go(func() error {
						spec := f.isolate(f.spec(fmt.Sprint("c", i)))
						f.plant(spec.Path, files{name(i): fmt.Sprintln(round, i)})
						_, err := tracker.Merge(b.Context(), spec.Branch, spec)
						f.removed(spec)
						return err
					})
				}
				f.must(agents.Wait())
			}
		})
	}
}
