// Package policy reads a bash command line and says what it would do, without
// running any of it.
//
// It catches the harm that a sandbox allows, such as a hard reset or a push. It
// sees only the line: a script, an interpreter or a variable that is set
// elsewhere can hide anything. What it calls read-only comes from a closed
// list, so there the doubt goes the other way.
package policy

import (
	"context"
	"slices"
	"strings"

	"github.com/tutti/tutti/internal/excerpt"
)

// Config is what is the same for every command of a session.
type Config struct {
	// AskInstalls makes installing packages a harm.
	AskInstalls bool
	// NoMonitor says that commands run with git's fsmonitor turned off.
	NoMonitor bool
	// UserHome is what ~ and $HOME stand for.
	UserHome string
	// Temp folders hold nothing that anybody would miss.
	Temp []string
	// Git runs git in dir and returns its standard output. It must run no
	// program that the repository names. If it is nil or fails, whatever depends
	// on its answer is a harm.
	Git func(ctx context.Context, dir string, args ...string) ([]byte, error)
}

// Report is what a line would do.
type Report struct {
	Parts []*Part
	// Unread says why some of the line was not read, if it was not.
	Unread string

	reader *reader
}

// Part is a simple command, a redirection or an assignment. A wrapper such as
// env and the command that it runs are a part each.
type Part struct {
	// Words are as the shell would pass them, but globs are not expanded, and
	// control characters stand for what the line does not tell.
	Words []string
	// Plain is Words less the program's folder and git's own options.
	Plain []string
	// Harm says how it destroys or publishes work, if it does.
	Harm string
	// Changes is false if it is known to be read-only, or if the part that
	// starts it answers for it, as npx does for jest.
	Changes bool
	// Doubt says why Changes is set, if the words do not show it.
	Doubt string
	// Inert parts touch no file at all, as with "tail -3" in a pipe.
	Inert bool
	// Redirect is set if the part does nothing but write to Writes.
	Redirect bool
	// Writes is what it is known to change or delete.
	Writes []Path

	dir   string
	names []string
}

// String returns the start of the part, for a message.
func (p *Part) String() string {
	return "`" + excerpt.Line(shown(strings.Join(p.Words, " ")), 60) + "`"
}

// Path is a file as the line spells it, made absolute, and where that lands.
type Path struct{ Named, Real string }

// Judge reads a line that would run in dir, in the workspace at root.
func (c *Config) Judge(ctx context.Context, line, dir, root string) Report {
	r := &reader{config: c, ctx: ctx, root: root, budget: budget}
	r.line(line, scope{dir: dir})
	return Report{Parts: r.parts, Unread: r.unread, reader: r}
}

// Harm returns the first reason to ask about the line, or "".
func (r Report) Harm() string {
	for _, part := range r.Parts {
		if part.Harm != "" {
			return part.Harm
		}
	}
	return r.Unread
}

// ReadOnly reports whether the whole line is known to change nothing.
func (r Report) ReadOnly() bool {
	return r.Harm() == "" && !slices.ContainsFunc(r.Parts, func(p *Part) bool { return p.Changes })
}

// Named returns every path that the line may name, with globs expanded, and
// whether there were few enough to list. It looks at the file system.
func (r Report) Named() (paths []Path, whole bool) {
	for _, part := range r.Parts {
		paths = append(paths, part.Writes...)
		for _, word := range part.names {
			for _, spelling := range spellings(word) {
				found, _ := r.reader.paths(spelling, part.dir)
				paths = append(paths, found...)
			}
		}
	}
	return paths, r.reader.unread == ""
}
