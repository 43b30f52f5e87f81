package cli

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/view"
)

type showFlags struct {
	agent                string
	full, json, markdown bool
}

func showCommand() *cobra.Command {
	var f showFlags
	cmd := &cobra.Command{
		Use:   "show [ID]",
		Short: "Print a session's transcript, tree and cost",
		Long:  "Print a session's transcript, tree and cost. The default is this directory's latest; the start of an id is enough.",
		Args:  sessionIDs(cobra.MaximumNArgs(1)),
		RunE: func(_ *cobra.Command, args []string) error {
			return withSession(args, func(runtime *tutti.Runtime, session tutti.Summary) error {
				out := bufio.NewWriter(os.Stdout)
				return cmp.Or(f.show(out, runtime, session), out.Flush())
			})
		},
	}
	cmd.Flags().StringVar(&f.agent, "agent", tutti.Lead, "whose transcript: lead, or the `ID` of a sub-agent or its job")
	cmd.Flags().BoolVar(&f.full, "full", false, "with thinking, and tool calls and results uncut")
	cmd.Flags().BoolVar(&f.json, "json", false, "print the whole log, one event a line")
	cmd.Flags().BoolVar(&f.markdown, "markdown", false, "print the lead's conversation as a Markdown document")
	cmd.MarkFlagsMutuallyExclusive("markdown", "json")
	cmd.MarkFlagsMutuallyExclusive("markdown", "agent")
	return cmd
}

// show leaves write errors to out, which keeps the first.
func (f showFlags) show(out *bufio.Writer, runtime *tutti.Runtime, session tutti.Summary) error {
	if f.markdown {
		document, err := view.Markdown(session.ID, runtime.Log(session))
		_, _ = out.WriteString(document)
		return err
	}
	agent := f.agent
	if agent != tutti.Lead { // it may be a job's id
		tree, err := treeOf(runtime, session, agent)
		if err != nil {
			return err
		}
		agent = tree.Node(agent).ID
	}
	tree, encoder := view.NewTree(), newEncoder(out)
	conversation := view.Conversation{Tree: tree}
	for e, err := range runtime.Log(session) {
		switch {
		case err != nil:
			return err
		case f.json:
			_ = encoder.Encode(e)
			continue
		}
		if tree.Apply(e); e.Agent == agent {
			for _, entry := range conversation.Entries(e) {
				if text := view.Safe(entry.Plain(f.full)); text != "" {
					_, _ = fmt.Fprintf(out, "%-9s %s\n", entry.Kind, strings.ReplaceAll(text, "\n", "\n"+strings.Repeat(" ", 10)))
				}
			}
		}
	}
	if !f.json {
		printTree(out, tree, session)
	}
	return nil
}

// treeOf returns a session's tree, which must have the agent if one is named.
func treeOf(runtime *tutti.Runtime, session tutti.Summary, agent string) (*view.Tree, error) {
	stored, err := runtime.Read(session)
	if err != nil {
		return nil, err
	}
	tree := view.TreeOf(stored.Overview(), session.Updated)
	if agent != "" && (!tree.Has(agent) || tree.Node(agent).Shell()) {
		return nil, tutti.Usagef("session %s has no sub-agent %q; 'tutti show %[1]s' lists them", session.ID, agent)
	}
	return tree, nil
}

func printTree(out io.Writer, tree *view.Tree, session tutti.Summary) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "\nAGENT\tSTATUS\tTIME\tREQUESTS\tCOST\tMODEL\tTASK")
	for depth, n := range tree.All() {
		status, elapsed, requests, cost := view.Status(n.Status), view.Duration(n.Elapsed(n.Ended)), fmt.Sprint(n.Requests), n.Usage.Cost()
		if n.Status == "" {
			status, elapsed = "unfinished", "-"
		}
		if n.Shell() {
			requests, cost = "-", "-"
		}
		_, _ = io.WriteString(table, view.Safe(fmt.Sprintf("%s%s %s\t%s\t%s\t%s\t%s\t%s\t%s\n", strings.Repeat("  ", depth), n.Name(), n.Role(),
			status, elapsed, requests, cost, cmp.Or(n.Model, "-"), clip(cmp.Or(n.Title, session.Title), 60))))
	}
	_ = table.Flush()
	_, _ = fmt.Fprintf(out, "\nSession %s in %s: %s · %s · %s\n",
		session.ID, view.Safe(session.Dir), view.Status(tutti.Status(session.Status)), view.Tokens(tree.Usage), tree.Usage.Cost())
}
