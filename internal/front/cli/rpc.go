package cli

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/front/api"
)

func rpcCommand() *cobra.Command {
	var f sessionFlags
	cmd := &cobra.Command{
		Use:   "rpc",
		Short: "Serve a program with JSON lines, on standard input and output",
		Long: `Serve a program with JSON lines, on standard input and output. The flags are the defaults of its sessions.
At the end of input, the calls under way are finished.`,
		Example: `  echo '{"id":1,"op":"help"}' | tutti rpc
  echo '{"id":1,"op":"sessions.start","params":{"input":{"text":"fix the failing test"},"wait":true}}' | tutti rpc`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return f.serve(cmd, func(ctx context.Context, runtime *tutti.Runtime, opts tutti.SessionOptions) error {
				defer learnLater(runtime)
				hub := runtime.Hub(tutti.HubOptions{Session: opts})
				_, err := hub.Config()
				if err == nil {
					err = api.ServeLines(ctx, hub, os.Stdin, os.Stdout)
				}
				if ctx.Err() != nil {
					err = exit(exitInterrupted)
				}
				return errors.Join(blameFlag(err), hub.Close())
			})
		},
	}
	f.registerSettings(cmd.Flags())
	return cmd
}
