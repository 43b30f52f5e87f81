//go:build linux

package bench

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/tutti/tutti/rig/standin"
)

const (
	// In a round the lead says something, reads a line of many files, and waits
	// for sub-agents that read too.
	roundReads, roundAgents, agentReads = 40, 2, 25
	// roundEvents is about how many events tutti stores for that.
	roundEvents = 115
	window      = 200_000

	changedFile, changedText = "notes.txt", "All were read."
)

// longSession is a home whose latest session has about n events.
func longSession(n int) *fixture {
	return &fixture{
		name: fmt.Sprint("session-", n), files: loopSteps, restored: true,
		adopt: func(ctx context.Context, p peer, place scratch, opts Options) error {
			if err := errors.Join(os.RemoveAll(place.state()), os.RemoveAll(filepath.Join(place.repo(), changedFile))); err != nil {
				return err
			}
			if _, err := score(ctx, p, warmUp(scenario{}), place, opts); err != nil {
				return err
			}
			opts.Timeout = time.Hour
			_, err := score(ctx, p, history(n), place, opts)
			return err
		},
	}
}

func resuming(*driver, scratch) standin.Script {
	return standin.Script{{Marker: mainMarker, Improvise: func(req *standin.Request) standin.Step {
		if req.Replies == 0 {
			return standin.Step{Text: "This session has no history."}
		}
		return standin.Step{Text: mainAnswer}
	}}}
}

// resume opens the terminal UI on a stored session of about n events.
func resume(n int) scenario {
	return scenario{
		name: fmt.Sprint("resume-", n), own: true, fixture: longSession(n), resume: true, script: resuming,
		use: func(c *console) ([]Metric, error) {
			figures, err := c.open()
			if err != nil {
				return nil, err
			}
			// A UI may put off loading until it has to make a request.
			answer, err := c.ask()
			return append(figures, lower("Enter to answer ms", answer), peakMemory(treeMemory())), err
		},
	}
}

// history is one long turn, compacted whenever it fills the window, that ends by writing a file.
func history(n int) scenario {
	rounds := int64((n + roundEvents - 1) / roundEvents)
	return scenario{
		name: "history", events: true,
		script: func(_ *driver, place scratch) standin.Script {
			reads := func(n int) (calls []standin.Call) {
				for i := range n {
					calls = append(calls, call("read", object{"path": place.file(i), "limit": 1}))
				}
				return calls
			}
			round := standin.Step{Text: streamedLine, Calls: reads(roundReads)}
			for range roundAgents {
				round.Calls = append(round.Calls, call("agent", object{"task": "Do task " + childMarker(0), "wait": true}))
			}
			var played atomic.Int64
			return standin.Script{
				{Marker: mainMarker, Window: window, Improvise: func(*standin.Request) standin.Step {
					switch left := rounds - played.Add(1); {
					case left >= 0:
						return round
					case left == -1:
						return standin.Step{Calls: []standin.Call{call("write", object{"path": changedFile, "content": changedText + "\n"})}}
					}
					return standin.Step{Text: "That was all."}
				}},
				{Marker: childMarker(0), Steps: []standin.Step{{Calls: reads(agentReads)}}},
				{Side: true, Final: "The job is " + mainMarker},
			}
		},
		judge: func(t *trial) ([]Metric, error) {
			if events := bytes.Count(t.printed, []byte(`"seq":`)); events < n*9/10 {
				return nil, fmt.Errorf("tutti printed %d events, want about %d", events, n)
			}
			return nil, nil
		},
	}
}
