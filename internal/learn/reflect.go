package learn

import (
	"cmp"
	"context"
	_ "embed" // for the instructions
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/compact"
	"github.com/tutti/tutti/internal/excerpt"
	"github.com/tutti/tutti/internal/memory"
)

//go:embed instructions.md
var reflecting string

// A lesson costs the same for a flow of three agents as for one of three
// thousand: those of one name reflect once, on the few runs that teach most.
const (
	maxPupils, maxStudied, maxNotes = 12, 3, 6
	recordBytes, notesBytes         = 40 << 10, 6 << 10
	recordEvents                    = 300
)

// pupils groups trajectories by their agent's name.
func (l *Learner) pupils(all []*trajectory) (groups [][]*trajectory) {
	all = slices.Clone(all)
	slices.SortStableFunc(all, func(a, b *trajectory) int { return cmp.Compare(a.worth(), b.worth()) })
	for _, t := range all {
		i := slices.IndexFunc(groups, func(group []*trajectory) bool { return group[0].name == t.name })
		switch {
		case !l.Learns(t.name, t.profile), l.Lesson.Reason == chat.Corrected && t.agent != chat.Lead:
		case i < 0 && len(groups) < maxPupils:
			groups = append(groups, []*trajectory{t})
		case i >= 0 && len(groups[i]) < maxStudied && !slices.ContainsFunc(groups[i], t.resembles):
			groups[i] = append(groups[i], t)
		}
	}
	return groups
}

func (t *trajectory) resembles(other *trajectory) bool {
	return t.step == other.step && t.worth() == other.worth() && (t.agent == chat.Lead) == (other.agent == chat.Lead)
}

func (l *Learner) reflect(ctx context.Context, group []*trajectory) error {
	first := group[0] // the one that teaches most, so the receipts are its
	scope := memory.Scope{Kind: memory.Agent, Agent: first.name}
	if first.agent == chat.Lead { // what a person teaches the lead holds for all
		scope = memory.Scope{Kind: memory.Project}
	}
	var reply struct {
		Notes []string
		Skill *struct{ Name, Description, Group, Body string }
	}
	if err := l.ask(ctx, "reflect "+first.name, reflecting, func(room int) (string, error) { return l.brief(group, scope, room) }, &reply); err != nil {
		return err
	}
	added, err := l.Home.Add(scope, reply.Notes[:min(len(reply.Notes), maxNotes)])
	if added > 0 {
		l.tell("notes for %s: %d new", scope, added)
	}
	if skill := reply.Skill; err == nil && skill != nil && strings.TrimSpace(skill.Body) != "" {
		err = l.keep(first, memory.Draft{Name: skill.Name, Description: skill.Description, Group: skill.Group, Body: skill.Body, AntiPattern: first.failed})
	}
	return err
}

func (l *Learner) keep(from *trajectory, draft memory.Draft) error {
	learnt, err := l.Home.Learn(draft, memory.Origin{
		ID: l.id(fmt.Sprint(l.Seq, "/", from.name)), Session: l.Log.ID(), Trajectory: from.agent, Agent: from.name,
		Model: from.model, TrainerModel: l.Lesson.Trainer, Checked: from.passed(), Time: l.Time,
	}, l.Taken)
	if errors.Is(err, memory.ErrRefused) {
		l.tell("%s: %v", from.name, err)
		return nil
	} else if err != nil {
		return err
	}
	kind := "skill"
	if draft.AntiPattern {
		kind = "anti-pattern"
	}
	l.tell("%s wrote the %s %s", from.name, kind, learnt.Name)
	return nil
}

// brief is what the trainer is given, in about room bytes. Each part is redacted
// before it is cut, which could leave half of a secret unrecognised.
func (l *Learner) brief(group []*trajectory, scope memory.Scope, room int) (string, error) {
	notes, err := l.Home.Read(scope)
	if err != nil {
		return "", err
	}
	var b strings.Builder
	fmt.Fprintf(&b, "The agent is %q.\n\nIts existing notes:\n%s\n\nExisting learnt skills:\n%s\n", group[0].name,
		chat.Frame("notes", excerpt.Tail(l.Redact(notes), min(notesBytes, room/8))), chat.Frame("notes", excerpt.Head(l.Known, min(notesBytes, room/8))))
	if l.Lesson.Reason == chat.Corrected {
		b.WriteString("\nThe person seems to have corrected it. If so, note what they want.\n")
	}
	for i, t := range group {
		record, err := l.recordOf(t.agent, min(recordBytes, room*3/4)/len(group))
		if err != nil {
			return "", err
		}
		fmt.Fprintf(&b, "\nRun %d. %s\n%s\n", i+1, chat.Escape(excerpt.Ends(l.Redact(t.outcome()), 1000)), chat.Frame("record", record))
	}
	if len(group) > 1 {
		b.WriteString("\nIf you write a skill, write it from run 1.")
	}
	return b.String(), nil
}

// recordOf writes out the end of an agent's work, up to the lesson.
func (l *Learner) recordOf(agent string, room int) (string, error) {
	events, err := l.Log.Before(agent, l.Seq, recordEvents)
	var transcript chat.Transcript
	for _, e := range events {
		transcript.Apply(e)
	}
	for i, m := range transcript.Messages {
		transcript.Messages[i].Blocks = slices.Clone(m.Blocks)
		for j, b := range m.Blocks {
			transcript.Messages[i].Blocks[j].Text, transcript.Messages[i].Blocks[j].Args = l.Redact(b.Text), l.Redact(b.Args)
		}
	}
	return compact.Record(transcript.Messages, room), err
}
