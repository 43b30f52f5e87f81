package memory

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// Summary is what a prompt's index needs of a learnt skill. Writers keep all in
// one file, so that start-up reads no skill and no receipts.
type Summary struct {
	// Description is as it was learnt, even if the skill is Edited.
	Name, Description   string
	AntiPattern, Edited bool `json:",omitempty"`
	// Time is when the current version was learnt.
	Time time.Time
	Tally
	// Stamp changes whenever one of the skill's files does.
	Stamp string
}

// Summaries is Skills, in brief and several times quicker.
func (h *Home) Summaries() (summaries []Summary, problems []error) {
	names, err := list(filepath.Join(h.project, "skills"))
	if err != nil {
		problems = append(problems, err)
	}
	var kept map[string]Summary
	if data, err := os.ReadFile(h.summariesPath()); err == nil && json.Unmarshal(data, &kept) != nil {
		kept = nil // each is made again
	}
	for _, name := range names {
		stamp := h.stamp(name) // before the reading, so that a change during it shows
		if kept[name].Stamp == stamp {
			summaries = append(summaries, kept[name])
		} else if skill, err := h.learnt(name); err != nil {
			problems = append(problems, err)
		} else if v := skill.Current(); skill.Text != "" {
			summaries = append(summaries, Summary{name, v.Description, v.AntiPattern, skill.Edited(), v.Time, skill.tally(), stamp})
		}
	}
	return summaries, problems
}

// keepSummaries only saves time, so its failure is no error.
func (h *Home) keepSummaries() {
	summaries, _ := h.Summaries()
	kept := map[string]Summary{}
	for _, s := range summaries {
		kept[s.Name] = s
	}
	if data, err := json.Marshal(kept); err == nil {
		_ = write(h.summariesPath(), string(data))
	}
}

func (h *Home) summariesPath() string { return filepath.Join(h.project, ".summaries.json") }

func (h *Home) stamp(name string) (stamp string) {
	for _, file := range []string{SkillFile, recordFile} {
		if info, err := os.Stat(h.learntPath(name, file)); err == nil {
			stamp += fmt.Sprint(info.Size(), info.ModTime().UnixNano())
		}
		stamp += ";"
	}
	return stamp
}
