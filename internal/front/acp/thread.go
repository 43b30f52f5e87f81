package acp

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/view"
)

// thread is a session that the editor has open.
type thread struct {
	id        sdk.SessionId
	editor    *sdk.AgentSideConnection
	runtime   *tutti.Runtime
	session   *tutti.Session
	prompting sync.Mutex
	prompted  atomic.Bool // while a prompt waits for its answer
	asking    map[sdk.ToolCallId]context.CancelFunc

	progress *sync.Cond
	relayed  int64 // the last event that the editor has been sent
	ended    bool
}

// follow relays a session's events to the editor until the session closes.
func follow(editor *sdk.AgentSideConnection, runtime *tutti.Runtime, session *tutti.Session) *thread {
	overview := session.Overview()
	t := &thread{
		id: sdk.SessionId(session.ID()), editor: editor, runtime: runtime, session: session,
		asking: map[sdk.ToolCallId]context.CancelFunc{}, progress: sync.NewCond(&sync.Mutex{}), relayed: overview.Seq,
	}
	events, narrator := session.Events(context.Background(), overview.Seq), newNarrator(view.TreeOf(overview, time.Now()), session.Dir(), t.send)
	go func() {
		defer t.advance(func() { t.ended = true })
		for e, err := range events {
			if err != nil { // the prompt returns it
				break
			}
			narrator.tell(e)
			t.ask(e, narrator.tree)
			if e.Type == chat.TurnEnded && e.Agent == chat.Lead && !t.prompted.Load() && e.Outcome.Status != chat.Done {
				t.tellStop(e.Outcome.Cause) // no prompt's answer will
			}
			t.advance(func() { t.relayed = max(t.relayed, e.Seq) })
		}
		for _, withdraw := range t.asking {
			withdraw()
		}
	}()
	return t
}

func (t *thread) advance(change func()) {
	t.progress.L.Lock()
	defer t.progress.L.Unlock()
	change()
	t.progress.Broadcast()
}

// catchUp waits until the editor has all that is stored, since no update may follow a prompt's answer.
func (t *thread) catchUp() {
	seq := t.session.Seq()
	t.progress.L.Lock()
	defer t.progress.L.Unlock()
	for t.relayed < seq && !t.ended {
		t.progress.Wait()
	}
}

func (t *thread) send(update sdk.SessionUpdate) {
	_ = t.editor.SessionUpdate(context.Background(), sdk.SessionNotification{SessionId: t.id, Update: update}) // Serve sees a hang-up
}

func (t *thread) tellStop(cause string) { t.send(sdk.UpdateAgentMessageText("\n\nStopped: " + cause)) }

// replay sends the conversation so far.
func (t *thread) replay() error {
	if t.session.Seq() == 0 {
		return nil
	}
	narrator := newNarrator(view.NewTree(), t.session.Dir(), t.send)
	narrator.replaying = true
	for e, err := range t.runtime.Log(tutti.Summary{ID: string(t.id)}) {
		if err != nil {
			return err
		}
		narrator.tell(e)
	}
	return nil
}

// cancel stops sub-agents and commands too, as the protocol asks.
func (t *thread) cancel() error {
	if err := t.session.Cancel(tutti.Lead); !errors.Is(err, tutti.ErrClosed) {
		return err
	}
	return nil
}

func (t *thread) hungUp() bool {
	select {
	case <-t.editor.Done():
		return true
	default:
		return false
	}
}
