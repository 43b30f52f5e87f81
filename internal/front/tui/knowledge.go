package tui

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tutti/tutti/internal/front/paint"
	"github.com/tutti/tutti/internal/view"
)

// entry is a heading, a remark beside it and some text below.
type entry struct{ name, remark, text string }

// lookUp prints what find returns, or else none. An error need not spoil the entries.
func (a *app) lookUp(doing, none string, find func() ([]entry, error)) error {
	a.slowly(doing, func() (func(), error) {
		entries, err := find()
		if entries == nil && err != nil {
			return nil, err
		}
		return func() {
			var rows []string
			for _, e := range entries {
				rows = append(rows, a.Line(paint.Name, e.name)+" "+a.joined(e.remark))
				if e.text != "" {
					rows = append(rows, paint.Indent(a.Text(paint.Plain, strings.TrimRight(e.text, "\r\n"), a.width-2), "  ", "  ")...)
				}
			}
			if rows == nil {
				rows = a.Text(paint.Dim, none, a.width)
			}
			a.report(rows)
			a.complain(err)
		}, nil
	})
	return nil
}

func (a *app) memoryCommand(arguments string) error {
	switch verb, text := verbOf(arguments); {
	case verb == "":
		return a.lookUp("reading the notes", "nothing is remembered here; /memory add TEXT makes a note", func() (entries []entry, err error) {
			memories, err := a.cfg.Home.Memories(a.ctx)
			for _, m := range memories {
				entries = append(entries, entry{m.String(), m.Path, m.Text})
			}
			return entries, err
		})
	case verb == "add" && text != "":
		return a.lookUp("adding the note", "that is remembered already", func() ([]entry, error) {
			if added, err := a.cfg.Home.AddNote(a.ctx, text); !added {
				return nil, err
			}
			return []entry{{"remembered", "for this project's next sessions", ""}}, nil
		})
	case verb == "forget" && text != "":
		return a.lookUp("removing notes", "no note holds that", func() ([]entry, error) {
			notes, err := a.cfg.Home.ForgetNotes(a.ctx, text)
			if len(notes) == 0 {
				return nil, err
			}
			return []entry{{"forgotten", "from the next session on", strings.Join(notes, "\n")}}, err
		})
	}
	return errors.New("use /memory, /memory add TEXT or /memory forget TEXT")
}

func (a *app) skillsCommand(arguments string) error {
	verb, name := verbOf(arguments)
	switch {
	case verb == "":
		return a.lookUp("reading the skills", "no skills here; add some with 'tutti skills install'", func() (entries []entry, err error) {
			skills, err := a.cfg.Home.Skills(a.ctx)
			for _, s := range skills {
				entries = append(entries, entry{s.Name, fmt.Sprint(s.Source, ", ", s.Record.Standing(time.Now())), s.Description})
			}
			return entries, err
		})
	case name == "" || verb != "show" && verb != "retire" && verb != "restore":
		return errors.New("use /skills, or /skills show, retire or restore with a NAME")
	}
	return a.lookUp("reading the skill", "", func() ([]entry, error) {
		if verb != "show" {
			if err := a.cfg.Home.ChangeSkill(a.ctx, verb, name); err != nil {
				return nil, err
			}
		}
		s, err := a.cfg.Home.Skill(a.ctx, name)
		if err != nil {
			return nil, err
		}
		shown := entry{s.Name, s.Record.Standing(time.Now()).String(), ""}
		if verb == "show" {
			shown.text = s.Text
		}
		return []entry{shown}, nil
	})
}

func (a *app) recall(query string) error {
	return a.lookUp("searching", "nothing found", func() (entries []entry, err error) {
		hits, err := a.cfg.Home.Recall(a.ctx, query)
		for _, hit := range hits {
			entries = append(entries, entry{hit.Kind + " " + hit.ID, strings.TrimSpace(hit.Outcome + " " + hit.Title), view.Safe(hit.Snippet)})
		}
		return entries, err
	})
}
