package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/tutti/tutti"
)

func teamCommand() *cobra.Command {
	cmd := group("team", "Give a task to named agents who take turns")
	cmd.AddCommand(flowRunCommand("run TEAM TASK", "Run a team's task to its end", func(name string, in *tutti.Input) {
		in.Flow, in.Inputs["team"] = "team", name
	}), teamListCommand(), runsCommand(true))
	return cmd
}

func teamListCommand() *cobra.Command {
	return homeCommand("list", "List the teams that can work here", cobra.NoArgs, func(runtime *tutti.Runtime, _ []string) error {
		teams, problems := runtime.Teams()
		if len(teams)+len(problems) == 0 {
			complain("no teams yet; describe one in .tutti/teams/NAME.yaml, as docs/teams.md shows")
			return nil
		}
		rows := [][]string{{"NAME", "LEAD", "MEMBERS", "DESCRIPTION"}}
		for _, team := range teams {
			var names []string
			for _, member := range team.Members {
				names = append(names, member.Name)
			}
			rows = append(rows, []string{team.Name, team.Lead, strings.Join(names, ", "), team.Description})
		}
		return printTable(rows, problems...)
	})
}
