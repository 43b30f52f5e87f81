package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/view"
)

func sessionsCommand() *cobra.Command {
	var (
		all, asJSON bool
		limit       int
		where       hubFlags
	)
	cmd := &cobra.Command{
		Use:   "sessions",
		Short: "List this directory's sessions, newest first",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if limit < 1 {
				return tutti.Usagef("--limit must be at least 1")
			}
			if err := where.checkHub(cmd.Flags()); err != nil {
				return err
			}
			if worker, dir := where.worker(); worker != "" && dir == "" {
				all = true
			}
			return withRuntime(func(runtime *tutti.Runtime) error {
				home, err := where.homeOf(cmd.Context(), runtime, all)
				if err != nil {
					return err
				}
				sessions, err := home.Sessions(cmd.Context(), all, limit)
				switch {
				case err != nil:
					return err
				case asJSON:
					return printJSON(sessions)
				case len(sessions) == 0:
					complain("no sessions here; start one with 'tutti run" + where.hubFlag() + "', or list every directory's with --all")
					return nil
				}
				return printSessions(sessions, all)
			})
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "those of every directory")
	cmd.Flags().IntVar(&limit, "limit", 20, "how many")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one session a line")
	where.registerHub(cmd.Flags(), "list those")
	cmd.AddCommand(deleteSessionsCommand())
	return cmd
}

func deleteSessionsCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "delete ID...",
		Short: "Erase sessions, their commands' output and what recall knows of them",
		Args:  sessionIDs(cobra.MinimumNArgs(1)),
		RunE: func(_ *cobra.Command, ids []string) error {
			return withRuntime(func(runtime *tutti.Runtime) error {
				sessions, err := findAll(runtime, ids)
				for _, session := range sessions {
					if failure := runtime.Delete(session); failure != nil {
						complain(failure.Error())
						err = exit(exitFailed)
					} else {
						fmt.Println("Deleted session", view.Safe(session.ID))
					}
				}
				return err
			})
		},
	}
}

// findAll finds none if one id is wrong.
func findAll(runtime *tutti.Runtime, ids []string) (sessions []tutti.Summary, err error) {
	for _, id := range ids {
		session, err := runtime.Find(id)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(sessions, func(s tutti.Summary) bool { return s.ID == session.ID }) {
			sessions = append(sessions, session)
		}
	}
	return sessions, nil
}

func printSessions(sessions []tutti.Summary, withDir bool) error {
	rows := [][]string{{"ID", "UPDATED", "STATUS", "COST", "DIRECTORY", "PROMPT"}}
	for _, s := range sessions {
		rows = append(rows, []string{s.ID, s.Updated.Local().Format(minute), view.Status(tutti.Status(s.Status)), s.Cost, s.Dir, clip(s.Title, 60)})
	}
	for i := 0; i < len(rows) && !withDir; i++ {
		rows[i] = slices.Delete(rows[i], 4, 5)
	}
	return printTable(rows)
}
