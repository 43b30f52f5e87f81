package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/front/acp"
)

func acpCommand() *cobra.Command {
	var f sessionFlags
	cmd := &cobra.Command{
		Use: "acp", Short: "Serve an editor over the Agent Client Protocol, on standard input and output", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return f.serve(cmd, func(ctx context.Context, runtime *tutti.Runtime, opts tutti.SessionOptions) error {
				return acp.Serve(ctx, runtime, acp.Options{Session: opts, Version: version(), In: os.Stdin, Out: os.Stdout})
			})
		},
	}
	f.registerSettings(cmd.Flags())
	return cmd
}
