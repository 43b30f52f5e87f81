package tutti

import (
	"slices"
	"time"
)

// Choices are the SessionOptions that can be written down: what a command's
// flags say, and what a hub's client sends. One that is unset changes nothing.
type Choices struct {
	Model  string `json:"model,omitempty"`
	Effort string `json:"effort,omitempty"`
	Mode   string `json:"mode,omitempty"`
	// MaxCost is in dollars, and 0 lifts the limit.
	MaxCost *float64 `json:"max_cost_usd,omitempty"`
	// DefaultMode stands in for the configured mode: a resumed session keeps a stricter one.
	DefaultMode   string         `json:"default_mode,omitempty"`
	FallbackModel *string        `json:"fallback_model,omitempty"`
	MaxAgents     *int           `json:"max_agents,omitempty"`
	MaxDepth      *int           `json:"max_depth,omitempty"`
	MaxSteps      *int           `json:"max_steps,omitempty"`
	Timeout       *time.Duration `json:"timeout_ns,omitempty"`
	Allow         []string       `json:"allow,omitempty"`
	Deny          []string       `json:"deny,omitempty"`

	Attended      *bool `json:"attended,omitempty"`
	Questions     *bool `json:"questions,omitempty"`
	ApproveSteps  bool  `json:"approve_steps,omitempty"`
	ModelOptional bool  `json:"model_optional,omitempty"`
	OneTurn       bool  `json:"one_turn,omitempty"`
}

// Over returns opts with the choices made.
func (c Choices) Over(opts SessionOptions) SessionOptions {
	choose(&opts.Model, c.Model)
	choose(&opts.Effort, c.Effort)
	choose(&opts.Mode, c.Mode)
	choose(&opts.MaxCost, c.MaxCost)
	choose(&opts.ApproveSteps, c.ApproveSteps)
	choose(&opts.ModelOptional, c.ModelOptional)
	choose(&opts.OneTurn, c.OneTurn)
	chooseGiven(&opts.Attended, c.Attended)
	chooseGiven(&opts.Questions, c.Questions)
	return opts.Configuring(func(cfg *Config) {
		choose(&cfg.Mode, c.DefaultMode)
		chooseGiven(&cfg.FallbackModel, c.FallbackModel)
		chooseGiven(&cfg.MaxAgents, c.MaxAgents)
		chooseGiven(&cfg.MaxDepth, c.MaxDepth)
		chooseGiven(&cfg.MaxSteps, c.MaxSteps)
		chooseGiven(&cfg.Timeout, c.Timeout)
		cfg.Allow, cfg.Deny = slices.Concat(cfg.Allow, c.Allow), slices.Concat(cfg.Deny, c.Deny)
	})
}

func choose[T comparable](setting *T, value T) {
	if value != *new(T) {
		*setting = value
	}
}

func chooseGiven[T any](setting, value *T) {
	if value != nil {
		*setting = *value
	}
}
