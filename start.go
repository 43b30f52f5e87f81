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
	"github.com/tutti/tutti/internal/model"
	"github.com/tutti/tutti/internal/model/provider"
	"github.com/tutti/tutti/internal/store"
	"github.com/tutti/tutti/internal/turn"
)

// SessionOptions says which session to start, and how.
type SessionOptions struct {
	// Resume is a stored session to go on with, in its own directory.
	Resume *Summary
	// Model and Mode override the configuration. Without them, a resumed
	// session keeps its model, and its mode unless the configured one is stricter.
	Model, Mode string
	// Configure may change the other settings after they are loaded.
	Configure func(*Config)
	// OneTurn stops all work when the lead's turn ends, as 'tutti run' does.
	OneTurn bool
	// Warn is told what was ignored or chosen, from any goroutine.
	Warn func(string)

	only model.Model
}

// Start opens a session. Nothing runs until it is given input or resumed.
func (r *Runtime) Start(opts SessionOptions) (_ *Session, err error) {
	if opts.Warn == nil {
		opts.Warn = func(string) {}
	}
	h := &host{places: r.places, only: opts.only}
	if opts.Resume != nil {
		if h.places, err = config.Locate(r.getenv, opts.Resume.Dir); err != nil {
			return nil, UsageError{fmt.Errorf("session %s cannot go on without its directory: %w", opts.Resume.ID, err)}
		}
	}
	cfg, err := settings(h.places, opts)
	if err != nil {
		return nil, UsageError{err}
	}
	h.models = provider.New(providerOptions(r, cfg))
	s := &Session{host: h, timeout: cfg.Timeout}
	defer func() {
		if err != nil {
			_ = s.release() // the first error says more
		}
	}()
	if opts.Resume == nil {
		s.log, err = r.store.Create(h.places.Dir)
	} else if s.log, err = r.store.Resume(*opts.Resume); errors.Is(err, store.ErrBusy) {
		err = UsageError{err}
	}
	if err != nil {
		return nil, err
	}
	s.engine, err = engine.Open(engine.Config{
		Log: s.log, Host: h, Deadline: cfg.Jobs.Deadline, DetachedDeadline: cfg.Jobs.DetachedDeadline, Warn: opts.Warn,
		Begin: func(stored chat.AgentSpec, bounds chat.Bounds) (turn.Open, error) {
			open, err := s.begin(r, cfg, opts, stored, bounds)
			if err != nil {
				err = UsageError{err}
			}
			return open, err
		},
	})
	if err != nil {
		return nil, err
	}
	return s, nil
}

func settings(places config.Places, opts SessionOptions) (Config, error) {
	cfg, warnings, err := config.Load(places)
	if err != nil {
		return cfg, err
	}
	for _, warning := range warnings {
		opts.Warn(warning)
	}
	if opts.Configure != nil {
		opts.Configure(&cfg)
	}
	cfg.Model, cfg.Mode = cmp.Or(opts.Model, cfg.Model), cmp.Or(strings.ToLower(opts.Mode), cfg.Mode)
	for name := range cfg.Providers {
		if !slices.Contains(provider.Names(), name) {
			return cfg, fmt.Errorf("config.yaml: providers.%s is not a provider; use %s", name, strings.Join(provider.Names(), ", "))
		}
	}
	return cfg, cfg.Validate()
}

func providerOptions(r *Runtime, cfg Config) provider.Options {
	opts := provider.Options{
		Getenv: r.getenv, Effort: cfg.Effort, Stall: cfg.Requests.Stall, Patience: cfg.Requests.Patience,
		Providers: map[string]provider.Endpoint{}, Models: map[string]provider.Info{},
	}
	for name, p := range cfg.Providers {
		opts.Providers[name] = provider.Endpoint(p)
	}
	for ref, m := range cfg.Models {
		opts.Models[ref] = provider.Info(m)
	}
	return opts
}

// begin settles what the session runs with, given how its lead ran before.
func (s *Session) begin(r *Runtime, cfg Config, opts SessionOptions, stored chat.AgentSpec, bounds chat.Bounds) (open turn.Open, err error) {
	h := s.host
	h.lead = chat.AgentSpec{Model: cmp.Or(opts.Model, stored.Model, cfg.Model), Dir: h.places.Dir, Root: h.places.Root}
	h.bounds.Mode = cfg.Mode
	if before := slices.Index(config.Modes, bounds.Mode); opts.Mode == "" && before >= 0 && before < slices.Index(config.Modes, cfg.Mode) {
		h.bounds.Mode = bounds.Mode
	}
	if h.lead.Model == "" {
		if h.lead.Model, err = h.models.Default(); err != nil {
			return open, err
		}
		opts.Warn("using " + h.lead.Model + "; choose another with --model")
	}
	h.models.Warm(h.lead.Model)
	open.Settings = turn.Settings{
		MaxAgents: cfg.MaxAgents, MaxDepth: cfg.MaxDepth, MaxSteps: cfg.MaxSteps,
		Wave: cfg.Jobs.Wave, NoProgress: cfg.Jobs.NoProgress, CompactAt: cfg.Compaction.At, OneTurn: opts.OneTurn,
	}
	if cfg.FallbackModel != "" {
		if open.Settings.Fallback, err = h.target(cfg.FallbackModel); err != nil {
			return open, fmt.Errorf("fallback model: %w", err)
		}
	}
	warnings, err := h.equip(r, cfg, s.log.Folder())
	if err != nil {
		return open, err
	}
	for _, warning := range warnings {
		opts.Warn(warning)
	}
	open.Bounds = h.bounds
	open.Lead, err = h.leadStart(bounds)
	return open, err
}
