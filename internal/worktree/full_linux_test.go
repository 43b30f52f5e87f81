package worktree

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tutti/tutti/rig/disk"
)

// Each step meets a disk with no page free, then one, and so on, and is repeated once there is room.
func TestIsolatedWorkLeavesNothingWhereverTheDiskFills(t *testing.T) {
	small := disk.Own(t, 8)
	if small == nil {
		disk.Run(t, nil)
		return
	}
	for _, starved := range []string{"prepare", "give up", "baseline", "merge", "remove"} {
		for pages, failed := int64(0), true; failed && !t.Failed(); pages++ {
			t.Run(fmt.Sprint(starved, " with ", pages), func(t *testing.T) {
				f := committed(t, files{"text": numbered(9), "d/gone": "g"})
				spec, tracker, before, gitBefore := f.spec("c"), f.track(), f.contents(f.root), f.sh(gitFiles)
				step := func(name string, do func() error) {
					if name == starved {
						free := small.Fill(pages * disk.Page)
						err := do()
						if free(); err == nil {
							failed = false
							return
						}
					}
					if name != "give up" {
						f.must(do())
					}
				}
				prepare := func() error { _, err := f.Prepare(t.Context(), spec); return err }
				want := before
				if starved == "give up" {
					step("give up", prepare)
				} else {
					step("prepare", prepare)
					step("baseline", func() error { return f.Baseline(t.Context(), spec) })
					f.shIn(spec.Path, "echo child >>text; rm -r d; mkdir n; printf n >n/new")
					want = files{"text": numbered(9) + "child\n", "n/new": "n"}
					step("merge", func() error {
						_, err := tracker.Merge(t.Context(), "c", spec)
						if now := f.contents(f.root); err != nil && fmt.Sprint(now) != fmt.Sprint(want) {
							f.equal("files after a merge that failed", now, before)
						}
						return err
					})
				}
				step("remove", func() error {
					kept, err := f.Remove(t.Context(), spec)
					f.equal("kept", kept, Removal{})
					return err
				})
				f.holds(want)
				f.equal("git's files", f.sh(gitFiles), gitBefore)
				f.equal("records", f.Worktrees(), []string(nil))
				if err := tracker.Flush(); err != nil {
					f.equal("warnings in "+err.Error(), strings.Count(err.Error(), "may not be undoable"), 1)
				} else if starved != "give up" {
					f.undo()
					f.holds(before)
				}
			})
		}
	}
}
