package cli

import (
	"context"
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/front/api"
)

// sessionFlags are the flags of every command that runs agents.
type sessionFlags struct {
	model, fallback, mode, effort string
	maxAgents, maxDepth, maxSteps int
	timeout                       time.Duration
	latest                        bool
	resume, maxCost               string
	images, allow, deny           []string
	hubFlags
}

// register is for a command that runs one session.
func (f *sessionFlags) register(flags *pflag.FlagSet) {
	f.registerSettings(flags)
	flags.BoolVarP(&f.latest, "continue", "c", false, "go on with this directory's latest session")
	flags.StringVar(&f.resume, "resume", "", "go on with the session of this `ID`")
	flags.StringArrayVar(&f.images, "image", nil, "attach the image in `FILE`; may be repeated")
	f.registerHub(flags, "run the session")
}

// registerSettings is for a command that serves any number of sessions.
func (f *sessionFlags) registerSettings(flags *pflag.FlagSet) {
	flags.SortFlags = false
	flags.StringVar(&f.model, "model", "", "the model, as `PROVIDER/ID`; 'tutti models' lists them")
	flags.StringVar(&f.fallback, "fallback-model", "", "a `PROVIDER/ID` to take over if the model keeps failing")
	flags.StringVar(&f.effort, "effort", "", "how hard the model thinks; `LEVEL` is low, medium, high, xhigh or max")
	flags.StringVar(&f.mode, "mode", "", "what agents may do unasked; `MODE` is read, ask, auto (default) or full")
	flags.StringArrayVar(&f.allow, "allow", nil, "allow calls that fit `RULE` unasked, such as 'bash(git push *)'; may be repeated")
	flags.StringArrayVar(&f.deny, "deny", nil, "refuse calls that fit `RULE`, such as 'read(.env)', in every mode; may be repeated")
	flags.StringVar(&f.maxCost, "max-cost", "", "most `USD` for the whole session, every agent included, or none")
	flags.IntVar(&f.maxAgents, "max-agents", 0, "sub-agents running at once; the rest queue (default 8)")
	flags.IntVar(&f.maxDepth, "max-depth", 0, "how deep sub-agents nest (default 3)")
	flags.IntVar(&f.maxSteps, "max-steps", 0, "requests in one turn (default 1000)")
	flags.DurationVar(&f.timeout, "timeout", 0, "time for a turn, with all its jobs, such as 30m")
}

func (f *sessionFlags) choices(flags *pflag.FlagSet) (c tutti.Choices, err error) {
	switch {
	case f.latest && flags.Changed("resume"):
		return c, tutti.Usagef("--continue and --resume each name a session; give only one")
	case flags.Changed("resume") && f.resume == "":
		return c, tutti.Usagef("--resume needs a session's id; list them with 'tutti sessions'")
	}
	if err := f.checkHub(flags); err != nil {
		return c, err
	}
	c = tutti.Choices{Model: f.model, Effort: f.effort, Mode: f.mode, Allow: f.allow, Deny: f.deny}
	override(flags, "fallback-model", &c.FallbackModel, &f.fallback)
	override(flags, "max-agents", &c.MaxAgents, &f.maxAgents)
	override(flags, "max-depth", &c.MaxDepth, &f.maxDepth)
	override(flags, "max-steps", &c.MaxSteps, &f.maxSteps)
	override(flags, "timeout", &c.Timeout, &f.timeout)
	if flags.Changed("max-cost") {
		c.MaxCost, err = dollars(f.maxCost)
	}
	return c, err
}

func (f *sessionFlags) options(flags *pflag.FlagSet) (tutti.SessionOptions, error) {
	choices, err := f.choices(flags)
	return choices.Over(tutti.SessionOptions{}), err
}

func (f *sessionFlags) resuming() bool { return f.latest || f.resume != "" }

// stored returns the session to go on with, or nil for a new one.
func (f *sessionFlags) stored(ctx context.Context, home *api.Home) (*tutti.Summary, error) {
	if !f.resuming() {
		return nil, nil
	}
	stored, err := home.Find(ctx, f.resume)
	return &stored, err
}

// blameFlag names the flag behind a setting that is out of range: the files
// were checked as they loaded.
func blameFlag(err error) error {
	if bad, ok := errors.AsType[*tutti.RangeError](err); ok {
		return tutti.Usagef("--%s %s", strings.ReplaceAll(bad.Key, "_", "-"), bad.Problem)
	}
	return err
}

// dollars reads --max-cost. Zero is refused: it would be taken to mean no limit.
func dollars(text string) (*float64, error) {
	if strings.EqualFold(text, "none") {
		return new(0.0), nil
	}
	amount, err := strconv.ParseFloat(strings.TrimPrefix(text, "$"), 64)
	if err != nil || !(amount > 0) || math.IsInf(amount, 0) {
		return nil, tutti.Usagef("--max-cost is %q; give dollars above zero, such as 5 or 0.50, or none", text)
	}
	return &amount, nil
}

func override[T any](flags *pflag.FlagSet, name string, setting *T, value T) {
	if flags.Changed(name) {
		*setting = value
	}
}

// serve runs a front end that starts sessions with these flags as their
// defaults. Its context ends on a signal.
func (f *sessionFlags) serve(cmd *cobra.Command, front func(context.Context, *tutti.Runtime, tutti.SessionOptions) error) error {
	opts, err := f.options(cmd.Flags())
	if err != nil {
		return err
	}
	opts.Warn = complain
	ctx, stop := onSignal(cmd.Context())
	defer stop()
	return withRuntime(func(runtime *tutti.Runtime) error { return front(ctx, runtime, opts) })
}
