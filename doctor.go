package tutti

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/guard/lock"
	"github.com/tutti/tutti/internal/outside"
	"github.com/tutti/tutti/internal/store"
	"github.com/tutti/tutti/internal/tool/shell"
	"github.com/tutti/tutti/internal/worktree"
)

// Health grades a Finding.
type Health int

// The grades. Broken would stop a run. Unused is something in a file that has no effect.
const (
	Fine Health = iota
	Doubtful
	Broken
	Unused
)

// Finding is one line of a check-up. If it is Doubtful or Broken, its Text ends in a remedy.
type Finding struct {
	Topic  string
	Health Health
	Text   string
}

// Doctor checks what a run needs, also where Open would fail. It asks each
// provider that is set up for its list of models, which is free, and starts and
// stops the MCP servers.
func Doctor(ctx context.Context, opts Options) []Finding {
	r, err := locate(opts)
	if err != nil {
		return []Finding{{"home", Broken, err.Error()}}
	}
	c := &checkup{Runtime: r}
	c.note("home", Fine, r.places.Home)
	if r.store, err = store.Open(r.places.State); err == nil {
		defer func() { _ = r.Close() }() // nothing was stored
		_, err = r.Sessions(true, 1)
	}
	stores := c.passes("store", err)
	if stores {
		c.note("store", Fine, r.places.State)
		_, size := r.Disk()
		c.note("disk", Fine, FormatBytes(size)+" in the store; 'tutti disk' says of what, and 'tutti prune' frees some")
	}
	report, err := config.Inspect(r.places, checkRule)
	loads := c.passes("config", err)
	if cfg := report.Config; loads {
		c.checkConfig(report.Files, report.Warnings)
		c.checkTrust()
		c.checkKeys()
		if stores {
			c.checkModels(ctx, cfg, report.Warnings)
			c.checkWorkers(ctx, cfg)
		}
		c.checkPrograms(cfg)
		c.checkMCP(ctx)
		c.checkHooks(cfg)
		c.checkSandbox(cfg)
	}
	c.checkGit(ctx)
	c.checkBash()
	if loads {
		c.listIgnored(report)
	}
	return c.findings
}

type checkup struct {
	*Runtime
	mu       sync.Mutex // a session warns from any goroutine
	findings []Finding
}

func (c *checkup) note(topic string, health Health, text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.findings = append(c.findings, Finding{topic, health, text})
}

// passes notes an error as one that stops a run.
func (c *checkup) passes(topic string, err error) bool {
	if err != nil {
		c.note(topic, Broken, err.Error())
	}
	return err == nil
}

func (c *checkup) checkConfig(files, warnings []string) {
	text := "no config.yaml, so the defaults hold"
	if len(files) > 0 {
		text = strings.Join(files, ", ")
	}
	c.note("config", Fine, text)
	for _, warning := range warnings {
		c.note("config", Doubtful, warning)
	}
}

func (c *checkup) checkTrust() {
	switch settings, trusted, err := c.NeedsTrust(); {
	case !c.passes("trust", err):
	case len(settings) == 0:
		c.note("trust", Fine, "no setting here needs it")
	case trusted:
		c.note("trust", Fine, "this repository's settings are trusted")
	default:
		c.note("trust", Doubtful, "some of this repository's settings are ignored; see them with 'tutti trust --show'")
	}
}

func (c *checkup) checkKeys() {
	keys, err := c.Keys()
	if c.passes("keys", err) && len(keys) == 0 {
		c.note("keys", Fine, "none")
	}
	file := filepath.Join(c.places.Home, config.KeyFile)
	for _, key := range keys {
		switch {
		case key.Source != "":
			c.note("keys", Fine, key.Provider+": from "+key.Source)
		case key.Variable == "":
			c.note("keys", Fine, key.Provider+": stored in "+file)
		case key.Stored:
			c.note("keys", Doubtful, fmt.Sprintf("%s: from %s, which wins over the stored key; unset it, or run 'tutti logout %[1]s'", key.Provider, key.Variable))
		default:
			c.note("keys", Fine, key.Provider+": from "+key.Variable)
		}
	}
	if info, err := os.Stat(file); err == nil && info.Mode().Perm()&0o077 != 0 && runtime.GOOS != "windows" {
		c.note("keys", Doubtful, "the stored keys are open to other users; run: chmod 600 "+file)
	}
}

// checkModels starts a session as a run would. Given no input, it is never stored.
func (c *checkup) checkModels(ctx context.Context, cfg Config, told []string) {
	ref, err := c.chosenModel(cfg)
	if !c.passes("model", err) {
		return
	}
	session, err := c.Start(SessionOptions{
		Model:     ref,
		Configure: func(cfg *Config) { cfg.Hooks, cfg.MCP = nil, nil }, // they have checks of their own
		Warn: func(warning string) {
			if !slices.Contains(told, warning) {
				c.note("session", Doubtful, warning)
			}
		},
	})
	if !c.passes("session", err) {
		return
	}
	_ = session.Close() // it did nothing

	if outside.Names(ref) {
		if path, err := c.programPath(cfg, ref); c.passes("model", err) {
			c.note("model", Fine, ref+": "+path)
		}
	}
	if _, err := c.Catalogue(); err != nil {
		c.note("model", Doubtful, err.Error())
	}
	probes, err := c.Probe(ctx)
	c.passes("model", err)
	for _, probe := range probes {
		c.noteProbe(probe, ref)
	}
}

// noteProbe finds only the provider of the chosen model broken: a run needs no other.
func (c *checkup) noteProbe(p Probe, chosen string) {
	topic, name := "provider", p.Provider
	id, isChosen := strings.CutPrefix(chosen, p.Provider+"/")
	if isChosen {
		topic, name = "model", chosen
	}
	listsAll := slices.Contains([]string{compat, "ollama", "vllm", "lmstudio"}, p.Provider)
	failure, _ := errors.AsType[*Failure](p.Err)
	switch {
	case p.Err == nil && isChosen && listsAll && !slices.Contains(p.Models, id) && !slices.Contains(p.Models, id+":latest"):
		c.note(topic, Doubtful, fmt.Sprintf("%s: %s answers, but does not list that model; choose one with 'tutti login'", name, p.Address))
	case p.Err == nil:
		c.note(topic, Fine, fmt.Sprintf("%s: %s answers", name, p.Address))
	case isChosen && (failure == nil || slices.Contains([]chat.FailureKind{chat.Unauthorized, chat.Billing, chat.Unreachable}, failure.Kind)):
		c.note(topic, Broken, name+": "+strings.TrimPrefix(p.Err.Error(), p.Provider+": "))
	default: // some gateways serve requests, but no list
		c.note(topic, Doubtful, name+": "+strings.TrimPrefix(p.Err.Error(), p.Provider+": "))
	}
}

func (c *checkup) checkSandbox(cfg Config) {
	switch {
	case cfg.Mode == "full":
		c.note("sandbox", Doubtful, "off, since the mode is full; set mode to auto to keep commands inside the repository")
	case lock.New(lock.Config{}).ClosesSockets():
		c.note("sandbox", Fine, "Repo Lock confines commands; the mode is "+cfg.Mode)
	case lock.New(lock.Config{}).Enforced():
		c.note("sandbox", Fine, "Repo Lock confines commands, but only Linux 7.1 or later keeps them from sockets such as Docker's; the mode is "+cfg.Mode)
	default:
		c.note("sandbox", Doubtful, "none here, so tutti asks before it runs commands; use macOS, or Linux 5.13 or later with Landlock on")
	}
}

func (c *checkup) checkGit(ctx context.Context) {
	const loss = "undo, diff and isolation are off: "
	git := worktree.NewGit(c.environ, c.places.Root)
	out, err := git.Run(ctx, c.places.Root, "version")
	version := strings.TrimSpace(strings.TrimPrefix(string(out), "git version "))
	var major, minor int
	_, _ = fmt.Sscanf(version, "%d.%d", &major, &minor) // what is no version counts as old
	switch {
	case errors.Is(err, worktree.ErrNoGit):
		c.note("git", Doubtful, loss+err.Error())
	case err != nil:
		c.note("git", Doubtful, loss+err.Error()+"; check that 'git status' works here")
	case slices.Compare([]int{major, minor}, []int{2, 30}) < 0:
		c.note("git", Doubtful, version+" is too old for undo, diff and isolation; install 2.30 or later")
	case worktree.Open(git, c.places.Root, c.places.State).Check() != nil:
		c.note("git", Doubtful, loss+c.places.Root+" is in no repository; run 'git init'")
	default:
		c.note("git", Fine, version+"; the repository is "+c.places.Root)
	}
}

func (c *checkup) checkBash() {
	if path, err := exec.LookPath(shell.Bash(c.places.Root)); err == nil {
		c.note("bash", Fine, path)
		return
	}
	c.note("bash", Broken, "not found, so no command can run; install it (on Windows, Git for Windows) and put it on PATH")
}
