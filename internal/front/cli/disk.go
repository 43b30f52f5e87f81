package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/view"
)

func diskCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "disk", Short: "Show what takes up tutti's state folder", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return withRuntime(func(runtime *tutti.Runtime) error {
				parts, total := runtime.Disk()
				if asJSON {
					return printJSON(parts)
				}
				meanings := map[string]string{
					"sessions": "logs, and the cache of flows", "output": "what commands printed",
					"recall": "the search index", "cluster": "the queue and files of workers' jobs", "other": "all else in the folder",
				}
				rows := [][]string{{"SIZE", "KIND", "OF"}}
				for _, part := range parts {
					rows = append(rows, []string{tutti.FormatBytes(part.Bytes), part.Kind, cmp.Or(part.Name, meanings[part.Kind])})
				}
				return printTable(append(rows, []string{tutti.FormatBytes(total), "total", runtime.StateDir()}))
			})
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one part a line")
	return cmd
}

func pruneCommand() *cobra.Command {
	var (
		opts   tutti.PruneOptions
		age    string
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "prune [SESSION_OR_WORKTREE...]",
		Short: "Free disk space: remove old sessions, their snapshots and their worktrees",
		Long: `Remove the old sessions of every directory, with their output, undo snapshots and worktrees.
Without --yes it only shows what it would do.

It keeps what is in use, unmerged work, and what a schedule or a learnt skill needs.
Name sessions or worktrees to remove those instead, whatever they hold.`,
		RunE: func(cmd *cobra.Command, names []string) error {
			unused, err := parseAge(age)
			if err != nil {
				return err
			}
			if opts.Names = names; len(names) == 0 || cmd.Flags().Changed("older-than") {
				opts.Before = time.Now().Add(-unused)
			}
			return withRuntime(func(runtime *tutti.Runtime) error {
				var items []tutti.Pruning
				failure := runtime.Prune(cmd.Context(), opts, func(item tutti.Pruning) { items = append(items, item) })
				if asJSON {
					err = printJSON(items)
				} else if failure == nil || len(items) > 0 {
					err = printPrunings(items, opts.Apply)
				}
				failed := func(item tutti.Pruning) bool { return item.Failed }
				if err = cmp.Or(failure, err); err == nil && slices.ContainsFunc(items, failed) {
					return exit(exitFailed)
				}
				return err
			})
		},
	}
	cmd.Flags().StringVar(&age, "older-than", "30d", "take the sessions that were last used this `long` ago, such as 7d or 12h")
	cmd.Flags().BoolVarP(&opts.Apply, "yes", "y", false, "remove it; this cannot be undone")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one item a line")
	return cmd
}

// parseAge is time.ParseDuration with days.
func parseAge(text string) (time.Duration, error) {
	age, err := time.ParseDuration(text)
	if count, inDays := strings.CutSuffix(text, "d"); inDays {
		var days uint64
		days, err = strconv.ParseUint(count, 10, 16) // so that it cannot overflow
		age = time.Duration(days) * 24 * time.Hour
	}
	if err != nil || age < 0 {
		return 0, tutti.Usagef("--older-than is %q; write a time such as 30d or 12h", text)
	}
	return age, nil
}

func printPrunings(items []tutti.Pruning, applied bool) error {
	rows := [][]string{{"ACTION", "SIZE", "KIND", "NAME", "NOTE"}}
	var freed int64
	var removed int
	for _, item := range items {
		action, size, note := either(applied, "removed", "remove"), tutti.FormatBytes(item.Bytes), clip(item.Note, 70)
		if item.Kept != "" {
			action, size, note = either(item.Failed, "FAILED", "keep"), either(item.Bytes > 0, size, ""), item.Kept
		} else {
			freed, removed = freed+item.Bytes, removed+1
		}
		rows = append(rows, []string{action, size, item.Kind, item.Name, note})
	}
	if len(items) > 0 {
		if err := printTable(rows); err != nil {
			return err
		}
	}
	what := fmt.Sprintf("%s, about %s", view.Count(removed, "item"), tutti.FormatBytes(freed))
	switch {
	case removed == 0:
		return say(nil, "Nothing to remove. 'tutti disk' shows what is there, and --older-than 7d reaches newer sessions.")
	case applied:
		return say(nil, "Removed "+what+".")
	}
	return say(nil, "This would remove "+what+". Nothing has been removed; add --yes to do it.")
}
