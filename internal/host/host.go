// Package host gives one session's engine what it does not know itself: the
// models, prompts and tools, and the bounds that they work within.
package host

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/cluster"
	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/flow/spec"
	"github.com/tutti/tutti/internal/guard/gate"
	"github.com/tutti/tutti/internal/guard/lock"
	"github.com/tutti/tutti/internal/hook"
	"github.com/tutti/tutti/internal/memory"
	"github.com/tutti/tutti/internal/model"
	"github.com/tutti/tutti/internal/model/provider"
	"github.com/tutti/tutti/internal/prompt"
	"github.com/tutti/tutti/internal/recall"
	"github.com/tutti/tutti/internal/schedule"
	"github.com/tutti/tutti/internal/store"
	"github.com/tutti/tutti/internal/tool"
	"github.com/tutti/tutti/internal/tool/fetch"
	"github.com/tutti/tutti/internal/tool/files"
	"github.com/tutti/tutti/internal/tool/notes"
	"github.com/tutti/tutti/internal/tool/search"
	"github.com/tutti/tutti/internal/tool/shell"
	"github.com/tutti/tutti/internal/tool/team"
	"github.com/tutti/tutti/internal/worktree"
)

// Config is what a Host works from.
type Config struct {
	Places   config.Places
	Settings config.Config
	Environ  []string
	Getenv   func(string) string
	Store    *store.Store
	Log      *store.Log
	Warn     func(string)
	// Memory and Recall reach what outlasts the session. Learning says that lessons are owed.
	Memory   func() *memory.Home
	Recall   func(context.Context, recall.Query) ([]recall.Hit, error)
	Learning bool
	// Added are the tools of the program that tutti is part of.
	Added []tool.Tool
	// Attended says that a person answers requests for approval.
	Attended bool
	// Only, if set, stands for every model.
	Only model.Model
	// Cluster reaches the workers. Guest is set in a session that a worker runs for a job.
	Cluster func(context.Context) (*cluster.Owner, error)
	Guest   *Guest
}

// Host implements engine.Host. It is safe for concurrent use once it has begun.
type Host struct {
	Config
	bounds chat.Bounds // but for the mode, which is the gate's
	models *provider.Registry
	stack  *prompt.Stack
	gate   atomic.Pointer[gate.Gate]
	// readGate is the gate of agents that are held to mode read.
	readGate  func() (*gate.Gate, error)
	flows     spec.Library
	questions bool
	lock      *lock.Lock
	shell     *shell.Shell
	tools     []tool.Tool

	hooks    *hook.Hooks
	asking   sync.Map // of hook.Verdict by askedCall
	greeting sync.Mutex
	greeted  bool   // the hooks of the session's start have run
	welcome  string // what they said, until a prompt takes it along

	mcp      mcpServers
	programs programs

	git        *worktree.Git
	repo       *worktree.Repository
	tracker    *worktree.Tracker
	gitHint    sync.Once
	toldUndone atomic.Value // the latest notice from Undone, until its turn ends
	// worktrees returns the real path of the folder for isolated agents.
	worktrees func() (string, error)

	prompts sync.Map // of *chat.Prompt, by profile, directory and owner's prompt
	remotes sync.Map // of *sync.Mutex, by the Root of a remote agent
}

// New returns a host, which Begin makes ready.
func New(cfg Config) *Host {
	opts := cfg.Settings.RegistryOptions(cfg.Places, cfg.Environ, cfg.Getenv)
	opts.Warn = cfg.Warn
	h := &Host{Config: cfg, models: provider.New(opts), git: worktree.NewGit(cfg.Environ, cfg.Places.Root)}
	h.flows = spec.NewLibrary(cfg.Places)
	h.readGate = sync.OnceValues(func() (*gate.Gate, error) { return h.newGate(gate.Read) })
	state := cfg.Places.State
	if cfg.Guest != nil {
		state = cfg.Guest.Checkout.Scratch
	}
	h.repo = worktree.Open(h.git, cfg.Places.Root, state)
	h.tracker = h.repo.Track(cfg.Log.ID())
	h.worktrees = sync.OnceValues(func() (string, error) {
		state, err := filepath.EvalSymlinks(state)
		return filepath.Join(state, "worktrees"), err
	})
	return h
}

// loadStack loads the prompt files, once.
func (h *Host) loadStack() error {
	if h.stack != nil {
		return nil
	}
	stack, warnings, err := prompt.Load(h.Places, h.Settings.Personality, time.Now())
	for _, warning := range warnings {
		h.Warn(warning)
	}
	if h.stack = stack; err == nil && h.Guest.agent() != nil {
		stack.Adopt(h.Guest.agent().Profiles)
	}
	return err
}

// equip makes the tools and what confines them.
func (h *Host) equip() error {
	if err := h.loadStack(); err != nil {
		return err
	}
	if err := h.confine(); err != nil {
		return err
	}
	var profiles []team.Profile
	for _, p := range h.stack.Profiles() {
		profiles = append(profiles, team.Profile{Name: p.Name, Description: p.Description})
	}
	h.shell = shell.New(shell.Options{Root: h.Places.Root, Timeout: h.Settings.Bash.Timeout})
	h.tools = slices.Concat(files.Tools(), search.Tools(), []tool.Tool{h.shell.Tool(), team.Agent(profiles, h.flows.Names()), team.Jobs(), team.Todo(), team.Ask(), team.Close()},
		h.noteTools(), h.webTools(), []tool.Tool{schedule.Open(h.Store).Tool(h.Log.ID(), h.Places.Dir)})
	for _, t := range h.Added {
		if _, err := h.tool(t.Name); err == nil || strings.HasPrefix(t.Name, "mcp") || !isToolName(t.Name) {
			return fmt.Errorf("a tool cannot be named %q; use up to 64 small letters, digits and _, and a name that is not taken and does not start with mcp", t.Name)
		}
		h.tools = append(h.tools, t)
	}
	if err := h.loadHooks(); err != nil {
		return err
	}
	return h.startMCP()
}

// Warm derives the schemas that every session shares, which a caller may do while it waits.
func Warm() {
	files.Tools()
	search.Tools()
	notes.Recall(nil, nil)
	notes.Skill(nil)
	fetch.Tool(fetch.Options{})
}

func isToolName(name string) bool {
	return name != "" && len(name) <= 64 && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789_") == ""
}

func (h *Host) tool(name string) (tool.Tool, error) {
	if i := slices.IndexFunc(h.tools, func(t tool.Tool) bool { return t.Name == name }); i >= 0 {
		return h.tools[i], nil
	}
	return tool.Tool{}, errors.New("there is no tool " + name)
}

// Close ends every command and connection. Close the engine first.
func (h *Host) Close() (err error) {
	h.endHooks()
	h.models.Close()
	h.mcp.close()
	if h.shell != nil {
		h.shell.Close()
	}
	if err := h.tracker.Close(); err != nil { // the work itself stands
		h.Warn(err.Error())
	}
	if h.lock != nil {
		err = h.lock.Close()
	}
	return err
}
