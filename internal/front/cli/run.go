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
)

type runFlags struct {
	model, fallback, mode, effort string
	maxAgents, maxDepth, maxSteps int
	timeout                       time.Duration
	latest, json                  bool
	resume, schema                string
	images, allow, deny           []string
	maxCost                       string
}

func runCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run [PROMPT]",
		Short: "Run one turn to its end, with every job that it starts",
		Long: `Run one turn to its end, with every job that it starts. Piped input is added to the prompt.
The answer goes to standard output and progress to standard error.

Exit status: 0 done, 1 failed, 2 wrong usage or configuration, 3 stopped by a limit, 130 interrupted.`,
		Example: `  tutti run "why does TestParse fail? fix it"
  git diff | tutti run --mode read "review this change"
  tutti run --continue`,
		RunE: func(cmd *cobra.Command, args []string) error {
			out := newOutput(f.json)
			return out.finish(f.run(cmd.Context(), cmd.Flags(), args, out))
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.model, "model", "", "the model, as `PROVIDER/ID`; the providers are anthropic, openai and compat")
	flags.StringVar(&f.fallback, "fallback-model", "", "a `PROVIDER/ID` to take over if the model keeps failing")
	flags.StringVar(&f.effort, "effort", "", "how hard the model thinks: low, medium, high, xhigh or max")
	flags.StringVar(&f.mode, "mode", "", "read, ask, auto (default) or full")
	flags.StringArrayVar(&f.allow, "allow", nil, "allow calls that fit `RULE` unasked, such as 'bash(git push *)'; may be repeated")
	flags.StringArrayVar(&f.deny, "deny", nil, "refuse calls that fit `RULE`, such as 'read(.env)', in every mode; may be repeated")
	flags.StringVar(&f.maxCost, "max-cost", "", "most `USD` for the whole session, every agent included, or none")
	flags.BoolVarP(&f.latest, "continue", "c", false, "go on with this directory's latest session")
	flags.StringVar(&f.resume, "resume", "", "go on with the session of this `ID`")
	flags.IntVar(&f.maxAgents, "max-agents", 0, "sub-agents running at once; the rest queue (default 8)")
	flags.IntVar(&f.maxDepth, "max-depth", 0, "how deep sub-agents nest (default 3)")
	flags.IntVar(&f.maxSteps, "max-steps", 0, "requests in one turn (default 1000)")
	flags.DurationVar(&f.timeout, "timeout", 0, "time for the whole run, such as 30m")
	flags.StringVar(&f.schema, "schema", "", "the answer must be JSON that fits the JSON Schema in `FILE`")
	flags.StringArrayVar(&f.images, "image", nil, "attach the image in `FILE`; may be repeated")
	flags.BoolVar(&f.json, "json", false, "print one event a line, the result last")
	return cmd
}

func (f *runFlags) run(ctx context.Context, flags *pflag.FlagSet, args []string, out output) (result tutti.Result, err error) {
	resuming := f.latest || flags.Changed("resume")
	switch {
	case f.latest && flags.Changed("resume"):
		return result, usagef("--continue and --resume each name a session; give only one")
	case flags.Changed("resume") && f.resume == "":
		return result, usagef("--resume needs a session's id; list them with 'tutti sessions'")
	}
	opts := tutti.SessionOptions{Model: f.model, Mode: f.mode, Configure: f.configure(flags), OneTurn: true, Attended: out.attend(), Warn: out.warn}
	if flags.Changed("max-cost") {
		if opts.MaxCost, err = dollars(f.maxCost); err != nil {
			return result, err
		}
	}
	input, err := f.input(args)
	if err != nil {
		return result, tutti.UsageError{Err: err}
	}
	if input.Text == "" && input.Images == nil && !resuming {
		return result, usagef(`no prompt; give one, as in: tutti run "fix the failing test"`)
	}
	err = withRuntime(func(runtime *tutti.Runtime) error {
		if resuming {
			stored, err := runtime.Find(f.resume)
			if err != nil {
				return err
			}
			opts.Resume = &stored
		}
		session, err := runtime.Start(opts)
		if bad, ok := errors.AsType[*tutti.RangeError](err); ok { // the files were checked as they loaded, so it is a flag
			return usagef("--%s %s", strings.ReplaceAll(bad.Key, "_", "-"), bad.Problem)
		}
		if err != nil {
			return err
		}
		result, err = drive(ctx, session, input, out)
		return err
	})
	return result, err
}

// configure lets the flags that were given override the settings.
func (f *runFlags) configure(flags *pflag.FlagSet) func(*tutti.Config) {
	return func(c *tutti.Config) {
		override(flags, "fallback-model", &c.FallbackModel, f.fallback)
		override(flags, "effort", &c.Effort, f.effort)
		override(flags, "max-agents", &c.MaxAgents, f.maxAgents)
		override(flags, "max-depth", &c.MaxDepth, f.maxDepth)
		override(flags, "max-steps", &c.MaxSteps, f.maxSteps)
		override(flags, "timeout", &c.Timeout, f.timeout)
		c.Allow, c.Deny = append(c.Allow, f.allow...), append(c.Deny, f.deny...)
	}
}

// dollars reads --max-cost. Zero is refused: it would be taken to mean no limit.
func dollars(text string) (*float64, error) {
	if strings.EqualFold(text, "none") {
		return new(0.0), nil
	}
	amount, err := strconv.ParseFloat(strings.TrimPrefix(text, "$"), 64)
	if err != nil || !(amount > 0) || math.IsInf(amount, 0) {
		return nil, usagef("--max-cost is %q; give dollars above zero, such as 5 or 0.50, or none", text)
	}
	return &amount, nil
}

func override[T any](flags *pflag.FlagSet, name string, setting *T, value T) {
	if flags.Changed(name) {
		*setting = value
	}
}

// drive runs a session's turn, shows its events and closes it.
func drive(ctx context.Context, session *tutti.Session, input tutti.Input, out output) (tutti.Result, error) {
	out.begin(session)
	events, shown := session.Events(context.WithoutCancel(ctx), session.Seq()), make(chan struct{})
	go func() {
		defer close(shown)
		for e, err := range events {
			if err == nil { // Run or Close returns the same error
				out.event(e)
			}
		}
	}()
	ctx, stop := onSignal(ctx)
	defer stop()
	result, err := session.Run(ctx, input)
	if closeErr := session.Close(); err == nil && !errors.Is(closeErr, tutti.ErrClosed) {
		err = closeErr
	}
	<-shown
	result.Usage = session.Usage()
	result.CostUSD = result.Usage.CostUSD
	if session.Seq() == 0 {
		result.Session = "" // it was never stored
	}
	return result, err
}
