package cli

import (
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/view"
)

func scheduleCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "schedule", Short: "List or change the timed runs that 'tutti serve' makes", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return withRuntime(func(runtime *tutti.Runtime) error {
				schedules, err := runtime.Schedules()
				switch {
				case err != nil:
					return err
				case asJSON:
					return printJSON(schedules)
				case len(schedules) == 0:
					complain("no schedules; add one with 'tutti schedule add'")
					return nil
				}
				return printSchedules(runtime, schedules)
			})
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one schedule a line")
	change := func(use, short, done string, apply func(*tutti.Runtime, string) error) *cobra.Command {
		return homeCommand(use+" ID", short, cobra.ExactArgs(1), func(runtime *tutti.Runtime, id []string) error { return say(apply(runtime, id[0]), done) })
	}
	cmd.AddCommand(addScheduleCommand(),
		change("remove", "End a schedule", "Removed.", (*tutti.Runtime).RemoveSchedule),
		change("pause", "Make no runs until it is resumed", "Paused.", func(r *tutti.Runtime, id string) error { return r.PauseSchedule(id, true) }),
		change("resume", "Go on with a paused schedule", "Resumed.", func(r *tutti.Runtime, id string) error { return r.PauseSchedule(id, false) }))
	return cmd
}

func addScheduleCommand() *cobra.Command {
	var (
		s       tutti.Schedule
		inputs  []string
		maxCost string
	)
	cmd := &cobra.Command{
		Use: "add [PROMPT]", Short: "Add a timed run in this directory",
		Example: "  tutti schedule add --cron '0 9 * * mon-fri' 'sum up what was merged yesterday'\n  tutti schedule add --at 17:30 --flow release",
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if s.Prompt = strings.Join(args, " "); cmd.Flags().Changed("max-cost") {
				if s.MaxCost, err = dollars(maxCost); err != nil {
					return err
				}
			}
			if s.Inputs, err = pairs(inputs); err != nil {
				return err
			}
			return withRuntime(func(runtime *tutti.Runtime) error {
				added, err := runtime.AddSchedule(s)
				if err == nil {
					defer warnOfNoHub(runtime)
				}
				return say(err, "Added "+added.ID+". It first runs at "+moment(added.Next)+".")
			})
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&s.Cron, "cron", "", "when, as five `FIELDS` or a word such as @daily")
	flags.StringVar(&s.At, "at", "", "run once, at a `TIME` such as '2027-03-01 09:00' or 17:30, or after a wait such as 90m")
	flags.StringVar(&s.Zone, "zone", "", "the time `ZONE`, such as Europe/Paris (default the hub's)")
	flags.StringVar(&s.Flow, "flow", "", "run the flow of this `NAME` or file, with PROMPT as its task")
	flags.StringArrayVar(&inputs, "input", nil, "give the flow an input, as `NAME=VALUE`; may be repeated")
	flags.StringVar(&s.Team, "team", "", "give PROMPT to the team of this `NAME`")
	flags.StringVar(&s.Session, "session", "", "send each run to the session of this `ID`, not to a new one")
	flags.StringVar(&s.Model, "model", "", "the model, as `PROVIDER/ID`")
	flags.StringVar(&s.Mode, "mode", "", "read, ask, auto or full")
	flags.StringArrayVar(&s.Allow, "allow", nil, "allow calls that fit `RULE` unasked; may be repeated")
	flags.StringArrayVar(&s.Deny, "deny", nil, "refuse calls that fit `RULE`; may be repeated")
	flags.StringVar(&maxCost, "max-cost", "", "most `USD` for each run")
	return cmd
}

func warnOfNoHub(runtime *tutti.Runtime) {
	if _, err := runtime.FindHub(); err != nil {
		complain("schedules run only on a hub, and " + err.Error())
	}
}

func printSchedules(runtime *tutti.Runtime, schedules []tutti.Schedule) error {
	defer warnOfNoHub(runtime)
	rows := [][]string{{"ID", "WHEN", "NEXT", "LAST", "DIRECTORY", "RUNS"}}
	for _, s := range schedules {
		next, last := moment(s.Next), "-"
		if s.Paused {
			next = "paused"
		}
		switch run := s.Last; {
		case run == nil:
		case run.Error != "":
			last = "cannot start"
			complain(s.ID + " cannot start: " + run.Error)
		case run.Session != "":
			if stored, err := runtime.Find(run.Session); err == nil {
				last = stored.ID + " " + view.Status(tutti.Status(stored.Status))
			}
		}
		rows = append(rows, []string{s.ID, s.When(), next, last, s.Dir, clip(s.What(), 60)})
	}
	return printTable(rows)
}

func moment(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return t.Local().Format(minute + " MST")
}
