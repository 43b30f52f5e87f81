package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/front/api"
)

type runFlags struct {
	sessionFlags
	schema string
	json   bool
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
	f.register(flags)
	flags.StringVar(&f.schema, "schema", "", "the answer must be JSON that fits the JSON Schema in `FILE`")
	flags.BoolVar(&f.json, "json", false, "print one event a line, the result last")
	return cmd
}

func (f *runFlags) run(ctx context.Context, flags *pflag.FlagSet, args []string, out output) (result tutti.Result, err error) {
	choices, err := f.choices(flags)
	if err != nil {
		return result, err
	}
	input, err := f.input(args)
	if err != nil {
		return result, err
	}
	if input.Schema, err = readSchema(f.schema); err != nil {
		return result, err
	}
	if input.Text == "" && input.Images == nil && !f.resuming() {
		return result, tutti.Usagef(`no prompt; give one, as in: tutti run "fix the failing test"`)
	}
	choices.Questions = new(false)
	return f.session(ctx, choices, out, sending(input).planned)
}

// readSchema gives nil for no path.
func readSchema(path string) (schema []byte, err error) {
	if path == "" {
		return nil, nil
	}
	if schema, err = readFile(path, asUTF8); err != nil {
		return nil, tutti.Usagef("--schema: %w", err)
	}
	return schema, nil
}

// work takes a session through one turn.
type work func(context.Context, api.Session) (tutti.Result, error)

func sending(input tutti.Input) work {
	return func(ctx context.Context, session api.Session) (tutti.Result, error) {
		return session.Run(ctx, input)
	}
}

// plan gives the work to do, and the stored session to do it in. It is handed the one that the flags name.
type plan func(context.Context, *api.Home, *tutti.Summary) (work, *tutti.Summary, error)

func (w work) planned(_ context.Context, _ *api.Home, stored *tutti.Summary) (work, *tutti.Summary, error) {
	return w, stored, nil
}

// session starts the session that the flags and the plan choose, and drives it.
func (f *sessionFlags) session(ctx context.Context, choices tutti.Choices, out output, plan plan) (result tutti.Result, err error) {
	choices.OneTurn, choices.Attended = true, new(out.attend())
	err = withRuntime(func(runtime *tutti.Runtime) error {
		home, err := f.home(ctx, runtime)
		if err != nil {
			return err
		}
		stored, err := f.stored(ctx, home)
		if err != nil {
			return err
		}
		turn, stored, err := plan(ctx, home, stored)
		if err != nil {
			return err
		}
		session, err := home.Start(ctx, stored, choices, out.warn)
		switch {
		case errors.Is(err, tutti.ErrBusy) && home.Hub == nil && holder(ctx, runtime, stored) != nil:
			return tutti.Usagef("session %s is open in this home's hub; add --hub local to go on with it there", stored.ID)
		case err != nil:
			return blameFlag(err)
		case home.Hub == nil:
			defer learnLater(runtime)
		}
		out.begin(session, f.hubFlag())
		result, err = drive(ctx, session, turn, out)
		return err
	})
	return result, err
}

// drive runs a session's turn, shows its events and closes it.
func drive(ctx context.Context, session api.Opened, turn work, out output) (tutti.Result, error) {
	events, shown := session.Events(context.WithoutCancel(ctx), session.From.Seq), make(chan struct{})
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
	result, err := turn(ctx, session)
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
