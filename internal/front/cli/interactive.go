package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/front/api"
	"github.com/tutti/tutti/internal/front/paint"
	"github.com/tutti/tutti/internal/front/tui"
)

func rootCommand() *cobra.Command {
	var f sessionFlags
	cmd := &cobra.Command{
		Use:   "tutti [PROMPT]",
		Short: "A lead coding agent with background sub-agents and shell jobs",
		Example: `  tutti                           open the terminal UI
  tutti --continue                on this directory's latest session
  tutti run "fix the failing test"
  tutti demo                      watch a whole run; needs no key`,
		Args:                       notATypo,
		SuggestionsMinimumDistance: 2,
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case hasScreen():
				return f.interact(cmd, args)
			case len(args) == 0 && cmd.Flags().NFlag() == 0:
				return cmd.Help()
			}
			return tutti.Usagef("%q is no command, and the terminal UI needs a terminal; use 'tutti run' in a script, or see 'tutti --help'",
				clip(strings.Join(os.Args[1:], " "), 60))
		},
	}
	f.register(cmd.Flags())
	return cmd
}

// notATypo keeps a mistyped command from being sent to a model as a prompt.
func notATypo(cmd *cobra.Command, args []string) error {
	if len(args) == 0 || len(args) > 2 || len(args[0]) < 3 || cmd.ArgsLenAtDash() == 0 {
		return nil
	}
	for _, meant := range cmd.SuggestionsFor(args[0]) {
		if strings.EqualFold(meant[:1], args[0][:1]) {
			return fmt.Errorf("unknown command %q; did you mean 'tutti %s'? To send it as a prompt, put -- before it", args[0], meant)
		}
	}
	return nil
}

func hasScreen() bool { return isTerminal(os.Stdout) && os.Getenv("TERM") != "dumb" }

func (f *sessionFlags) interact(cmd *cobra.Command, args []string) (err error) {
	go paint.Warm()
	ctx, cfg := cmd.Context(), tui.Config{Version: version()}
	if cfg.Choices, err = f.choices(cmd.Flags()); err != nil {
		return err
	}
	if cfg.Input, err = f.input(args); err != nil {
		return err
	}
	show := func(runtime *tutti.Runtime) error {
		cfg.History, cfg.Home = runtime, api.Local(runtime, tutti.SessionOptions{})
		cfg.Hub = func(ctx context.Context, say func(string)) (*api.Home, error) { return startHub(ctx, runtime, say) }
		defer learnLater(runtime)
		err := tui.Run(ctx, cfg)
		if errors.Is(err, tutti.ErrBusy) {
			if cfg.Home = holder(ctx, runtime, cfg.Resume); cfg.Home != nil {
				err = tui.Run(ctx, cfg)
			}
		}
		return blameFlag(err)
	}
	return withRuntime(func(runtime *tutti.Runtime) (err error) {
		if cfg.Home, err = f.home(ctx, runtime); err != nil {
			return err
		}
		if cfg.Resume, err = f.stored(ctx, cfg.Home); err != nil {
			return err
		}
		if cfg.Home.Hub != nil {
			if cfg.History, cfg.HubFlag = runtime, f.hubFlag(); cfg.Resume != nil {
				cfg.Home.Dir = cfg.Resume.Dir
			}
			return blameFlag(tui.Run(ctx, cfg))
		}
		if stored := cfg.Resume; stored != nil && stored.Dir != runtime.Dir() { // so that files and commands are its own
			if _, err := os.Stat(stored.Dir); err == nil { // or else Start says what is wrong
				return withRuntimeIn(stored.Dir, show)
			}
		}
		if err := show(runtime); !errors.Is(err, tutti.ErrNoModel) || !isTerminal(os.Stdin) {
			return err
		}
		switch demo, err := setUp(ctx, runtime); {
		case err != nil:
			return err
		case demo:
			return showDemo(ctx, false)
		}
		return show(runtime)
	})
}

// showDemo plays the demo in the terminal UI, which stays open to look around in.
func showDemo(ctx context.Context, keep bool) error {
	return inDemoDir(keep, func(dir string) error {
		demo, err := tutti.PlantDemo(ctx, dir, demoPause)
		if err != nil {
			return err
		}
		err = tui.Run(ctx, tui.Config{
			Home: api.Local(demo.Runtime, demo.Options(tutti.SessionOptions{})), History: demo.Runtime, Input: tutti.Input{Text: demo.Prompt},
			Version: version(), Throwaway: true, Notes: []string{demoNote, "try ctrl+t, /diff and /rewind; ctrl+d leaves"},
		})
		if keep {
			complain(keptNote(demo))
		}
		return errors.Join(err, demo.Close())
	})
}
