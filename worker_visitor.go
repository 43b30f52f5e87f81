package tutti

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"sync"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/host"
	"github.com/tutti/tutti/internal/turn"
)

// visitor is the front end of a job's session on a worker. It stands for the job's owner.
type visitor struct {
	*Session
	guest   *host.Guest
	stop    context.CancelFunc
	running sync.WaitGroup

	// These belong to the goroutine that reads the events.
	read int64
	asks map[string]context.CancelFunc // by askKey; nil once withdrawn
	// letters holds the owner's number of each letter, by ours.
	letters map[int64]int64
	// calls are those of the lead's latest reply. One with none is held back, for it may be the answer.
	calls []chat.Block
	reply int64
	held  *chat.Message
}

// sit does the job's work, and closes the session. The error is ErrClosed if the owner closed its own first.
func (v *visitor) sit(ctx context.Context, resumed bool) (chat.Outcome, error) {
	defer v.leave()
	if !resumed {
		if err := v.host.SetUpGuest(ctx); err != nil {
			return chat.Outcome{}, err
		}
	}
	v.attend(ctx)
	switch work := v.guest.Work; {
	case work.Agent != nil:
		return v.takeTurn(ctx, resumed)
	case work.Command != nil:
		return v.host.RunGuestCommand(ctx, v.engine.Overview().Lead.Spec)
	}
	return chat.Outcome{}, errors.New("this worker does not know that kind of job; update tutti on it")
}

// attend passes the session's events to the owner, and the owner's mode to the session.
func (v *visitor) attend(ctx context.Context) {
	ctx, v.stop = context.WithCancel(ctx)
	events := v.Events(context.WithoutCancel(ctx), v.read)
	v.running.Go(func() {
		for e, err := range events {
			if err == nil { // or else the turn fails with it
				v.read = max(v.read, e.Seq)
				v.relay(ctx, e)
			}
		}
	})
	v.running.Go(func() {
		for ctx.Err() == nil {
			changed := v.keepMode()
			select {
			case <-changed:
			case <-ctx.Done():
			}
		}
	})
}

func (v *visitor) keepMode() (changed <-chan struct{}) {
	terms, _, changed := v.guest.News()
	if mode := v.guest.Mode(terms.Mode); mode != v.host.Mode() {
		_ = v.SetMode(mode) // or it has closed
	}
	return changed
}

// leave returns once all work has stopped, and the owner has been told of it.
func (v *visitor) leave() {
	if v.stop != nil {
		v.stop()
	}
	_ = v.Close() // its store is thrown away
	v.running.Wait()
}

// takeTurn gives the lead the owner's letters, as they come, until its turn ends.
func (v *visitor) takeTurn(ctx context.Context, resumed bool) (chat.Outcome, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	posted, notice := 0, v.guest.Work.Agent.Recap
	post := func() (changed <-chan struct{}, err error) {
		_, letters, changed := v.guest.News()
		var posts []turn.Input
		for _, l := range letters[posted:] {
			l.Key = strconv.FormatInt(l.ID, 10)
			posts, notice = append(posts, turn.Post{Agent: Lead, Letter: l, Notice: notice}), ""
		}
		if posted = len(letters); posts == nil {
			return changed, nil
		}
		return changed, v.engine.Do(posts...)
	}
	changed, err := post() // each has a key, so none is taken twice
	if err == nil && resumed {
		err = v.Resume()
	}
	if err != nil {
		return chat.Outcome{}, err
	}
	v.running.Go(func() {
		if v.guest.AwaitClose(ctx) {
			_ = v.Close() // Await says so
		}
	})
	v.running.Go(func() {
		for err := error(nil); err == nil; changed, err = post() { // one that comes too late stays with the owner
			select {
			case <-changed:
			case <-ctx.Done():
				return
			}
		}
	})
	result, err := v.Await(ctx)
	return chat.Outcome{Status: result.Status, Cause: result.Cause, Failure: result.Failure, Text: result.Text}, err
}

func (v *visitor) relay(ctx context.Context, e *Event) {
	switch key := askKey(e); e.Type {
	case chat.ApprovalAsked:
		ctx, v.asks[key] = context.WithCancel(ctx)
		v.running.Go(func() { v.refer(ctx, e) })
	case chat.CallRefused:
		if _, knows := v.asks[key]; !knows {
			v.guest.Tell(*e)
		}
	case chat.ApprovalAnswered, chat.CallEnded:
		if withdraw := v.asks[key]; withdraw != nil {
			withdraw()
		}
		if e.Answer != Deny {
			delete(v.asks, key)
		}
	}
	if e.Agent == Lead {
		v.narrate(e)
	}
}

// refer puts a request for approval to the owner. Its person's word holds for this call alone.
func (v *visitor) refer(ctx context.Context, e *Event) {
	by := turn.Caller{Agent: e.Agent, Call: e.Call}
	for ctx.Err() == nil {
		approved, err := v.guest.Approve(ctx, *e.Approval)
		v.keepMode() // which may be why it was withdrawn, and withdraws it here
		var answer turn.Input = turn.Answer{Caller: by, Answer: AllowOnce}
		if err != nil {
			answer = turn.Expire{Caller: by, Why: lastClause(err)}
		}
		if ctx.Err() == nil && (approved || err != nil) {
			_ = v.engine.Do(answer) // or it no longer waits
			return
		}
		if !v.waits(by) {
			return
		}
	}
}

func (v *visitor) waits(by turn.Caller) (waits bool) {
	v.engine.Inspect(func(s *turn.State) { waits = s.Asking(by) != nil })
	return waits
}

// lastClause leaves out the reason for a request, which its refusal repeats.
func lastClause(err error) string {
	if strings.HasSuffix(err.Error(), turn.Unattended) {
		return "nobody is there to approve it"
	} else if strings.HasSuffix(err.Error(), turn.SaidNo) {
		return "a person said no"
	}
	return err.Error()
}

// narrate tells of the lead's work as an installed program's is told.
func (v *visitor) narrate(e *Event) {
	worked := Event{Type: chat.ProgramWorked}
	switch e.Type {
	case chat.TextDelta, chat.ThinkingDelta, chat.CallDelta:
		v.guest.Stream(*e)
	case chat.LetterPosted:
		if id, err := strconv.ParseInt(e.Letter.Key, 10, 64); err == nil {
			v.letters[e.Seq] = id
		}
	case chat.LettersDelivered, chat.TurnParked:
		if worked.Message, v.held = v.held, nil; worked.Message != nil {
			v.guest.Tell(worked)
		}
		taken := Event{Type: chat.LettersDelivered}
		for _, ours := range e.Letters {
			if id, found := v.letters[ours]; found {
				taken.Letters = append(taken.Letters, id)
			}
		}
		if taken.Letters != nil {
			v.guest.Tell(taken)
		}
	case chat.Replied:
		if v.reply, v.calls, v.held = e.Seq, e.Message.Calls(), e.Message; v.calls != nil {
			worked.Message, v.held = e.Message, nil
			v.guest.Tell(worked)
		}
	case chat.CallEnded:
		if i := chat.CallIndex(e.Call, v.reply); i >= 0 && i < len(v.calls) {
			worked.Result = new(*e.Result)
			worked.Result.Args = v.calls[i].Args
			v.guest.Tell(worked)
		}
	case chat.ProgramWorked, chat.TodosSet, chat.Retrying:
		v.guest.Tell(*e)
	}
}
