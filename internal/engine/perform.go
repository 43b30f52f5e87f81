package engine

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/model"
	"github.com/tutti/tutti/internal/turn"
)

// agent is what the writer keeps for an agent besides its state.
type agent struct {
	// transcript is nil until it is needed, and again once a sub-agent has ended.
	transcript   *chat.Transcript
	applied      int64 // the last event in it
	conversation model.Conversation
	abort        context.CancelFunc // of the latest request or calls
	activity     activity
	runner       chan struct{} // closed when a flow's latest has gone
	mail         chan struct{} // wakes a remote agent's latest errand
}

// activity is when an agent last showed progress that the log does not record.
type activity struct{ sinceEpoch atomic.Int64 }

// epoch lets a reading of the monotonic clock fit in an integer.
var epoch = time.Now()

func (a *activity) mark()           { a.sinceEpoch.Store(int64(time.Since(epoch))) }
func (a *activity) last() time.Time { return epoch.Add(time.Duration(a.sinceEpoch.Load())) }

type alarmKey struct {
	kind turn.AlarmKind
	id   string
}

func (w *writer) agent(id string) *agent {
	a := w.agents[id]
	if a == nil {
		a = &agent{}
		w.agents[id] = a
	}
	return a
}

// perform follows a stored step: transcripts first, then actions.
func (w *writer) perform(step turn.Output) error {
	var prompt int64
	for i := range step.Events {
		e := &step.Events[i]
		switch w.follow(e); {
		case e.Agent != chat.Lead:
		case e.Type == chat.LetterPosted && e.Letter.Instructs():
			prompt = e.Seq
		case e.Type == chat.TurnStarted && (prompt != 0 || e.Job != ""):
			w.cfg.Host.TurnBegan(cmp.Or(prompt, e.Seq))
		case e.Type == chat.LessonOwed:
			w.cfg.Learn()
		case e.Type == chat.TurnEnded:
			w.cfg.Host.TurnEnded()
		}
	}
	for _, action := range step.Actions {
		var err error
		switch action := action.(type) {
		case turn.Ask:
			err = w.ask(action)
		case turn.Compact:
			err = w.compact(action)
		case turn.AskAside:
			err = w.askAside(action)
		case turn.Run:
			a := w.agent(action.Agent)
			w.start(a, func(ctx context.Context) { w.run(ctx, action, &a.activity) })
		case turn.Prepare:
			a := w.agent(action.Agent)
			w.start(a, func(ctx context.Context) { w.prepare(ctx, action, &a.activity) })
		case turn.Conduct:
			w.conduct(action)
		case turn.Delegate:
			err = w.delegate(action)
		case turn.Funded:
			w.funded(action)
		case turn.Check:
			w.start(w.agent(action.Agent), func(ctx context.Context) { w.check(ctx, action) })
		case turn.Review:
			w.start(w.agent(action.Agent), func(ctx context.Context) {
				w.report(turn.Reviewed{Op: action.Op, Objection: w.cfg.Host.Review(ctx, action)})
			})
		case turn.Land:
			w.start(w.agent(action.Agent), func(ctx context.Context) { w.land(ctx, action) })
		case turn.Abort:
			w.agent(action.Agent).abort()
		case turn.StartJob:
			w.jobs.admit(w.ctx, action)
			w.startCommand(action.Call)
		case turn.StopJob:
			w.jobs.stop(action)
		case turn.Alarm:
			w.arm(action)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) follow(e *chat.Event) {
	a := w.agent(e.Agent)
	switch e.Type {
	case chat.TranscriptStarted:
		if a.conversation = nil; a.transcript == nil && !e.Transcript.Keep {
			a.transcript, a.applied = &chat.Transcript{}, 0
		}
	case chat.LetterPosted:
		signal(a.mail)
	case chat.TurnEnded:
		if e.Agent != chat.Lead {
			a.transcript, a.conversation = nil, nil
			w.disarm(e.Agent, turn.WaveAlarm, turn.ServerAlarm)
		}
	case chat.JobEnded:
		w.disarm(e.Job, turn.DeadlineAlarm, turn.ProgressAlarm)
		fallthrough
	case chat.Noted, chat.ApprovalAsked, chat.ApprovalAnswered:
		w.tell(e)
	}
	if a.transcript != nil && e.Seq > a.applied {
		a.transcript.Apply(e)
		a.applied = e.Seq
	}
}

// transcribed returns an agent with its transcript, read from the log if need be.
func (w *writer) transcribed(id string, base int64) (*agent, error) {
	a := w.agent(id)
	if a.transcript == nil {
		a.transcript = &chat.Transcript{}
		for e, err := range w.read(id, base-1) {
			if err != nil {
				return nil, err
			}
			a.transcript.Apply(e)
			a.applied = e.Seq
		}
	}
	return a, nil
}

// start runs an agent's next piece of work, which an Abort stops.
func (w *writer) start(a *agent, work func(context.Context)) {
	ctx, cancel := context.WithCancel(w.ctx)
	a.abort = cancel
	w.workers.Go(func() {
		defer cancel()
		work(ctx)
	})
}

func (w *writer) arm(alarm turn.Alarm) {
	w.disarm(alarm.ID, alarm.Kind)
	watched := &w.agent(alarm.Agent).activity
	w.alarms[alarmKey{alarm.Kind, alarm.ID}] = time.AfterFunc(alarm.After, func() {
		w.report(turn.Ring{Alarm: alarm, ActiveAt: watched.last()})
	})
}

func (w *writer) disarm(id string, kinds ...turn.AlarmKind) {
	for _, kind := range kinds {
		if timer := w.alarms[alarmKey{kind, id}]; timer != nil {
			timer.Stop()
			delete(w.alarms, alarmKey{kind, id})
		}
	}
}
