package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/view"
)

func recallCommand() *cobra.Command {
	var (
		query                    tutti.RecallQuery
		asJSON, rebuild, summary bool
	)
	filters := [][2]string{
		{"kind", "only session, trajectory, skill or memory"},
		{"session", "only the session whose id starts so"},
		{"agent", "only this team member or profile"},
		{"outcome", "only what ended so, such as done or failed"},
		{"trainer", "only skills that this model wrote, as PROVIDER/ID"},
		{"group", "only skills of this group"},
		{"since", "only since an age such as 12h or 7d, or a date"},
	}
	cmd := &cobra.Command{
		Use:   "recall [QUERY]",
		Short: "Search this project's sessions, skills and memories",
		Long:  "Search this project's sessions, skills and memories. Any text is a query; with none, the newest entries are listed.",
		RunE: func(cmd *cobra.Command, args []string) error {
			if query.Limit < 1 || query.Limit > tutti.MaxHits {
				return tutti.Usagef("--limit must be from 1 to %d", tutti.MaxHits)
			}
			for _, filter := range filters {
				if flag := cmd.Flag(filter[0]); flag.Changed {
					if err := query.Set(flag.Name, flag.Value.String()); err != nil {
						return tutti.UsageError{Err: err}
					}
				}
			}
			query.Text = strings.Join(args, " ")
			return withSignals(cmd, func(ctx context.Context, runtime *tutti.Runtime) error {
				if rebuild {
					if err := runtime.RebuildIndex(ctx); err != nil {
						return err
					}
					if complain("rebuilt the index"); len(args) == 0 {
						return nil
					}
				}
				return printRecall(ctx, runtime, query, asJSON, summary)
			})
		},
	}
	cmd.Flags().BoolVar(&query.Everywhere, "all", false, "search every project")
	cmd.Flags().IntVar(&query.Limit, "limit", 10, "how many hits")
	for _, filter := range filters {
		cmd.Flags().String(filter[0], "", filter[1])
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one hit a line")
	cmd.Flags().BoolVar(&rebuild, "rebuild", false, "build the index anew first")
	cmd.Flags().BoolVar(&summary, "summary", false, "also have the trainer model sum the hits up")
	cmd.MarkFlagsMutuallyExclusive("summary", "json")
	return cmd
}

func printRecall(ctx context.Context, runtime *tutti.Runtime, query tutti.RecallQuery, asJSON, summary bool) error {
	query.Family = runtime.Family()
	hits, err := runtime.Recall(ctx, query)
	switch {
	case err != nil:
	case asJSON:
		for i := range hits {
			for _, field := range []*string{&hits[i].ID, &hits[i].Agent, &hits[i].Title, &hits[i].Snippet} {
				*field = view.Safe(*field)
			}
		}
		err = printJSON(hits)
	case len(hits) > 0:
		if _, err = fmt.Println(view.Safe(tutti.FormatHits(hits))); err == nil && summary {
			err = printSummary(ctx, runtime, query.Text, hits)
		}
	case query.Everywhere:
		complain("nothing found; try other words or fewer filters")
	default:
		complain("nothing found in this project; try other words or fewer filters, or search every project with --all")
	}
	return err
}

func printSummary(ctx context.Context, runtime *tutti.Runtime, query string, hits []tutti.Hit) error {
	summary, spent, err := runtime.Summarise(ctx, query, hits)
	if err != nil {
		return fmt.Errorf("no summary: %w", err)
	}
	complain("the summary cost " + spent.Cost())
	_, err = fmt.Println("\n" + view.Safe(strings.TrimSpace(summary)))
	return err
}
