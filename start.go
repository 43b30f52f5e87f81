package tutti

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/engine"
	"github.com/tutti/tutti/internal/guard/gate"
	"github.com/tutti/tutti/internal/host"
	"github.com/tutti/tutti/internal/model"
	"github.com/tutti/tutti/internal/tool"
	"github.com/tutti/tutti/internal/turn"
)

// SessionOptions says which session to start, and how.
type SessionOptions struct {
	// Resume is a stored session to go on with, in its own directory.
	Resume *Summary
	// These override the configuration. Without them a resumed session keeps
	// its model and effort, and its mode and cost limit unless the configured
	// ones are stricter. It always keeps its deny rules.
	Model, Effort, Mode string
	MaxCost             *float64
	// Configure may change the other settings after they are loaded.
	Configure func(*Config)
	// Attended says that someone will call Answer for each approval_asked
	// event. Otherwise such calls are refused at once.
	Attended bool
	// Questions says that someone will call Respond for each question_asked
	// event. A new session then has the ask tool.
	Questions bool
	// FlowQuestions is Questions without the ask tool, for one who can only pick an option.
	FlowQuestions bool
	// ApproveSteps answers every approve and revise of a flow with yes.
	ApproveSteps bool
	// ModelOptional lets the session start with no key, for a flow of commands.
	ModelOptional bool
	// OneTurn stops all work when the lead's turn ends, as 'tutti run' does.
	OneTurn bool
	// Profile is the lead's, in a new session.
	Profile string
	// Tools are offered beside the built-in ones, in a new session. When you
	// resume it, pass them again.
	Tools []Tool
	// Schedules offers the schedule tool in a new session, for one that a hub keeps.
	Schedules bool
	// Warn is told what was ignored or chosen, from any goroutine.
	Warn func(string)

	only  model.Model
	guest *host.Guest
}

// Configuring returns the options with configure run after their own Configure.
func (o SessionOptions) Configuring(configure func(*Config)) SessionOptions {
	first := o
	o.Configure = func(cfg *Config) {
		first.configure(cfg)
		configure(cfg)
	}
	return o
}

func (o SessionOptions) configure(cfg *Config) {
	if o.Configure != nil {
		o.Configure(cfg)
	}
}

// Start opens a session. Nothing runs until it is given input or resumed.
func (r *Runtime) Start(opts SessionOptions) (*Session, error) {
	if opts.Warn == nil {
		opts.Warn = func(string) {}
	}
	warned := new(warnings)
	if r.seat != nil {
		opts.Warn = warned.besides(opts.Warn)
	}
	places, err := r.placesOf(opts.Resume)
	if err != nil {
		return nil, err
	}
	cfg, err := settings(places, opts)
	if err == nil {
		err = r.seat.confine(&cfg, opts)
	}
	if err != nil {
		return nil, usage(err)
	}
	s := &Session{runtime: r, timeout: cfg.Timeout, learner: newLearner(), warnings: warned}
	if opts.Resume == nil {
		s.log, err = r.store.Create(places.Dir)
	} else if s.log, err = r.store.Resume(opts.Resume.ID); errors.Is(err, ErrBusy) || errors.Is(err, ErrNoSession) {
		err = usage(err)
	}
	if err != nil {
		return nil, err
	}
	if opts.Resume != nil && r.store.Torn {
		opts.Warn("the log had a damaged record, as after a power cut; all before it is kept, and it and any later ones are lost")
	}
	var added []tool.Tool
	for _, t := range opts.Tools {
		added = append(added, t.tool)
	}
	s.host = host.New(host.Config{
		Added: added, Attended: opts.Attended,
		Places: places, Settings: cfg, Environ: r.environ, Getenv: r.getenv, Store: r.store, Log: s.log, Warn: opts.Warn, Only: opts.only,
		Cluster: r.owner, Guest: opts.guest,
		Memory: r.memory, Recall: r.Recall, Learning: cfg.Learning.Enabled && r.learns() && opts.only == nil,
	})
	s.engine, err = engine.Open(engine.Config{
		Log: s.log, Host: r.seat.metering(s.host), Deadline: cfg.Jobs.Deadline, DetachedDeadline: cfg.Jobs.DetachedDeadline, Warn: opts.Warn, Learn: s.learner.wake,
		FirstInput: func() error { return r.begins(s.ID(), opts.Resume != nil) },
		Begin: func(lead chat.AgentSpec, bounds chat.Bounds) (turn.Open, error) {
			open, err := s.host.Begin(host.Chosen{
				Model: opts.Model, Effort: strings.ToLower(opts.Effort), Mode: opts.Mode, MaxCost: opts.MaxCost, Questions: opts.Questions,
				ModelOptional: opts.ModelOptional, Profile: opts.Profile, Schedules: opts.Schedules,
			}, lead, bounds)
			open.Settings.OneTurn, open.Settings.Attended, open.Settings.ApproveSteps = opts.OneTurn, opts.Attended, opts.ApproveSteps
			open.Settings.Questions = opts.Questions || opts.FlowQuestions
			return open, usage(err)
		},
	})
	if err != nil {
		_ = s.release() // the first error says more
		return nil, err
	}
	warned.opened(s)
	if r.open.Store(s.ID(), s); s.host.Learning && !opts.OneTurn {
		s.learner.start(r, opts.Warn)
	}
	return s, nil
}

// placesOf returns where a stored session ran, or for nil where this runtime is.
func (r *Runtime) placesOf(session *Summary) (config.Places, error) {
	if session == nil {
		return r.places, nil
	}
	places, err := r.placesIn(session.Dir)
	if err != nil {
		err = fmt.Errorf("session %s needs its directory: %w", session.ID, err)
	}
	return places, usage(err)
}

func checkRule(rule string) error {
	_, err := gate.ParseRule(rule)
	return err
}

func settings(places config.Places, opts SessionOptions) (Config, error) {
	if opts.guest != nil {
		cfg := opts.guest.Settings()
		return cfg, cfg.Validate()
	}
	cfg, warnings, err := config.Load(places, checkRule)
	if err != nil {
		return cfg, err
	}
	for _, warning := range warnings {
		opts.Warn(warning)
	}
	opts.configure(&cfg)
	cfg.Model, cfg.Mode = cmp.Or(opts.Model, cfg.Model), cmp.Or(strings.ToLower(opts.Mode), cfg.Mode)
	cfg.Effort = cmp.Or(strings.ToLower(opts.Effort), cfg.Effort)
	if opts.MaxCost != nil {
		cfg.MaxCost = *opts.MaxCost
	}
	for _, rule := range slices.Concat(cfg.Allow, cfg.Deny) {
		if err := checkRule(rule); err != nil {
			return cfg, err
		}
	}
	return cfg, cfg.Validate()
}
