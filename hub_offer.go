package tutti

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/guard"
	"github.com/tutti/tutti/internal/guard/gate"
)

// Offer makes a Hub a worker's, whose callers are on another machine. Its Runtime
// then finds no directory or session but those in and below Dirs, and no session
// gets more rights than the hub's own settings give.
type Offer struct {
	// Worker is the worker's name. A home has one such hub for each, beside its own.
	Worker string
	// Dirs are absolute, with links resolved. There is at least one.
	Dirs []string
}

// offerable resolves dirs, and warns of one that reaches further than it seems to.
func (r *Runtime) offerable(dirs []string, warn func(string)) (resolved []string, _ error) {
	for _, dir := range dirs {
		places, err := config.Locate(r.getenv, dir)
		switch {
		case strings.TrimSpace(dir) == "":
			return nil, Usagef("a directory to offer is blank; give its path")
		case err != nil:
			cause, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "working directory: "), "; run tutti")
			return nil, Usagef("cannot offer %s: %s", dir, cause)
		case slices.Contains(resolved, places.Dir):
			continue
		case places.Root != places.Dir:
			warn(fmt.Sprintf("a session in %s can read and change all of its repository, %s", places.Dir, places.Root))
		}
		resolved = append(resolved, places.Dir)
	}
	return resolved, nil
}

// Offer is nil unless the hub is a worker's.
func (h *Hub) Offer() *Offer { return h.offer }

func (r *Runtime) offer() *Offer {
	if r.hub == nil {
		return nil
	}
	return r.hub.offer
}

// Covers reports whether dir, which has no links, is on offer. With no offer, any is.
func (o *Offer) Covers(dir string) bool {
	return o == nil || slices.ContainsFunc(o.Dirs, func(offered string) bool {
		_, inside := guard.Within(offered, dir)
		return inside
	})
}

func (o *Offer) worker() string {
	if o == nil {
		return ""
	}
	return o.Worker
}

// own keeps a worker's record or file apart from that of the home's hub.
func (o *Offer) own(name string) string { return strings.TrimSuffix(name+"."+o.worker(), ".") }

// placesIn says of a directory that is not on offer only that, whether it exists or not.
func (r *Runtime) placesIn(dir string) (config.Places, error) {
	places, err := config.Locate(r.getenv, dir)
	o := r.offer()
	if err == nil && !o.Covers(places.Dir) || err != nil && !o.Covers(filepath.Clean(dir)) {
		return config.Places{}, fmt.Errorf("worker %s does not offer %s, only %s", o.Worker, dir, strings.Join(o.Dirs, ", "))
	}
	return places, err
}

// workerSession notes that a session began on a worker. A hub in the same home lists it as the worker's.
type workerSession struct {
	Worker string `json:"worker"`
}

func (r *Runtime) workerSessions() Records[workerSession] {
	return RecordsOf[workerSession](r, "hub.began")
}

// BeganOn names the worker with this home on which a session began, if it did on one.
func (h *Hub) BeganOn(session string) string {
	began, _, _ := h.runtime.workerSessions().Get(session) // then it is listed like any other
	return began.Worker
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
	there, err := r.In(dir)
	if err != nil {
		return err
	}
	cfg, err := there.CheckOptions(r.hub.defaults)
	if err == nil && cfg.Mode == string(gate.Read) {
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
