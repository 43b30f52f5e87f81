package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tutti/tutti"
)

// group is a command that only has others below it.
func group(name, short string) *cobra.Command {
	return &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
}

// homeCommand is a command that works on the home, whether or not its hub runs.
func homeCommand(use, short string, args cobra.PositionalArgs, run func(*tutti.Runtime, []string) error) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: args, RunE: func(_ *cobra.Command, args []string) error {
		return withRuntime(func(runtime *tutti.Runtime) error { return run(runtime, args) })
	}}
}

// withRuntime opens the home for the length of f.
func withRuntime(f func(*tutti.Runtime) error) error { return withRuntimeIn("", f) }

func withRuntimeIn(dir string, f func(*tutti.Runtime) error) error {
	runtime, err := tutti.Open(tutti.Options{Dir: dir})
	if err != nil {
		return err
	}
	err = f(runtime)
	if closeErr := runtime.Close(); err == nil {
		err = closeErr
	}
	return err
}

// withSignals is withRuntime for work that a signal interrupts.
func withSignals(cmd *cobra.Command, f func(context.Context, *tutti.Runtime) error) error {
	ctx, stop := onSignal(cmd.Context())
	defer stop()
	err := withRuntime(func(runtime *tutti.Runtime) error { return f(ctx, runtime) })
	if err != nil && ctx.Err() != nil {
		return exit(exitInterrupted)
	}
	return err
}

// withSession finds the session that args name, or this directory's latest.
func withSession(args []string, f func(*tutti.Runtime, tutti.Summary) error) error {
	return withRuntime(func(runtime *tutti.Runtime) error {
		session, err := runtime.Find(cmp.Or(args...))
		if err != nil {
			return err
		}
		return f(runtime, session)
	})
}

// sessionIDs is for a command whose arguments are ids. A blank one, as from a
// variable that is not set, must not stand for the latest session.
func sessionIDs(count cobra.PositionalArgs) cobra.PositionalArgs {
	return cobra.MatchAll(count, func(_ *cobra.Command, ids []string) error {
		if slices.ContainsFunc(ids, func(id string) bool { return strings.TrimSpace(id) == "" }) {
			return errors.New("a session's id is empty; list them with 'tutti sessions'")
		}
		return nil
	})
}
