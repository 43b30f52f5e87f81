package config

import (
	"cmp"
	"strings"

	"github.com/tutti/tutti/internal/config/userfile"
)

// Program is an installed agent that runs as a model. Under the name claude or
// codex it adjusts that one; any other speaks ACP.
type Program struct {
	Command string
	Args    []string
	Env     map[string]string
	// Write holds the absolute paths of its own state, which it may change.
	Write []string
	// Exempt lets it run although rules or hooks cannot hold it.
	Exempt bool
}

func (l *loader) readProgram(field userfile.Field) error {
	e := newEntry(field, "{command: PROGRAM, args: [...]}")
	name := strings.ToLower(e.name())
	p := Program{Command: e.text("command"), Args: e.list("args"), Env: e.table("env"), Write: e.list("write")}
	if e.parse(boolean("exempt", &p.Exempt)); p.Exempt && l.author < user {
		e.fail(e.child("exempt"), "lifts deny rules, so only your own config.yaml may set it")
	}
	for i, path := range p.Write {
		var err error
		if p.Write[i], err = l.places.expand(path); err != nil {
			e.fail(e.child("write"), "cannot hold %.60q: %v", path, err)
		}
	}
	if err := e.mistake(); err != nil {
		return err
	}
	var spell speller
	shown := spell.command(p.Env, cmp.Or(p.Command, name), p.Args)
	for _, path := range p.Write {
		shown += " # writes " + word(path)
	}
	if p.Exempt {
		shown += " # exempt"
	}
	if !l.admits(field, shown, spell.secrets...) {
		return nil
	}
	e.expandAll(l.places, []*string{&p.Command}, p.Args, p.Env)
	l.config.Programs = with(l.config.Programs, name, p)
	return e.unset // left out, claude or codex would run without what the entry adds
}
