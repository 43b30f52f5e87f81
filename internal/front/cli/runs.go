package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/view"
)

// runsCommand lists the flows that were run or, with tasks set, those of teams.
func runsCommand(tasks bool) *cobra.Command {
	var (
		all, asJSON bool
		limit       int
		state       string
	)
	cmd := &cobra.Command{Use: "runs", Short: "List this directory's runs of flows, newest first", Args: cobra.NoArgs}
	if tasks {
		cmd.Use, cmd.Short = "tasks", "List this directory's team tasks, newest first"
	}
	cmd.RunE = func(*cobra.Command, []string) error {
		switch state = strings.ToLower(state); {
		case limit < 1:
			return tutti.Usagef("--limit must be at least 1")
		case state != "" && !slices.Contains(view.RunStates, state):
			return tutti.Usagef("--state is %q; use one of %s", state, strings.Join(view.RunStates, ", "))
		}
		return withRuntime(func(runtime *tutti.Runtime) error {
			runs, err := runtime.FlowRuns(all, func(run tutti.FlowRun) bool {
				return (!tasks || run.Team != "") && (state == "" || view.RunState(run.Status) == state)
			}, limit)
			if err != nil {
				return err
			}
			return printRuns(runs, tasks, asJSON)
		})
	}
	cmd.Flags().StringVar(&state, "state", "", "only those in this `STATE`: "+strings.Join(view.RunStates, ", "))
	cmd.Flags().BoolVar(&all, "all", false, "those of every directory")
	cmd.Flags().IntVar(&limit, "limit", 20, "how many")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one a line")
	return cmd
}

func printRuns(runs []tutti.FlowRun, tasks, asJSON bool) error {
	rows := [][]string{{"SESSION", "UPDATED", "STATE", "FLOW", "TASK"}}
	for i, run := range runs {
		runs[i].Status = view.RunState(run.Status)
		if tasks {
			rows[0][3], run.Flow = "TEAM", strings.TrimSpace(run.Team+" "+run.Channel)
		}
		rows = append(rows, []string{run.Session, run.Updated.Format(minute), runs[i].Status, run.Flow, clip(run.Title, 60)})
	}
	switch {
	case asJSON:
		return printJSON(runs)
	case len(runs) == 0:
		complain("none here; list every directory's with --all")
		return nil
	}
	return printTable(rows)
}
