package host

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/guard/gate"
	"github.com/tutti/tutti/internal/tool"
	"github.com/tutti/tutti/internal/worktree"
)

// detachedClaim is how long changes count as a detached job's. A server may run
// all day, and must not claim what a person edits meanwhile.
const detachedClaim = time.Minute

// TurnBegan implements engine.Host.
func (h *Host) TurnBegan(letter int64) {
	if h.Guest != nil { // undo is its owner's
		return
	}
	h.tracker.BeginTurn(letter)
	if h.mode() == gate.Read { // a snapshot would be wasted; after a change of mode, a write takes the turn up again
		h.tracker.EndTurn()
	}
}

// UndoSince takes back the changes made since a person's letter.
func (h *Host) UndoSince(ctx context.Context, letter int64, at time.Time) (worktree.Applied, error) {
	h.toldUndone.Store("") // the notice may be rewound too
	return h.tracker.UndoSince(ctx, letter, at)
}

// TurnEnded implements engine.Host.
func (h *Host) TurnEnded() {
	h.tracker.EndTurn()
	h.toldUndone.Store("") // the next undo may change the very same files
}

// Undone returns a notice of the undos and redos that the model has not heard of, or "".
func (h *Host) Undone() string {
	files, err := h.tracker.Undone()
	if err != nil {
		h.Warn("the model cannot be told what was undone: " + err.Error())
	}
	notice := ""
	if len(files) > 0 {
		notice = "The person used tutti undo or undo --redo on this session's work, which changed: " + list(files) +
			". Read these files again before you rely on them, and do not repeat undone work unless asked."
	}
	if h.toldUndone.Swap(notice) == notice {
		return ""
	}
	return notice
}

// tracked runs a call that changes files, so that diff and undo know of it.
// file is what a file tool writes, and empty for a command.
func (h *Host) tracked(ctx context.Context, agent string, spec chat.AgentSpec, file string, run func() (tool.Result, error)) (tool.Result, error) {
	if spec.Root != h.Places.Root || h.Guest != nil { // in a worktree; its changes count when they are merged
		if file != "" {
			if err := h.writingIn(ctx, spec.Root, file); err != nil {
				return tool.Result{}, err
			}
		}
		return run()
	}
	// A command's life is that of its call, and then of its job if it becomes one.
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, stop)()
	done := h.writing(life, agent, file)
	if ctx.Err() != nil {
		done()
		return tool.Result{}, errors.New("not run: the turn was interrupted")
	}
	result, err := run()
	if result.Job == nil {
		done()
		return result, err
	}
	runJob, done := result.Job.Run, sync.OnceFunc(done)
	result.Job.Run = func(ctx context.Context) chat.Outcome {
		defer done()
		if result.Job.Detached {
			defer time.AfterFunc(detachedClaim, done).Stop()
		}
		defer context.AfterFunc(ctx, stop)()
		return runJob(ctx)
	}
	return result, err
}

func (h *Host) writingIn(ctx context.Context, root, file string) error {
	if root == h.Places.Root {
		return h.Guest.Checkout.Writing(ctx, file)
	}
	return h.repo.WritingIn(ctx, worktree.Spec{Path: root}, file)
}

// writing tells the tracker. Work goes on without it, but not in silence.
func (h *Host) writing(ctx context.Context, agent, file string) (done func()) {
	h.gitHint.Do(func() {
		if _, err := os.Lstat(filepath.Join(h.Places.Root, ".git")); err == nil && errors.Is(h.repo.Check(), worktree.ErrNoGit) {
			h.Warn("changes cannot be undone: " + worktree.ErrNoGit.Error())
		}
	})
	done, err := h.tracker.Writing(ctx, agent, file)
	if err != nil && ctx.Err() == nil {
		h.Warn("a change may not be undoable: " + err.Error())
	}
	return done
}
