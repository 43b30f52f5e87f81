package tutti

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/tutti/tutti/internal/memory"
	"github.com/tutti/tutti/internal/recall"
)

// documents lists the skills and notes that recall can find, each note by itself.
// Agents search them too, so a skill that is kept from models is left out.
func (r *Runtime) documents() (documents []recall.Document, err error) {
	skills, _ := r.Skills()
	for _, skill := range skills {
		if version := skill.Record.Current(); !skill.Record.Retired() && !skill.Manual {
			documents = append(documents, recall.Document{
				Kind: recall.Skill, ID: skill.Name, Title: skill.Name + ": " + skill.Description, Text: skill.Text, Time: changed(skill.Path),
				Agent: version.Agent, Trainer: version.TrainerModel, Group: version.Group, Proven: skill.Record.Standing(time.Now()).Families,
			})
		}
	}
	memories, _ := r.Memories()
	for _, m := range memories {
		at := changed(m.Path)
		for i, note := range memory.Entries(m.Text) {
			if note = strings.TrimSpace(note); note != "" {
				documents = append(documents, recall.Document{
					Kind: recall.Memory, ID: fmt.Sprint(m.MemoryScope, "#", i+1), Title: m.String(), Text: note, Agent: m.Agent,
					Shared: m.Kind == UserMemory, Time: at,
				})
			}
		}
	}
	return documents, nil
}

func changed(path string) (at time.Time) {
	if info, err := os.Stat(path); err == nil {
		at = info.ModTime()
	}
	return at
}
