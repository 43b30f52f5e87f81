package tutti

import (
	"fmt"
	"slices"

	"github.com/tutti/tutti/internal/guard/gate"
)

// Modes lists those that a session in dir may have. On a worker, they end with its own.
func (h *Hub) Modes(dir string) ([]string, error) {
	if h.offer == nil {
		return Modes, nil
	}
	there, err := h.runtime.In(dir)
	if err != nil {
		return nil, err
	}
	cfg, err := there.CheckOptions(h.defaults)
	return Modes[:slices.Index(Modes, cfg.Mode)+1], err
}

// allowsMode refuses, in a worker's hub, a mode that is freer than the worker's own.
func (st *seat) allowsMode(mode string) error {
	if st == nil || st.hub.offer == nil || slices.Index(Modes, mode) <= slices.Index(Modes, st.base.Mode) {
		return nil
	}
	return Usagef("worker %s allows no more than mode %s; for mode %s, start it with --mode %[3]s", st.hub.offer.Worker, st.base.Mode, mode)
}

// allowsChange refuses what passes no gate, on a worker whose own mode in dir is read.
func (r *Runtime) allowsChange(dir, what string) error {
	if r.offer() == nil {
		return nil
	}
	modes, err := r.hub.Modes(dir)
	if err == nil && !slices.Contains(modes, string(gate.Ask)) {
		err = Usagef("worker %s runs in mode read, so it allows no %s; start it with another --mode", r.offer().Worker, what)
	}
	return err
}

// allowsFlow has a worker open no file that a caller names: an error would quote it.
func (o *Offer) allowsFlow(nameOrFile string) error {
	if o == nil || !IsFlowFile(nameOrFile) {
		return nil
	}
	return Usagef("worker %s reads no flow file by its path; name one of its flows, or send the file's text", o.Worker)
}

// allowsAnswer keeps a worker's callers from widening its rules.
func (st *seat) allowsAnswer(answer Answer) error {
	if st == nil || st.hub.offer == nil || answer != AllowAlways {
		return nil
	}
	return Usagef("worker %s keeps no lasting approval from a hub; allow it for this session, or add a rule on that machine", st.hub.offer.Worker)
}

// confine holds a session in a worker's hub to the worker's own mode, rules and limits.
func (st *seat) confine(cfg *Config, opts SessionOptions) error {
	if st == nil || st.hub.offer == nil {
		return nil
	}
	worker, own := st.hub.offer.Worker, st.base
	if err := st.allowsMode(cfg.Mode); err != nil && opts.Mode != "" {
		return err
	} else if err != nil { // it was only a default, or the worker has become stricter
		cfg.Mode = own.Mode
	}
	for _, rule := range cfg.Allow {
		if !slices.Contains(own.Allow, rule) {
			return Usagef("worker %s takes no allow rule from a hub; start it with --allow %q, or approve each call", worker, rule)
		}
	}
	lowered := func(name string, limit any) {
		opts.Warn(fmt.Sprintf("worker %s keeps to its own --%s %v", worker, name, limit))
	}
	atMost(&cfg.MaxAgents, own.MaxAgents, "max-agents", lowered)
	atMost(&cfg.MaxDepth, own.MaxDepth, "max-depth", lowered)
	atMost(&cfg.MaxSteps, own.MaxSteps, "max-steps", lowered)
	if own.MaxCost > 0 && (cfg.MaxCost == 0 || cfg.MaxCost > own.MaxCost) {
		cfg.MaxCost = own.MaxCost
		lowered("max-cost", own.MaxCost)
	}
	if own.Timeout > 0 && (cfg.Timeout == 0 || cfg.Timeout > own.Timeout) {
		cfg.Timeout = own.Timeout
		lowered("timeout", own.Timeout)
	}
	return nil
}

func atMost(value *int, limit int, name string, lowered func(string, any)) {
	if *value > limit {
		*value = limit
		lowered(name, limit)
	}
}
