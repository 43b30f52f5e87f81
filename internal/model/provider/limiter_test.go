package provider

import (
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/rig/standin"
)

// together has n agents take a step at once, on two models of one provider.
func together(t *testing.T, r *Registry, n int) []*agent {
	agents := make([]*agent, n)
	var running sync.WaitGroup
	for i := range agents {
		agents[i] = newAgent(t, r, []string{claudeRef, "anthropic/claude-haiku-5-5"}[i%2])
		running.Go(func() { agents[i].step() })
	}
	running.Wait()
	return agents
}

func arrivals(entries []standin.Entry, since time.Time) (times []time.Duration) {
	for _, e := range entries {
		times = append(times, time.Duration(e.ArrivalNS-since.UnixNano()))
	}
	slices.Sort(times)
	return times
}

func TestOneRateLimitPausesTheProviderAndItRampsBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, start := play(t, Options{}, faulty(standin.Fault{Status: 429, RetryAfter: new(20)})), time.Now()
		var first sync.WaitGroup
		first.Go(func() { together(t, server.Registry, 1) })
		defer first.Wait()
		synctest.Wait()

		hurried := newAgent(t, server.Registry, claudeRef)
		hurried.HasFallback = true
		hurried.fail(chat.RateLimited, "in 20s")
		newAgent(t, server.Registry, gptRef).step()
		wantElapsed(t, start, 0, 0)

		for _, a := range together(t, server.Registry, 100) {
			if waits := a.eventsOf(chat.Retrying); len(waits) != 1 || waits[0].Retry.DelayMS != 20_000 {
				t.Fatalf("a paused agent was told %+v", waits)
			}
		}
		first.Wait()
		after := arrivals(server.requests(), start)[2:]
		if after[0] != 20*time.Second || after[9] < 21*time.Second || after[100] > 25*time.Second {
			t.Errorf("want a ramp from 20s: %v", after)
		}
		start = time.Now()
		together(t, server.Registry, 100)
		wantElapsed(t, start, 0, 0)
	})
}

func TestConfiguredLimits(t *testing.T) {
	for name, tc := range map[string]struct {
		endpoint Endpoint
		agents   int
		last     time.Duration // when the last request arrives; each takes 1 s
	}{
		"none":                {Endpoint{}, 1024, 0},
		"requests per minute": {Endpoint{RequestsPerMinute: 30}, 10, 18 * time.Second},
		"at once":             {Endpoint{MaxConcurrent: 3}, 10, 3 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				server := play(t, Options{Providers: map[string]Endpoint{"anthropic": tc.endpoint}}, steps(standin.Step{Text: "ok", DelayMS: 1000}))
				start := time.Now()
				together(t, server.Registry, tc.agents)
				if times := arrivals(server.requests(), start); times[0] != 0 || times[tc.agents-1] != tc.last {
					t.Errorf("requests arrived from %v to %v, want 0s to %v", times[0], times[tc.agents-1], tc.last)
				}
			})
		})
	}
}
