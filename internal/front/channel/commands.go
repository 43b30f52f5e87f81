package channel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/view"
)

// listed bounds the sessions or jobs in a reply.
const listed = 10

type command struct {
	name, takes, does string
	run               func(e *errand, ctx context.Context, rest string) (Text, error)
}

func commands() []command {
	return []command{
		{"status", "", "what the session is doing, and its cost", (*errand).status},
		{"stop", "", "stop all work that reports here", (*errand).stop},
		{"new", "[DIR]", "make the next message a new session", (*errand).fresh},
		{"dir", "[DIR]", "show or choose where this chat's sessions start", (*errand).dir},
		{"sessions", "", "list the latest sessions", (*errand).sessions},
		{"resume", "ID", "go on with a session here, wherever it was", (*errand).resume},
		{"leave", "", "stop reporting here; the work goes on", (*errand).leave},
		{"team", "NAME TASK", "give a task to a team", (*errand).team},
		{"flow", "NAME [TASK]", "run a flow", (*errand).flow},
		{"help", "", "this list", (*errand).help},
	}
}

// commandOf finds a command. A path such as /etc/hosts is none.
func commandOf(text, prefix string) (name, rest string) {
	word, rest := view.FirstWord(text)
	name, found := strings.CutPrefix(word, prefix)
	if !found || strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) }) {
		return "", ""
	}
	return strings.ToLower(name), rest
}

func (e *errand) command(ctx context.Context, name, rest string) (Text, error) {
	switch name {
	case "start": // Telegram sends it when a chat is opened
		name = "help"
	case "pair":
		return plain("You are heard already."), nil
	}
	for _, c := range commands() {
		switch {
		case c.name != name:
		case rest == "" && c.takes != "" && c.takes[0] != '[':
			return nil, fmt.Errorf("send it as %s%s %s", e.line.traits.Prefix, name, c.takes)
		default:
			return c.run(e, ctx, rest)
		}
	}
	return nil, fmt.Errorf("there is no command %s%s; %[1]shelp lists them", e.line.traits.Prefix, Clip(name, 40))
}

func (e *errand) help(context.Context, string) (Text, error) {
	text := "Say what to do, and attach photos or files if they help. The commands:\n"
	for _, c := range commands() {
		text += "`" + strings.TrimSpace(e.line.traits.Prefix+c.name+" "+c.takes) + "` " + c.does + "\n"
	}
	return markdown(text), nil
}

func (e *errand) status(ctx context.Context, _ string) (Text, error) {
	s, err := e.open(ctx, e.thread.Session)
	if errors.Is(err, tutti.ErrNoSession) {
		dir, err := e.directory()
		return plain("No session here yet. The next message starts one in " + dir), err
	} else if err != nil {
		return nil, err
	}
	tree, err := standing(ctx, s)
	if err != nil {
		return nil, err
	}
	lines := []string{
		fmt.Sprintf("Session %s in %s", s.ID(), s.Dir()),
		fmt.Sprintf("%s · mode %s · %s", tree.Lead.Model, tree.Bounds.Mode, tree.Usage.Cost()),
		"lead: " + cmp.Or(tree.Lead.Activity(), "idle"),
	}
	for depth, n := range tree.All() {
		if depth > 0 && n.Open() && len(lines) < listed {
			lines = append(lines, fmt.Sprintf("%s (%s): %s, %s", name(n), Clip(n.Title, 60), n.Activity(), view.Clock(n.Elapsed(time.Now()))))
		}
	}
	if len(tree.Lead.Todos) > 0 {
		lines = append(lines, "todo "+view.Progress(tree.Lead.Todos))
	}
	return plain(strings.Join(append(lines, tree.Tally().String()), "\n")), nil
}

// standing reads a session's log as far as it goes now.
func standing(ctx context.Context, s *tutti.Session) (*view.Tree, error) {
	tree, end := view.NewTree(), s.Seq()
	if tree.Settings(s.Overview()); end == 0 {
		return tree, nil
	}
	for event, err := range s.Events(ctx, 0) {
		if err != nil {
			return nil, err
		}
		if tree.Apply(event); tree.Seq >= end {
			break
		}
	}
	return tree, nil
}

func (e *errand) stop(context.Context, string) (reply Text, err error) {
	reply = plain("Nothing is running in this thread.")
	for _, s := range e.hub.Open() {
		if l := e.linkOf(s.ID()); l != nil && l.place == e.Place {
			switch {
			case s.Overview().Lead.Open:
				reply = nil // the turn's end says so
			case len(s.OpenJobs()) > 0:
				reply = plain("Stopped the jobs that were left running.")
			default:
				continue
			}
			err = errors.Join(err, s.Cancel(tutti.Lead))
		}
	}
	return reply, err
}

func (e *errand) fresh(_ context.Context, typed string) (Text, error) {
	dir, err := e.directory()
	if typed != "" {
		dir, err = e.locate(typed)
	}
	if err != nil {
		return nil, err
	}
	return plain("The next message here starts a new session in " + dir), e.threads.Put(e.Place.String(), thread{Dir: dir})
}

func (e *errand) dir(_ context.Context, typed string) (Text, error) {
	if typed != "" {
		dir, err := e.locate(typed)
		if err == nil {
			err = errors.Join(e.dirs().Put(e.chat(), dir), e.threads.Put(e.Place.String(), thread{Session: e.thread.Session}))
		}
		if e.thread.Dir = ""; err != nil {
			return nil, err
		}
	}
	dir, err := e.directory()
	return plain("New sessions here start in " + dir), err
}

// locate resolves a directory against the hub's.
func (e *errand) locate(dir string) (string, error) {
	if dir = strings.Trim(dir, "`"); dir == "~" || strings.HasPrefix(dir, "~/") {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", err
		}
		dir = home + dir[1:]
	}
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(e.hub.Runtime().Dir(), dir)
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return "", fmt.Errorf("%s is not a directory on the hub's machine", dir)
	}
	return dir, nil
}

func (e *errand) sessions(context.Context, string) (Text, error) {
	all, err := e.hub.Runtime().Sessions(true, listed)
	if len(all) == 0 {
		return plain("No sessions yet."), err
	}
	var w writer
	for _, s := range all {
		w.add(Span{Text: s.ID, Style: Code})
		w.words(0, fmt.Sprintf(" %s · %s · %s\n", Clip(s.Title, 60), filepath.Base(s.Dir), view.Status(tutti.Status(s.Status))))
	}
	w.words(0, "Go on with one here: "+e.line.traits.Prefix+"resume ID")
	return w.text, nil
}

func (e *errand) resume(ctx context.Context, id string) (Text, error) {
	s, err := e.open(ctx, strings.Trim(id, "`"))
	if errors.Is(err, tutti.ErrNoSession) {
		err = fmt.Errorf("no one session begins with %s; %ssessions lists them", Clip(id, 40), e.line.traits.Prefix)
	}
	if err == nil {
		err = cmp.Or(e.adopt(s), s.Recover())
	}
	if err != nil {
		return nil, err
	}
	text := plain(fmt.Sprintf("Session %s in %s goes on here.", s.ID(), s.Dir()))
	now, cancel := context.WithTimeout(ctx, time.Second) // a turn may open meanwhile
	defer cancel()
	if !s.Overview().Lead.Open {
		if last, err := s.Wait(now); err == nil && last.Text != "" {
			text = append(append(text, Span{Text: " Its last answer:\n\n"}), markdown(last.Text)...)
		}
	}
	return text, nil
}

func (e *errand) leave(context.Context, string) (Text, error) {
	_, err := e.threads.Delete(e.Place.String())
	return plain("No session reports here any more."), errors.Join(err, e.unlinkAll(e.Place))
}

func (e *errand) team(ctx context.Context, rest string) (Text, error) {
	name, task := view.FirstWord(rest)
	return nil, e.send(ctx, tutti.Input{Flow: "team", Inputs: map[string]string{"team": name}, Text: task})
}

func (e *errand) flow(ctx context.Context, rest string) (Text, error) {
	name, task := view.FirstWord(rest)
	return nil, e.send(ctx, tutti.Input{Flow: name, Text: task})
}
