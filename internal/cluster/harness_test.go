package cluster

import (
	"context"
	"errors"
	"io"
	"iter"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tutti/tutti/internal/store"
)

// patience bounds a test. Only a failing one uses it up.
const patience = time.Minute

// site is a hub behind a real server, and an owner in another process's place.
type site struct {
	t    *testing.T
	ctx  context.Context
	opts HubOptions
	hub  atomic.Pointer[Hub]
	url  string
	// unrouted counts down requests that a proxy answers as if there were no hub behind it.
	unrouted atomic.Int64
	owner    *Owner
}

func newSite(t *testing.T, lease time.Duration) *site {
	t.Parallel()
	home, err := store.Open(t.TempDir())
	check(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	s := &site{t: t, ctx: ctx, opts: HubOptions{Store: home, Dir: t.TempDir(), Lease: lease, Warn: func(text string) { t.Log(text) }}}
	s.hub.Store(NewHub(s.opts))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		id, valid, _ := RosterOf(home).Identify(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
		if s.unrouted.Add(-1) >= 0 {
			http.NotFound(w, r)
		} else if !valid && r.Header.Get("Authorization") != "Bearer own" {
			w.WriteHeader(http.StatusUnauthorized)
		} else if err := s.hub.Load().Accept(w, r, id); isRefusal(err) {
			w.WriteHeader(http.StatusConflict)
			_, _ = w.Write(pack(map[string]any{"error": map[string]string{"message": err.Error()}}, nil))
		} else if err != nil {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	s.url = server.URL
	t.Cleanup(func() {
		cancel()
		s.hub.Load().Close()
		server.Close()
		check(t, home.Close())
	})
	s.owner, err = Dial(ctx, s.with("own"))
	check(t, err)
	t.Cleanup(s.owner.Close)
	return s
}

func isRefusal(err error) bool {
	_, refused := errors.AsType[Refusal](err)
	return refused
}

func (s *site) with(token string) Finder {
	return func() (Endpoint, error) { return Endpoint{s.url, token, new(http.Client)}, nil }
}

// restart has the hub away for a time.
func (s *site) restart(away time.Duration) {
	s.hub.Load().Close()
	time.Sleep(away)
	next := NewHub(s.opts)
	check(s.t, next.Recover(s.ctx))
	s.hub.Store(next)
}

// hand is a worker that can be cut off.
type hand struct {
	*Worker
	s   *site
	off atomic.Bool
}

func (s *site) worker(name string, slots int, labels ...string) *hand {
	return s.workerWith("own", WorkerInfo{Name: name, Slots: slots, Labels: labels})
}

func (s *site) workerWith(token string, info WorkerInfo) *hand {
	h := &hand{s: s}
	h.Worker = Join(func() (Endpoint, error) {
		if h.off.Load() {
			return Endpoint{}, ErrAway
		}
		return s.with(token)()
	}, info, func(error) {})
	s.t.Cleanup(h.Close)
	_, err := s.owner.Await(s.ctx, info.Name)
	check(s.t, err)
	return h
}

func (h *hand) cut() {
	h.off.Store(true)
	if conn := h.present(); conn != nil {
		conn.hangUp()
	}
}

func (h *hand) take() *Lease {
	h.s.t.Helper()
	lease, err := h.Take(h.s.ctx)
	check(h.s.t, err)
	return lease
}

func (s *site) offer(id, label string) *Job {
	s.t.Helper()
	j := s.owner.Job(id)
	check(s.t, j.Offer(s.ctx, label))
	return j
}

// reports leaves out the hub's word on whether the job is stranded, which comes by the clock.
func (s *site) reports(j *Job, after uint64) iter.Seq2[Report, error] {
	return func(yield func(Report, error) bool) {
		for r, err := range j.Reports(s.ctx, after) {
			if r.Kind != Stranded && r.Kind != Reached && !yield(r, err) {
				return
			}
		}
	}
}

// story is a job's stored reports up to its Done, in short.
func (s *site) story(j *Job) string {
	s.t.Helper()
	var told []string
	for r, err := range s.reports(j, 0) {
		check(s.t, err)
		if told = append(told, strings.TrimSpace(string(r.Kind)+" "+r.Worker+string(rune('0'+r.Attempt))+" "+string(r.Body))); r.Kind == Done {
			break
		}
	}
	return strings.Join(told, ", ")
}

func (s *site) ended(l *Lease, want error) {
	s.t.Helper()
	select {
	case <-l.Context().Done():
	case <-s.ctx.Done():
	}
	is(s.t, context.Cause(l.Context()), want)
}

func pull[T any](t *testing.T, all iter.Seq2[T, error]) func() T {
	next, stop := iter.Pull2(all)
	t.Cleanup(stop)
	return func() T {
		t.Helper()
		value, err, _ := next()
		check(t, err)
		return value
	}
}

func text(from io.ReadCloser, err error) string {
	var data []byte
	if err == nil {
		data, err = io.ReadAll(from)
	}
	if err != nil {
		return err.Error()
	}
	return string(data)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func is(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("got the error %v, want %v", got, want)
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %.300v, want %.300v", any(got), any(want))
	}
}
