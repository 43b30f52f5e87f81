package host

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/cluster"
	"github.com/tutti/tutti/internal/engine"
	"github.com/tutti/tutti/internal/excerpt"
	"github.com/tutti/tutti/internal/hook"
	"github.com/tutti/tutti/internal/remote"
)

const (
	// hubPatience is how long the start of a remote agent waits for the hub.
	hubPatience = 10 * time.Second
	// hubLookEvery is how often a job that is under way looks for a hub that has gone.
	hubLookEvery = 500 * time.Millisecond
	// recapBytes bounds what a remote agent is told of its earlier turns.
	recapBytes = 64 << 10
)

// PlaceOn moves work that is about to start to the workers with a label. Its
// worktree holds what goes out and what comes back.
func (h *Host) PlaceOn(spec chat.AgentSpec, label, key string) (_ chat.AgentSpec, err error) {
	if h.Guest != nil {
		return spec, errors.New("you are on a worker already, and your sub-agents run beside you; leave on out")
	}
	if spec.On, err = cluster.CheckName(label); err != nil {
		return spec, err
	}
	if err := h.repo.Check(); err != nil {
		return spec, fmt.Errorf("the files cannot be sent to a worker: %w. Or leave on out", err)
	}
	return h.isolate(spec, key)
}

// sendOff is PlaceOn for a sub-agent, whose owner learns at once if there is no hub or no such worker.
func (h *Host) sendOff(spec chat.AgentSpec, label, key string) (_ chat.AgentSpec, caveat string, err error) {
	if spec, err = h.PlaceOn(spec, label, key); err != nil {
		return spec, "", err
	}
	ctx, cancel := context.WithTimeout(context.Background(), hubPatience)
	defer cancel()
	hub, err := h.hub(ctx)
	if err != nil {
		return spec, "", err
	}
	return spec, remote.Unmatched(ctx, hub, spec.On), nil
}

func (h *Host) hub(ctx context.Context) (*cluster.Owner, error) {
	hub, err := h.Cluster(ctx)
	if err != nil {
		return nil, fmt.Errorf("work cannot be sent to a worker: %w. Workers join a hub with 'tutti worker'; to work on this machine, leave on out", err)
	}
	return hub, nil
}

func (h *Host) awaitHub(ctx context.Context) (*cluster.Owner, error) {
	for tick := time.Tick(hubLookEvery); ; {
		select {
		case <-tick:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		if hub, err := h.Cluster(ctx); err == nil {
			return hub, nil
		}
	}
}

// hold keeps others from a remote agent's worktree, to which changes may come even after its end.
func (h *Host) hold(spec chat.AgentSpec) (release func()) {
	if spec.On == "" {
		return func() {}
	}
	held, _ := h.remotes.LoadOrStore(spec.Root, new(sync.Mutex))
	held.(*sync.Mutex).Lock()
	return held.(*sync.Mutex).Unlock
}

// Delegate implements engine.Host.
func (h *Host) Delegate(ctx context.Context, brief engine.Brief, errand engine.Errand) {
	spec, s := errand.Standing().Spec, h.Settings
	work := &remote.AgentWork{
		Model: spec.Model, Effort: spec.Effort, Profile: spec.Profile, Limits: spec.Limits, Personality: s.Personality,
		LeadModel: errand.Standing().LeadModel, Profiles: h.stack.Profiles(),
		MaxAgents: s.MaxAgents, MaxDepth: brief.Depth, MaxSteps: s.MaxSteps, Recap: recap(brief.Messages),
	}
	if work.Effort == "" {
		work.Effort = s.Effort
	}
	for _, t := range brief.Prompt.Tools {
		work.Tools = append(work.Tools, t.Name)
	}
	h.delegate(ctx, remote.Work{Agent: work}, errand)
}

// delegate has a worker do some work on the errand's worktree, and returns once the errand has ended or ctx has.
func (h *Host) delegate(ctx context.Context, work remote.Work, errand engine.Errand) {
	spec := errand.Standing().Spec
	defer h.hold(spec)()
	hub, err := h.hub(ctx)
	if at := errand.Standing().Remote; err != nil && at.Job != "" { // the job may be half done, so it is not given up
		errand.Record(chat.Event{Type: chat.RemoteMoved, Remote: &at, Text: "the hub is away, so it waits for 'tutti serve' until its deadline"})
		err = errand.Rest(ctx, func() (err error) {
			hub, err = h.awaitHub(ctx)
			return err
		})
	}
	switch {
	case ctx.Err() != nil:
	case err != nil:
		_ = errand.Return(chat.Outcome{Status: chat.Failed, Cause: err.Error()}) // a failed engine has nobody to tell
	default:
		remote.Follow(ctx, hub, spec.On, errand.Standing().Remote, owner{errand, h, spec, work}, errand.Return)
	}
}

// recap tells of the tasks that an agent has answered. The rest of those turns stayed on their workers.
func recap(messages []chat.Message) string {
	var told, unanswered []string
	for _, m := range messages {
		if m.Role == chat.Assistant {
			told, unanswered = append(append(told, unanswered...), "You reported:\n"+m.Text()), nil
		}
		for _, b := range m.Blocks {
			if b.Instruction {
				unanswered = append(unanswered, "You were asked:\n"+chat.Instruction(b).Text)
			}
		}
	}
	if told == nil {
		return ""
	}
	return "This goes on from your earlier work, of which you have only the following. Read any file again before you rely on it.\n\n" +
		excerpt.Ends(strings.Join(told, "\n\n"), recapBytes)
}

// rules returns those that a worker must keep to.
func (h *Host) rules() remote.Rules {
	s := h.Settings
	// On a worker, ~ is another folder. A rule that forbids holds for both.
	spelt := func(rules []string) []string {
		for _, rule := range rules {
			if tool, path, found := strings.Cut(rule, "(~/"); found && h.Places.UserHome != "" {
				rules = append(slices.Clip(rules), tool+"("+h.Places.UserHome+"/"+path)
			}
		}
		return rules
	}
	return remote.Rules{
		Allow: s.Allow, Ask: spelt(s.Ask), Deny: spelt(h.bounds.Deny), Offline: !s.Sandbox.Network, AskInstalls: s.Policy.Installs == "ask",
		Servers: slices.Sorted(maps.Keys(s.MCP)), Hooked: h.hooks.Has(hook.BeforeCall),
	}
}
