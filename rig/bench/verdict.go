//go:build linux

package bench

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
)

const noFigure = "n/a"

// goalScenarios lists what the goals need, and those of them that only tutti has to run.
func goalScenarios() (all, alone []string) {
	for _, r := range races {
		if !slices.Contains(all, r.scenario) {
			all = append(all, r.scenario)
		}
	}
	for _, g := range growths {
		for _, name := range []string{g.base.scenario, g.large.scenario} {
			if !slices.Contains(all, name) {
				all, alone = append(all, name), append(alone, name)
			}
		}
	}
	return all, alone
}

// WriteGoals prints two Markdown tables, with each goal whose scenarios were run.
func (r *Report) WriteGoals(out io.Writer) error {
	var text strings.Builder
	row := func(cells ...string) {
		for _, cell := range cells {
			text.WriteString("| " + strings.ReplaceAll(cell, "|", `\|`) + " ")
		}
		text.WriteString("|\n")
	}
	heading := func(cells ...string) {
		text.WriteString("\n")
		row(cells...)
		text.WriteString(strings.Repeat("|---", len(cells)) + "|\n")
	}
	heading(slices.Concat([]string{"Figure"}, r.Peers, []string{"Ratio", "Goal", "Result"})...)
	for _, goal := range races {
		if r.ran(goal.scenario) {
			row(r.raced(goal)...)
		}
	}
	heading("Figure", "Base", "Large", "Ratio", "Goal", "Result")
	for _, goal := range growths {
		if r.ran(goal.base.scenario) && r.ran(goal.large.scenario) {
			row(r.grown(goal)...)
		}
	}
	_, err := io.WriteString(out, text.String())
	return err
}

func (r *Report) ran(scenario string) bool {
	return slices.ContainsFunc(r.Scenarios, func(s ScenarioReport) bool { return s.Name == scenario })
}

// values returns a peer's medians for a figure, by what follows the figure's own name. A failed run has none.
func (r *Report) values(peer string, f figure) (names []string, values map[string]float64) {
	values = map[string]float64{}
	for _, s := range r.Scenarios {
		for _, result := range s.Results {
			for _, m := range result.Metrics {
				rest, fits := strings.CutPrefix(m.Name, f.metric)
				if s.Name == f.scenario && result.Peer == peer && fits && (rest == "" || strings.HasSuffix(f.metric, ":")) {
					names, values[rest] = append(names, rest), m.Value
				}
			}
		}
	}
	return names, values
}

func (r *Report) raced(goal race) []string {
	cells, of := []string{goal.work}, map[string]float64{}
	for _, peer := range r.Peers {
		if names, values := r.values(peer, goal.figure); names == nil {
			cells = append(cells, noFigure)
		} else {
			cells, of[peer] = append(cells, number(values[""])), values[""]
		}
	}
	ours, measured := of[tutti.name]
	switch theirs, least := of[zut.name], of[floor.name]; {
	case !measured:
		return append(cells, "", "", "not measured")
	case goal.bounded:
		return append(cells, "", "at most "+number(goal.limit), verdict(ours <= goal.limit))
	case theirs > 0 && goal.overZut > 0:
		return append(cells, "zut ÷ tutti "+number(theirs/ours), "at least "+plain(goal.overZut), verdict(theirs/ours >= goal.overZut))
	case theirs > 0:
		return append(cells, "zut ÷ tutti "+number(theirs/ours), "", "")
	case least > 0 && goal.ofFloor > 0:
		return append(cells, "tutti ÷ floor "+number(ours/least), "at most "+plain(goal.ofFloor), verdict(ours/least <= goal.ofFloor))
	}
	return append(cells, "", "", "")
}

func (r *Report) grown(goal growth) []string {
	names, large := r.values(tutti.name, goal.large)
	_, base := r.values(tutti.name, goal.base)
	if len(large) == 0 || len(base) == 0 {
		return []string{goal.work, noFigure, noFigure, "", "", "not measured"}
	}
	worst, ratio := "", math.Inf(-1)
	for _, name := range names {
		if large[name]/base[name] > ratio {
			worst, ratio = name, large[name]/base[name]
		}
	}
	cells := []string{goal.work, number(base[worst]), number(large[worst]), number(ratio)}
	if len(names) > 1 {
		cells[0] += fmt.Sprintf("; the worst of %d is `%s`", len(names), strings.TrimSpace(worst))
	}
	switch {
	case goal.times > 0:
		return append(cells, "at most "+plain(goal.times), verdict(ratio <= goal.times))
	case goal.plus > 0:
		return append(cells, "at most "+plain(goal.plus)+" more", verdict(large[worst]-base[worst] <= goal.plus))
	}
	return append(cells, "", "")
}

func plain(v float64) string { return fmt.Sprint(v) }

func verdict(met bool) string {
	if met {
		return "met"
	}
	return "**missed**"
}
