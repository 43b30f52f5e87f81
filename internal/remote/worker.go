package remote

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/cluster"
	"github.com/tutti/tutti/internal/worktree"
)

// firstPatience is the most that a job keeps a slot before its owner has answered at all.
const firstPatience = 30 * time.Second

// cutOff ends an attempt in such a way that an owner who comes back starts another.
type cutOff string

func (c cutOff) Error() string { return string(c) }

var errStopped = errors.New("its owner called it off")

// Visit is one attempt at a job, on its worker. It is safe for concurrent use.
type Visit struct {
	Work     Work
	Checkout *worktree.Checkout

	lease *cluster.Lease
	// life outlasts the attempt, so that even a stale one says what it spent.
	life  context.Context
	stop  context.CancelCauseFunc
	begun bool

	mu      sync.Mutex
	here    here
	letters []chat.Letter
	answers map[string]*answer // nil while a call waits
	changed chan struct{}      // closed at each order
	silence *time.Timer
	working bool // the owner has answered
}

// Serve does one attempt, for as long as ctx lasts: it checks the owner's files
// out, has run do the work in them, sends back how that ended and what it
// changed, and removes them. Unless it returns an error, the job is done.
func Serve(ctx context.Context, lease *cluster.Lease, depot *worktree.Depot, run func(context.Context, *Visit) chat.Outcome) (chat.Outcome, error) {
	life, die := context.WithCancel(context.WithoutCancel(ctx))
	defer die()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(lastWords, die) })()
	attempt, stop := context.WithCancelCause(ctx)
	v := &Visit{lease: lease, life: life, stop: stop, answers: map[string]*answer{}, changed: make(chan struct{})}
	v.silence = time.AfterFunc(firstPatience, func() { v.Abandon("its owner was not heard from") })
	defer v.silence.Stop()
	var listening sync.WaitGroup
	defer listening.Wait()
	defer stop(nil)
	listening.Go(func() { v.listen(attempt) })

	r := result{Outcome: chat.Outcome{Status: chat.Failed}}
	if problem := v.checkOut(attempt, depot); problem != nil {
		r.Outcome.Cause = problem.Error()
	} else {
		defer func() { _ = v.Checkout.Remove() }() // or else the next sweep does
		r.Outcome = run(attempt, v)
	}
	if cause := context.Cause(attempt); cause != nil && r.Outcome.Status != chat.Done {
		r.Outcome.Status, r.Outcome.Cause = chat.Failed, cause.Error()
		if _, again := errors.AsType[cutOff](cause); again {
			r.Outcome.Status = chat.CutOff
		}
	}
	if r.Changes = v.begun; r.Changes {
		if problem := v.sendChanges(ctx); problem != nil {
			r.Changes, r.Outcome.Status, r.Outcome.Cause = false, chat.Failed, problem.Error()
		}
	}
	if ctx.Err() != nil {
		return r.Outcome, context.Cause(ctx)
	}
	r.Outcome = believed(r.Outcome)
	return r.Outcome, lease.Report(ctx, encode(report{Result: &r}))
}

func (v *Visit) checkOut(ctx context.Context, depot *worktree.Depot) error {
	a, _, err := v.call(ctx, call{Begin: true})
	if err != nil {
		return err
	}
	if a.Work == nil {
		return errors.New("its owner did not say what to do")
	}
	v.Work = *a.Work
	v.Checkout, err = depot.Checkout(ctx, v.Work.Parcel, func(ctx context.Context, have []string) (io.ReadCloser, error) {
		_, id, err := v.call(ctx, call{Fetch: &fetch{have}})
		if err != nil {
			return nil, err
		}
		return v.lease.Get(ctx, id)
	})
	return err
}

// Dir returns the folder of the checkout in which the work is done. Git leaves out one that is empty.
func (v *Visit) Dir() (string, error) {
	root, err := os.OpenRoot(v.Checkout.Root)
	if err != nil {
		return "", err
	}
	below := filepath.FromSlash(cmp.Or(v.Work.Dir, "."))
	return filepath.Join(v.Checkout.Root, below), errors.Join(root.MkdirAll(below, 0o777), root.Close())
}

// Begin marks the files as they are now as not the job's work. Until then, nothing goes back.
func (v *Visit) Begin(ctx context.Context) error {
	err := v.Checkout.Baseline(ctx)
	v.begun = err == nil
	return err
}

func (v *Visit) sendChanges(ctx context.Context) error {
	changes, err := v.Checkout.Pack(ctx)
	if err != nil {
		return err
	}
	return errors.Join(v.lease.Put(ctx, changesBlob, changes), changes.Close())
}

func (v *Visit) listen(ctx context.Context) {
	for stored, err := range v.lease.Orders(ctx) {
		var o order
		if err == nil {
			err = json.Unmarshal(stored.Body, &o)
		}
		if err != nil {
			v.stop(fmt.Errorf("its orders cannot be read: %w", err))
			return
		}
		v.obey(o)
	}
}

func (v *Visit) obey(o order) {
	v.mu.Lock()
	defer v.mu.Unlock()
	switch {
	case o.Stop:
		v.stop(errStopped)
	case o.Letter != nil:
		v.letters = append(v.letters, *o.Letter)
	case o.Here != nil:
		if v.working && !reflect.DeepEqual(o.Here.Rules, v.here.Rules) {
			v.Abandon("its owner's rules have changed")
		}
		v.here = *o.Here
	case o.Answer != nil:
		if _, waits := v.answers[o.Answer.Call]; waits {
			v.answers[o.Answer.Call], v.working = o.Answer, true
		}
	}
	if v.working {
		v.silence.Reset(v.here.Patience)
	} else if v.here.Patience > 0 {
		v.silence.Reset(min(v.here.Patience, firstPatience))
	}
	close(v.changed)
	v.changed = make(chan struct{})
}

// AwaitClose waits until the owner's session has closed. It reports false if ctx ends first.
func (v *Visit) AwaitClose(ctx context.Context) bool { return v.awaitOwner(ctx, false) }

// Pause frees the job's slot until the owner's session is open again. It reports false if ctx ends first.
func (v *Visit) Pause(ctx context.Context) bool {
	defer v.lease.Rest()()
	return v.awaitOwner(ctx, true)
}

func (v *Visit) awaitOwner(ctx context.Context, open bool) bool {
	for {
		v.mu.Lock()
		isOpen, changed := v.here.Epoch != "", v.changed
		v.mu.Unlock()
		if isOpen == open {
			return ctx.Err() == nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return false
		}
	}
}

// Abandon ends the attempt so that an owner who comes back starts another, on the files as they are.
func (v *Visit) Abandon(why string) { v.stop(cutOff(why)) }

// News returns the owner's terms and all its letters, and a channel that is closed when they may have changed.
func (v *Visit) News() (Terms, []chat.Letter, <-chan struct{}) {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.here.Terms, slices.Clip(v.letters), v.changed
}
