package engine

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/turn"
)

// syncAfter bounds what a power cut can take. A killed process loses nothing.
const syncAfter = time.Second

// snapshotEvery bounds the events that are replayed after a kill, or to look at a session that runs elsewhere.
const snapshotEvery = 10_000

// batch is the steps that one transaction stores.
type batch struct {
	steps []turn.Output
	done  chan struct{} // closed once they are stored and acted on, or err is set
	err   error
}

func newBatch() *batch { return &batch{done: make(chan struct{})} }

// writer is the goroutine that stores batches and then starts their actions.
type writer struct {
	*Engine
	work, dirty, quit chan struct{}
	running           sync.WaitGroup
	unsynced          atomic.Bool
	snapshotted       int64 // the events that the latest snapshot covers

	agents map[string]*agent
	alarms map[alarmKey]*time.Timer
}

func startWriter(e *Engine) *writer {
	w := &writer{
		Engine: e, snapshotted: e.loaded, work: make(chan struct{}, 1), dirty: make(chan struct{}, 1), quit: make(chan struct{}),
		agents: map[string]*agent{}, alarms: map[alarmKey]*time.Timer{},
	}
	w.running.Go(w.write)
	w.running.Go(w.sync)
	return w
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (w *writer) wake() { signal(w.work) }

func (w *writer) write() {
	for {
		select {
		case <-w.work:
			w.commit()
		case <-w.quit:
			w.commit() // so that nobody waits on the last batch
			return
		}
	}
}

func (w *writer) commit() {
	w.mu.Lock()
	b, standing, before := w.pending, w.standing(), w.stored
	w.pending, b.err = newBatch(), w.err
	snapshot := w.snapshotIfDue() // now, while the state is that after this batch
	w.mu.Unlock()
	defer close(b.done)
	if b.err != nil {
		return
	}
	if standing.Seq > before.Seq || standing.closed != before.closed {
		if b.err = w.store(b, standing); b.err != nil {
			w.fail(b.err)
			return
		}
	}
	if snapshot != nil {
		_ = w.cfg.Log.SaveSnapshot(snapshot) // only a cache
	}
	if standing.Working { // whoever hears of a turn's start can then wait for it; its end is told last
		w.mu.Lock()
		w.stored = standing
		w.mu.Unlock()
	}
	for _, step := range b.steps {
		w.feed.publish(w.cfg.Log.ID(), step.Events)
		if b.err = w.perform(step); b.err != nil {
			w.fail(b.err)
			return
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.stored = standing; standing.Working != before.Working || standing.closed != before.closed {
		w.announce()
	}
}

func (w *writer) snapshotIfDue() []byte {
	if w.state.Seq-w.snapshotted < snapshotEvery {
		return nil
	}
	w.snapshotted = w.state.Seq
	snapshot, err := w.state.Snapshot()
	if err != nil { // Close reports it
		return nil
	}
	return snapshot
}

func (w *writer) store(b *batch, standing Standing) error {
	events := make([][]chat.Event, len(b.steps))
	for i, step := range b.steps {
		events[i] = step.Events
	}
	if err := w.cfg.Log.Append(w.heading(events, standing), events...); err != nil {
		return err
	}
	if !w.unsynced.Swap(true) {
		signal(w.dirty)
	}
	return nil
}

// sync takes the wait for the disk off the path of a step.
func (w *writer) sync() {
	for {
		select {
		case <-w.dirty:
		case <-w.quit:
			return
		}
		select {
		case <-time.After(syncAfter):
		case <-w.quit:
			return
		}
		w.unsynced.Store(false)
		if err := w.cfg.Log.Sync(); err != nil {
			w.fail(err)
		}
	}
}

func (w *writer) stop() error {
	close(w.quit)
	w.running.Wait()
	for _, timer := range w.alarms {
		timer.Stop()
	}
	if w.unsynced.Load() {
		return w.cfg.Log.Sync()
	}
	return nil
}
