package tutti

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/gofrs/flock"

	"github.com/tutti/tutti/internal/cluster"
)

// WorkerOptions configures a Worker.
type WorkerOptions struct {
	// Hub is called before each attempt to connect. Runtime.ReachHub is the home's own.
	Hub func() (Endpoint, error)
	// Name is by default the machine's, with a number if the home has a worker of that name running.
	Name   string
	Labels []string
	// Dirs are the directories in which it offers sessions.
	Dirs []string
	// Slots is how many jobs it takes at once.
	Slots int
	// Version is shown in the hub's list.
	Version string
	// Session is what the sessions of its jobs start from.
	Session SessionOptions
	// Status is called with nil when it has connected, and with the cause when it has not, or no longer.
	Status func(error)
}

// Worker does jobs for a hub. It is safe for concurrent use.
type Worker struct {
	runtime *Runtime
	opts    WorkerOptions
	name    string
	// dir is its own folder, for as long as it holds lock.
	dir  string
	lock *flock.Flock
	link *cluster.Worker

	draining context.Context
	drain    context.CancelFunc
}

// Worker returns a worker that joins its hub in the background. Call Run, and then Close.
func (r *Runtime) Worker(opts WorkerOptions) (*Worker, error) {
	own := *r
	own.environ = slices.DeleteFunc(slices.Clone(r.environ), func(entry string) bool { return strings.HasPrefix(entry, tokenVariable+"=") })
	w := &Worker{runtime: &own, opts: opts}
	if opts.Status == nil {
		w.opts.Status = func(error) {}
	}
	if opts.Session.Warn == nil {
		w.opts.Session.Warn = func(string) {}
	}
	var err error
	if w.opts.Dirs, err = r.offerable(opts.Dirs, w.opts.Session.Warn); err != nil {
		return nil, err
	}
	info, err := WorkerInfo{
		Name: cmp.Or(opts.Name, machineName()), Labels: opts.Labels, Dirs: w.opts.Dirs, Slots: opts.Slots,
		OS: runtime.GOOS + "/" + runtime.GOARCH, Version: opts.Version,
	}.Check()
	if err != nil {
		return nil, usage(err)
	}
	if err := w.takeName(info.Name); err != nil {
		return nil, err
	}
	if err := w.depot().Check(); err != nil && opts.Slots > 0 { // it would fail each job at once, and so draw the next
		return nil, errors.Join(usage(err), w.lock.Close())
	}
	info.Name = w.name
	w.draining, w.drain = context.WithCancel(context.Background())
	w.link = cluster.Join(opts.Hub, info, w.opts.Status)
	return w, nil
}

func machineName() string {
	const room = 50
	host, _ := os.Hostname() // then it is just a worker
	host, _, _ = strings.Cut(host, ".")
	name, _ := cluster.CheckName(host[:min(len(host), room)])
	return cmp.Or(name, "worker")
}

// workersFolder is in the state folder, and has a folder for each of the home's workers.
const workersFolder = "workers"

func workerLock(dir string) *flock.Flock { return flock.New(dir + ".lock") }

func (w *Worker) takeName(wanted string) error {
	folder := filepath.Join(w.runtime.places.State, workersFolder)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	w.name = wanted
	for n := 2; ; n++ {
		w.dir, w.lock = filepath.Join(folder, w.name), workerLock(filepath.Join(folder, w.name))
		switch got, err := w.lock.TryLock(); {
		case err != nil:
			return err
		case got:
			return os.MkdirAll(w.dir, 0o700)
		case w.opts.Name != "":
			return Usagef("this home has a worker called %s already; stop it first, or give this one another --name", w.name)
		}
		w.name = fmt.Sprintf("%s-%d", wanted, n)
	}
}

// Name returns the worker's name, which is also one of its labels.
func (w *Worker) Name() string { return w.name }

// Runtime returns the home without the worker's token in its environment.
func (w *Worker) Runtime() *Runtime { return w.runtime }

// Run does jobs until it has drained, or the hub refuses it, or ctx ends, which stops those under way.
func (w *Worker) Run(ctx context.Context) error {
	defer context.AfterFunc(ctx, w.Drain)()
	var jobs sync.WaitGroup
	defer jobs.Wait()
	defer w.drain()
	jobs.Go(func() { w.sweep(w.draining) })
	if err := w.take(w.draining, func(lease *cluster.Lease) { jobs.Go(func() { w.attempt(ctx, lease) }) }); err != nil {
		return err
	}
	finishing, finished := context.WithCancel(ctx)
	go func() {
		defer finished()
		jobs.Wait()
	}()
	return w.take(finishing, func(late *cluster.Lease) { _ = late.Release(finishing) }) // or Close does
}

func (w *Worker) take(ctx context.Context, each func(*cluster.Lease)) error {
	for ctx.Err() == nil {
		if lease, err := w.link.Take(ctx); err == nil {
			each(lease)
		} else if ctx.Err() == nil {
			return refusal(err)
		}
	}
	return nil
}

// attempt leaves a lease that it cannot settle to Close.
func (w *Worker) attempt(ctx context.Context, lease *cluster.Lease) {
	held, stop := context.WithCancel(lease.Context())
	defer stop()
	defer context.AfterFunc(ctx, stop)()
	if err := w.work(held, lease); err == nil {
		_ = lease.Done(ctx)
	} else {
		if held.Err() == nil {
			w.opts.Session.Warn("handing a job back: " + err.Error())
		}
		_ = lease.Release(ctx)
	}
}

// Drain has the worker take no more jobs, so that Run returns once those under way are done.
func (w *Worker) Drain() {
	w.link.Drain()
	w.drain()
}

// Close hands back any job that is not done, and leaves the hub.
func (w *Worker) Close() error {
	w.link.Close()
	return w.lock.Close()
}
