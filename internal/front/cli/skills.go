package cli

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tutti/tutti"
)

// rankedSkill is a skill with its standing now.
type rankedSkill struct {
	tutti.Skill
	Standing tutti.SkillStanding `json:"standing"`
}

func ranked(skill tutti.Skill) rankedSkill {
	return rankedSkill{skill, skill.Record.Standing(time.Now())}
}

func skillsCommand() *cobra.Command {
	var asJSON, retired bool
	cmd := &cobra.Command{
		Use: "skills", Short: "List, show, install, retire or restore skills", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return withRuntime(func(runtime *tutti.Runtime) error { return listSkills(runtime, retired, asJSON) })
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one skill a line, with its text and receipts")
	cmd.Flags().BoolVar(&retired, "retired", false, "list the retired ones instead")
	cmd.AddCommand(
		onSkill("show", "Print a skill and its receipts", showSkill),
		onSkill("retire", "Stop offering a skill in this project; its files stay", func(runtime *tutti.Runtime, skill tutti.Skill) error {
			return say(runtime.RetireSkill(skill), skill.Name+" is retired in this project; 'tutti skills restore' brings it back.")
		}),
		onSkill("restore", "Offer a retired skill again, with a fresh start", func(runtime *tutti.Runtime, skill tutti.Skill) error {
			if !skill.Record.Retired() {
				return say(nil, skill.Name+" is not retired.")
			}
			return say(runtime.RestoreSkill(skill), skill.Name+" is restored, as unproven.")
		}),
		&cobra.Command{Use: "install DIR_OR_GIT_URL", Short: "Copy a skill, or a folder of them, into your home", Args: cobra.ExactArgs(1), RunE: installSkills},
	)
	return cmd
}

func onSkill(verb, short string, run func(*tutti.Runtime, tutti.Skill) error) *cobra.Command {
	return homeCommand(verb+" NAME", short, cobra.ExactArgs(1), func(runtime *tutti.Runtime, args []string) error {
		skill, err := runtime.Skill(args[0])
		if err != nil {
			return err
		}
		return run(runtime, skill)
	})
}

func listSkills(runtime *tutti.Runtime, retired, asJSON bool) error {
	all, warnings := runtime.Skills()
	complainOf(warnings)
	var skills []rankedSkill
	rows := [][]string{{"NAME", "SOURCE", "STANDING", "DESCRIPTION"}}
	for _, skill := range all {
		if s := ranked(skill); s.Standing.Retired == retired {
			skills, rows = append(skills, s), append(rows, []string{s.Name, string(s.Source), s.Standing.String(), clip(s.Description, 60)})
		}
	}
	if hidden := len(all) - len(skills); hidden > 0 && !retired && !asJSON {
		defer complain(fmt.Sprintf("%d retired; list them with --retired", hidden))
	}
	switch {
	case asJSON:
		return printJSON(skills)
	case len(skills) > 0:
		return printTable(rows)
	case retired:
		return say(nil, "No skill is retired here.")
	}
	return say(nil, "No skills here; add some with 'tutti skills install DIR_OR_GIT_URL'.")
}

func showSkill(_ *tutti.Runtime, skill tutti.Skill) error {
	s, record := ranked(skill), skill.Record
	facts := [][]string{{"Name", s.Name}, {"Description", s.Description}, {"Source", string(s.Source)}, {"Path", s.Path}}
	if len(record.Versions) > 0 {
		facts = append(facts, []string{"Version", strconv.Itoa(len(record.Versions))}, []string{"Group", cmp.Or(record.Current().Group, "none")})
	}
	if record.Current().AntiPattern {
		facts = append(facts, []string{"Kind", "anti-pattern: what to avoid"})
	}
	if s.Edited {
		facts = append(facts, []string{"Edited", "by a person, so tutti writes no more versions"})
	}
	if s.Manual {
		facts = append(facts, []string{"Manual", "not offered to a model"})
	}
	facts = append(facts, []string{"Standing", s.Standing.String()}, []string{"Proven on", cmp.Or(strings.Join(s.Standing.Families, ", "), "none yet")})
	err := cmp.Or(printTable(facts), say(nil, "\n"+s.Text))
	for _, rows := range [][][]string{versionRows(skill), useRows(skill), changeRows(skill)} {
		if len(rows) > 1 && err == nil {
			err = cmp.Or(say(nil, ""), printTable(rows))
		}
	}
	return err
}

func versionRows(skill tutti.Skill) [][]string {
	rows := [][]string{{"LEARNT", "VERSION", "AGENT", "MODEL", "TRAINER", "SESSION", "TRAJECTORY", "PASSED A CHECK"}}
	for i, v := range skill.Record.Versions {
		rows = append(rows, receipt(v.Time, strconv.Itoa(i+1), v.Agent, v.Model, v.TrainerModel, v.Session, v.Trajectory, either(v.Checked, "yes", "no")))
	}
	return rows
}

func useRows(skill tutti.Skill) [][]string {
	rows := [][]string{{"USED", "VERSION", "MODEL", "SESSION", "RESULT", "CHECK"}}
	for i, use := range skill.Record.Uses {
		result := either(use.Checked(), either(use.Passed, "passed", "failed"), "unchecked") + either(i < skill.Record.Uncounted, " (before restoring)", "")
		rows = append(rows, receipt(use.Time, either(use.Version > 0, strconv.Itoa(use.Version), ""), use.Model, use.Session, result, use.Check))
	}
	return rows
}

func changeRows(skill tutti.Skill) [][]string {
	rows := [][]string{{"CHANGED", "TO", "BY"}}
	for _, change := range skill.Record.Changes {
		rows = append(rows, receipt(change.Time, either(change.Retired, "retired", "restored"), either(change.Automatic, "failing checks", "a person")))
	}
	return rows
}

func receipt(at time.Time, cells ...string) []string {
	row := []string{at.Local().Format(minute)}
	for _, cell := range cells {
		row = append(row, cmp.Or(cell, "-"))
	}
	return row
}

func installSkills(cmd *cobra.Command, args []string) error {
	return withSignals(cmd, func(ctx context.Context, runtime *tutti.Runtime) error {
		installed, warnings, err := runtime.InstallSkills(ctx, args[0])
		complainOf(warnings)
		for _, skill := range installed {
			err = cmp.Or(err, say(nil, "Installed "+skill.Name+" as "+skill.Path))
		}
		return err
	})
}
