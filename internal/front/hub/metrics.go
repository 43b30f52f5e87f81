package hub

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"runtime/metrics"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/front/api"
)

// counter counts by the value of one label.
type counter struct {
	mu sync.Mutex
	by map[string]int
}

func (c *counter) add(label string, n int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.by == nil {
		c.by = map[string]int{}
	}
	c.by[label] += n
}

func (c *counter) print(page *strings.Builder, name, label, help string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	fmt.Fprintf(page, "# HELP %s %s\n# TYPE %[1]s counter\n", name, help)
	for _, value := range slices.Sorted(maps.Keys(c.by)) {
		fmt.Fprintf(page, "%s{%s=%q} %d\n", name, label, value, c.by[value])
	}
}

// counts are since the hub started.
type counts struct {
	responses, turns, tokens, failures counter
	unsent                             atomic.Int64
}

func (c *counts) note(e *tutti.Event) {
	if u := e.Usage; u != nil {
		c.tokens.add("input", u.Input)
		c.tokens.add("output", u.Output)
		c.tokens.add("cache_read", u.CacheRead)
		c.tokens.add("cache_write", u.CacheWrite)
	}
	switch {
	case e.Type == chat.TurnEnded && e.Agent == tutti.Lead:
		c.turns.add(string(e.Outcome.Status), 1)
	case e.Type == chat.Retrying || e.Type == chat.RequestFailed:
		c.failures.add(string(e.Failure.Kind), 1)
	}
}

func (s *Server) statusRoutes() []api.Route {
	return []api.Route{
		{Pattern: "GET /healthz", ReadOnly: true, Handler: withJSON(s.health)},
		{Pattern: "GET /metrics", ReadOnly: true, Handler: http.HandlerFunc(s.metrics)},
	}
}

// health fails if the hub is stopping or cannot read its store. At the cap it is well, and says so.
func (s *Server) health(*http.Request, none) (object, error) {
	_, err := s.hub.Runtime().Sessions(true, 1)
	refusal := s.hub.Admit()
	capped := errors.Is(refusal, tutti.ErrDailyCost)
	if err == nil && !capped {
		err = refusal
	}
	return object{"status": "ok", "sessions": len(s.hub.Open()), "capped": capped}, err
}

func (s *Server) metrics(w http.ResponseWriter, r *http.Request) {
	workers, err := s.hub.Runtime().Workers(r.Context())
	s.complain("counting the workers", err)
	var connected, slots, busy int
	for _, worker := range workers {
		if busy += worker.Busy; worker.Connected {
			connected, slots = connected+1, slots+worker.Slots
		}
	}
	var page strings.Builder
	gauge := func(name, help string, value any) {
		fmt.Fprintf(&page, "# HELP %s %s\n# TYPE %[1]s gauge\n%[1]s %[3]v\n", name, help, value)
	}
	spent, limit := s.hub.Spent()
	samples := []metrics.Sample{{Name: "/sched/goroutines:goroutines"}, {Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(samples)
	gauge("tutti_sessions_open", "Sessions that the hub has open.", len(s.hub.Open()))
	gauge("tutti_asks_waiting", "Approvals and questions that wait for a person.", len(s.hub.Asks()))
	gauge("tutti_cost_today_dollars", "What the hub's sessions have cost today.", spent)
	gauge("tutti_cost_cap_dollars", "The daily cap, or 0 for none.", limit)
	gauge("tutti_webhook_events_unsent", "Events that webhooks have yet to be sent.", s.counts.unsent.Load())
	gauge("tutti_workers_connected", "Workers that are connected.", connected)
	gauge("tutti_workers_away", "Workers that have joined, and are not connected.", len(workers)-connected)
	gauge("tutti_worker_slots", "Jobs that the connected workers can run at once.", slots)
	gauge("tutti_worker_jobs_running", "Jobs that workers have.", busy)
	gauge("tutti_worker_jobs_waiting", "Jobs that wait for a worker.", s.hub.JobsWaiting())
	gauge("process_start_time_seconds", "When the hub started, in Unix time.", s.started.Unix())
	gauge("go_goroutines", "Goroutines that exist.", samples[0].Value.Uint64())
	gauge("go_memstats_heap_alloc_bytes", "Bytes in heap objects.", samples[1].Value.Uint64())
	s.counts.turns.print(&page, "tutti_turns_total", "status", "Turns of leads that have ended.")
	s.counts.tokens.print(&page, "tutti_tokens_total", "kind", "Tokens that models have counted.")
	s.counts.failures.print(&page, "tutti_model_failures_total", "kind", "Attempts at a model request that failed.")
	s.counts.responses.print(&page, "tutti_http_responses_total", "code", "HTTP requests that have been answered.")
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	_, _ = w.Write([]byte(page.String())) // the client has gone
}
