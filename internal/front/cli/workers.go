package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/view"
)

func workersCommand() *cobra.Command {
	var asJSON bool
	var hub string
	cmd := &cobra.Command{Use: "workers", Short: "List a hub's workers, and make or revoke their tokens", Args: cobra.NoArgs}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return withRuntime(func(runtime *tutti.Runtime) error {
			client, err := hubClient(runtime, hub)
			if err != nil {
				return err
			}
			workers, err := client.Workers(cmd.Context())
			if err != nil {
				return err
			}
			return printRecords(workers, asJSON, "no workers; add one with 'tutti workers token'", "NAME\tSTATE\tJOBS\tLABELS\tSYSTEM\tDIRECTORIES", workerRow)
		})
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one worker a line")
	cmd.Flags().StringVar(&hub, "hub", "local", "ask the hub at `URL`")
	cmd.AddCommand(workersTokenCommand(), workersTokensCommand(),
		homeCommand("revoke ID", "Revoke a join token, and cut its workers off", cobra.ExactArgs(1), func(runtime *tutti.Runtime, id []string) error {
			return runtime.RevokeJoinToken(id[0])
		}))
	return cmd
}

// cell keeps what a worker says of itself to one cell of a table.
func cell(words ...string) string {
	return cmp.Or(strings.Join(strings.Fields(view.Safe(strings.Join(words, ", "))), " "), "-")
}

func workerRow(w tutti.WorkerInfo) string {
	state := "connected"
	if w.Draining {
		state = "draining"
	} else if !w.Connected {
		state = "away since " + w.Seen.Local().Format(time.DateTime)
	}
	return fmt.Sprintf("%s\t%s\t%d/%d\t%s\t%s\t%s", cell(w.Name), state, w.Busy, w.Slots, cell(w.Labels...), cell(w.OS), cell(w.Dirs...))
}

func workersTokenCommand() *cobra.Command {
	return homeCommand("token [NAME]", "Make a token that lets workers join; it is shown once", cobra.MaximumNArgs(1),
		func(runtime *tutti.Runtime, name []string) error {
			made, secret, err := runtime.NewJoinToken(strings.Join(name, ""))
			if err != nil {
				return err
			}
			fmt.Println(secret)
			address, err := runtime.FindHub()
			switch {
			case errors.Is(err, tutti.ErrNoHub):
				tell("No hub is running. Start one that other machines can reach with 'tutti serve --addr :7878'.")
			case err != nil:
				return err
			case address.LoopbackOnly():
				tell("Only this machine can reach the hub; for others, start it with --addr :7878. Run this, and paste the token:\n  %s", address.JoinCommand())
			default:
				tell("On the other machine, run this and paste the token:\n  %s", address.JoinCommand())
			}
			tell("'tutti workers revoke %s' cuts its workers off.", made.ID)
			return nil
		})
}

func workersTokensCommand() *cobra.Command {
	var asJSON bool
	cmd := homeCommand("tokens", "List the join tokens, and the workers that use them", cobra.NoArgs, func(runtime *tutti.Runtime, _ []string) error {
		tokens, err := runtime.JoinTokens()
		if err != nil {
			return err
		}
		return printRecords(tokens, asJSON, "no join tokens; make one with 'tutti workers token'", "ID\tNAME\tMADE\tWORKERS", func(t tutti.JoinToken) string {
			return t.ID + "\t" + cell(t.Name) + "\t" + t.Created.Local().Format(time.DateTime) + "\t" + cell(t.Workers...)
		})
	})
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one token a line")
	return cmd
}
