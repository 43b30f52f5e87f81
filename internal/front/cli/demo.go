package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/tutti/tutti"
)

// demoPause lets a person follow the demo on a terminal.
const demoPause = 700 * time.Millisecond

func demoCommand() *cobra.Command {
	var keep, asJSON bool
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch a scripted model lead a team to fix a bug; needs no key",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			out := newOutput(asJSON)
			if p, ok := out.(*progress); ok {
				p.throwaway = true
			}
			return out.finish(playDemo(cmd.Context(), keep, out))
		},
	}
	cmd.Flags().BoolVar(&keep, "keep", false, "keep the repository and the session, to look at afterwards")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one event a line, the result last")
	return cmd
}

func playDemo(ctx context.Context, keep bool, out output) (result tutti.Result, err error) {
	dir, err := os.MkdirTemp("", "tutti-demo-")
	if err != nil {
		return result, err
	}
	if !keep {
		defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	}
	var pause time.Duration
	if isTerminal(os.Stderr) {
		pause = demoPause
	}
	demo, err := tutti.NewDemo(ctx, dir, pause)
	if err != nil {
		return result, err
	}
	out.warn("demo: the model is scripted; the engine, the tools and the bug are real")
	out.warn("prompt: " + demo.Prompt)
	result, err = drive(ctx, demo.Session, tutti.Input{Text: demo.Prompt}, out)
	if keep {
		out.warn(fmt.Sprintf("kept; look with: cd %s && git diff && TUTTI_HOME=%s tutti show", demo.Dir, demo.Home))
	}
	return result, errors.Join(err, demo.Close())
}
