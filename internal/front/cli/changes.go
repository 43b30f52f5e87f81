package cli

import (
	"bufio"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/view"
)

func diffCommand() *cobra.Command {
	var (
		stat  bool
		agent string
	)
	cmd := &cobra.Command{
		Use:   "diff [ID]",
		Short: "Print a session's changes to files, by agent",
		Long:  "Print a session's changes to files, by agent. The default is this directory's latest session.",
		Args:  sessionIDs(cobra.MaximumNArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) error {
			return withSession(args, func(runtime *tutti.Runtime, session tutti.Summary) error {
				all, err := runtime.Diff(cmd.Context(), session)
				if err != nil {
					return err
				}
				tree, err := treeOf(runtime, session, agent)
				if err != nil {
					return err
				}
				if agent != "" {
					all = slices.DeleteFunc(all, func(c tutti.Changes) bool { return !slices.Contains(c.Agents, tree.Node(agent).ID) })
				}
				if len(all) == 0 {
					complain("no changes")
				}
				return printChanges(all, tree, stat)
			})
		},
	}
	cmd.Flags().BoolVar(&stat, "stat", false, "only the files and their line counts")
	cmd.Flags().StringVar(&agent, "agent", "", "only those of lead, or of the sub-agent or job of this `ID`")
	return cmd
}

// printChanges gives a program the patch as it is, and a terminal only text.
func printChanges(all []tutti.Changes, tree *view.Tree, stat bool) error {
	out := bufio.NewWriter(os.Stdout) // keeps the first error
	for _, changes := range all {
		var who []string
		for _, id := range changes.Agents {
			n := tree.Node(id)
			who = append(who, strings.TrimSuffix(n.Name()+": "+n.Title, ": "))
		}
		var head strings.Builder
		fmt.Fprintf(&head, "# %s\n", strings.Join(who, "; or "))
		for _, f := range changes.Files {
			fmt.Fprintf(&head, "#   %-8s %s  +%d -%d\n", f.Status, oneLine(strings.TrimPrefix(f.From+" → "+f.Path, " → ")), f.Added, f.Removed)
		}
		for _, left := range changes.Left {
			fmt.Fprintf(&head, "#   not kept %s: %s\n", oneLine(left.Path), left.Why)
		}
		_, _ = out.WriteString(view.Safe(head.String()))
		switch {
		case stat:
		case isTerminal(os.Stdout):
			_, _ = out.WriteString(view.Safe(changes.Patch))
		default:
			_, _ = out.WriteString(changes.Patch)
		}
	}
	return out.Flush()
}

func undoCommand() *cobra.Command {
	var redo bool
	cmd := &cobra.Command{
		Use:   "undo [ID]",
		Short: "Take back the last turn's changes to files, and keep what you edited since",
		Long: `Take back the last turn's changes to files, and keep what you edited since. Run it again to go further back.
The default is this directory's latest session. If your own edits are in the way, it changes nothing.`,
		Args: sessionIDs(cobra.MaximumNArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) error {
			return withSession(args, func(runtime *tutti.Runtime, session tutti.Summary) error {
				reverse, did, back := runtime.Undo, "Undid", "tutti undo --redo"
				if redo {
					reverse, did, back = runtime.Redo, "Redid", "tutti undo"
				}
				applied, err := reverse(cmd.Context(), session)
				lines := slices.Clone(applied.Files)
				for _, left := range applied.Left {
					lines = append(lines, fmt.Sprintf("left %s: %s", left.Path, left.Why))
				}
				heading := fmt.Sprintf("%s the changes to %s; '%s' takes that back.", did, view.Count(len(applied.Files), "file"),
					strings.Join(append([]string{back}, args...), " "))
				return say(err, strings.TrimSpace(listed(heading, lines)))
			})
		},
	}
	cmd.Flags().BoolVar(&redo, "redo", false, "take back the last undo")
	return cmd
}
