package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/front/mcp"
	"github.com/tutti/tutti/internal/view"
)

// servingMCP is set for all that 'tutti mcp' starts. Its sessions read the same
// .mcp.json that names it, and would start it again, beyond every limit.
const servingMCP = "TUTTI_SERVING_MCP"

func mcpCommand() *cobra.Command {
	var f sessionFlags
	var yes bool
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Offer tutti's agents and flows to another agent, over MCP on standard input and output",
		Long: `Offer tutti's agents and flows to another agent, over MCP on standard input and output.
Each task is a session in this directory, under these flags. A call that needs approval is refused.
For the MCP servers that tutti itself uses, see 'tutti mcp list'.`,
		Example: `  claude mcp add tutti -- tutti mcp --max-cost 5`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch {
			case os.Getenv(servingMCP) != "":
				return tutti.Usagef("'tutti mcp' does not run under itself; the agent tool starts sub-agents")
			case isTerminal(os.Stdin):
				tell("Waiting for an MCP client on standard input. For the servers that tutti uses, run 'tutti mcp list'.")
			}
			if err := os.Setenv(servingMCP, "1"); err != nil {
				return err
			}
			return f.serve(cmd, func(ctx context.Context, runtime *tutti.Runtime, opts tutti.SessionOptions) error {
				opts.ApproveSteps = yes
				if _, err := runtime.CheckOptions(opts); err != nil {
					return blameFlag(err)
				}
				defer learnLater(runtime)
				return mcp.Serve(ctx, mcp.Config{Runtime: runtime, Session: opts, Version: version()}, os.Stdin, os.Stdout)
			})
		},
	}
	f.registerSettings(cmd.Flags())
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "approve every step of a flow that asks; the gate still asks for itself")
	cmd.AddCommand(mcpListCommand())
	return cmd
}

func mcpListCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "list [SERVER]...",
		Short: "Start the MCP servers that tutti uses, and show their state, tools and prompts",
		RunE: func(cmd *cobra.Command, names []string) error {
			return withSignals(cmd, func(ctx context.Context, runtime *tutti.Runtime) error {
				servers, err := runtime.MCPServers(ctx, complain, names...)
				switch {
				case err != nil:
					return err
				case asJSON:
					err = json.NewEncoder(os.Stdout).Encode(append([]tutti.MCPServer{}, servers...))
				case servers == nil:
					tell("No MCP server is configured; add one under mcp in config.yaml, or in .mcp.json.")
				default:
					err = printServers(servers)
				}
				for _, server := range servers {
					if err == nil && server.State != tutti.MCPReady {
						return exit(exitFailed)
					}
				}
				return err
			})
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON array")
	return cmd
}

func printServers(servers []tutti.MCPServer) error {
	var text strings.Builder
	for _, s := range servers {
		fmt.Fprintf(&text, "%s: %s (%s, from %s)\n", s.Name, s.State, s.Address, s.Source)
		for line := range strings.Lines(s.Problem) {
			text.WriteString("  " + strings.TrimRight(line, "\r\n") + "\n")
		}
		for _, t := range s.Tools {
			notes := t.Hint
			if t.Alias != "" {
				notes = strings.TrimPrefix(notes+", called "+t.Alias, ", ")
			}
			text.WriteString(strings.TrimSuffix("  "+t.Name+" ("+notes+")", " ()") + "\n")
		}
		for _, p := range s.Prompts {
			text.WriteString(strings.TrimRight("  /"+p.Name+" "+p.Hint, " ") + "\n")
		}
	}
	_, err := fmt.Print(view.Safe(text.String()))
	return err
}

func mcpLoginCommand() *cobra.Command {
	var noBrowser bool
	cmd := &cobra.Command{
		Use: "mcp SERVER", Short: "Log in to an MCP server in the browser", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return withSignals(cmd, func(ctx context.Context, runtime *tutti.Runtime) error {
				server, err := runtime.LoginMCP(ctx, args[0], func(address string) {
					if tell("Log in at this address, in a browser on this machine:\n%s", address); !noBrowser {
						browse(address)
					}
				})
				if err == nil && server.State != tutti.MCPReady {
					err = fmt.Errorf("the login is stored, but %s still fails: %s", server.Name, server.Problem)
				}
				return say(err, "Logged in to "+server.Name+". Tools: "+strconv.Itoa(len(server.Tools))+".")
			})
		},
	}
	cmd.Flags().BoolVar(&noBrowser, "no-browser", false, "only print the address")
	return cmd
}

func mcpLogoutCommand() *cobra.Command {
	return &cobra.Command{
		Use: "mcp SERVER", Short: "Remove the stored login of an MCP server", Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			return withRuntime(func(runtime *tutti.Runtime) error {
				had, err := runtime.LogoutMCP(args[0])
				if !had {
					return say(err, "No login is stored for "+args[0]+".")
				}
				return say(err, "Removed the stored login for "+args[0]+".")
			})
		},
	}
}
