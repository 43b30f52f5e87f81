// Package config finds tutti's directories and reads its settings.
//
// A mistake in a file is an error that names file, line, cause and remedy; it
// never falls back to a default. A project's file can tighten the user's
// settings; what would loosen them, run or redirect anything waits for [Trust].
package config

import (
	"fmt"
	"time"

	"github.com/tutti/tutti/internal/model/provider"
)

// Modes lists the values of Config.Mode, from strictest to loosest.
var Modes = []string{"read", "ask", "auto", "full"}

// Config is every setting.
type Config struct {
	// Model and FallbackModel are PROVIDER/ID, or empty.
	Model, FallbackModel string
	// Effort is low, medium, high, xhigh or max; empty leaves it to the model.
	Effort string
	// Mode is read, ask, auto or full.
	Mode string
	// Personality is text for the system prompt.
	Personality string
	MaxAgents   int
	// MaxDepth is how deep sub-agents nest; 0 allows none.
	MaxDepth int
	// MaxSteps is the most requests in one turn.
	MaxSteps int
	// Timeout limits a whole run; 0 is no limit.
	Timeout time.Duration
	// MaxCost limits a whole tree, in dollars; 0 is no limit.
	MaxCost float64
	// Allow, Ask and Deny are the rules of all files together.
	Allow, Ask, Deny []string
	// ClaudeCode says whether Claude Code's settings, with their rules and hooks, and its MCP servers are read.
	ClaudeCode bool
	Policy     Policy
	Sandbox    Sandbox
	Worktree   Worktree
	Jobs       Jobs
	Bash       Bash
	Requests   Requests
	Compaction Compaction
	Learning   Learning
	// Providers is keyed by name, Models by PROVIDER/ID.
	Providers map[string]Provider
	Models    map[string]Model
	// Flows holds values for inputs, by a flow's name or "all" and then by
	// the input's. Both are in lower case. An empty value is one that was set so.
	Flows map[string]map[string]string
	// Hooks are those of all files together, the user's first.
	Hooks []Hook
	// Env holds NAME=value for commands, hooks and MCP servers. Of two for one name, the later holds.
	Env []string
	// MCP and Programs are keyed by name.
	MCP      map[string]MCPServer
	Programs map[string]Program
	Hub      Hub
	Channels Channels
}

// Policy adjusts which commands ask first.
type Policy struct {
	// Installs is allow or ask.
	Installs string
}

// Sandbox adjusts Repo Lock.
type Sandbox struct {
	Network bool
	// Write and Read are absolute paths, which need not exist.
	Write, Read []string
	// Env names the secret-looking variables that commands may see.
	Env []string
}

// Worktree says how an isolated agent's copy is made and merged.
type Worktree struct {
	// Copy is globs, relative to the repository's root.
	Copy []string
	// Setup is a shell command, or empty.
	Setup string
	// Merge is auto or patch.
	Merge string
}

// WaveAll is the [Jobs.Wave] that waits for every job.
const WaveAll time.Duration = -1

// Jobs is the timing of background work.
type Jobs struct {
	// Wave is how long a parked turn gathers results, or WaveAll.
	Wave time.Duration
	// Deadline is for awaited jobs, sub-agents included.
	Deadline         time.Duration
	DetachedDeadline time.Duration
	NoProgress       time.Duration
}

// Bash configures the bash tool.
type Bash struct {
	// Timeout is when a command that is still running becomes a job.
	Timeout time.Duration
}

// Requests is the timing of model requests.
type Requests struct {
	// Stall is how long a stream may go without content.
	Stall time.Duration
	// Patience is how long a failing request is retried.
	Patience time.Duration
}

// Compaction says when a transcript is summarised.
type Compaction struct {
	// At is a percentage of the context window; 0 is off.
	At int
}

// Learning says whether finished work is studied, and by whom.
type Learning struct {
	Enabled bool
	// Model is the trainer, as PROVIDER/ID; empty picks a cheap one of the session's provider.
	Model string
	// Skip names the profiles and team members that do not learn.
	Skip []string
}

// Default returns the settings that hold when no file says otherwise.
func Default() Config {
	return Config{
		Mode:       "auto",
		ClaudeCode: true,
		MaxAgents:  8,
		MaxDepth:   3,
		MaxSteps:   1000,
		Policy:     Policy{Installs: "allow"},
		Sandbox:    Sandbox{Network: true},
		Worktree:   Worktree{Merge: "auto"},
		Jobs:       Jobs{Wave: 2 * time.Second, Deadline: time.Hour, DetachedDeadline: 24 * time.Hour, NoProgress: 15 * time.Minute},
		Bash:       Bash{Timeout: 2 * time.Minute},
		Requests:   Requests{Stall: provider.DefaultStall, Patience: provider.DefaultPatience},
		Compaction: Compaction{At: 85},
		Learning:   Learning{Enabled: true},
		Hub:        defaultHub(),
	}
}

// RangeError is a setting whose value is out of range.
type RangeError struct{ Key, Problem string }

func (e *RangeError) Error() string { return e.Key + " " + e.Problem }

// Validate reports the first setting that is out of range.
func (c Config) Validate() error {
	if err := validate("", c.settings()); err != nil {
		return err
	}
	return c.validateProviders()
}

func validate(prefix string, settings []setting) error {
	for _, s := range settings {
		if !s.valid() {
			return &RangeError{Key: prefix + s.key, Problem: fmt.Sprintf("cannot be %q; use %s", s.show(), s.wants)}
		}
	}
	return nil
}
