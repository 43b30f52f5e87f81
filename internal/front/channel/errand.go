package channel

import (
	"context"
	"errors"
	"fmt"

	"github.com/tutti/tutti"
)

// errand is the handling of one message.
type errand struct {
	*bridge
	Inbound
	line   *line
	stored mail
	thread thread
	// life is the bridge's context. The errand's own keeps its session open.
	life context.Context
}

func (b *bridge) handle(life context.Context, m mail) {
	ctx, release := context.WithCancel(life)
	defer release()
	e := &errand{bridge: b, Inbound: *m.In, line: b.lines[m.In.Place.Channel], stored: m, life: life}
	reply, err := e.do(ctx)
	if err != nil && life.Err() != nil || errors.Is(err, tutti.ErrClosed) {
		return // the hub is stopping, and its next start takes this up
	}
	b.warn(e.done())
	if err != nil {
		reply = plain("That did not work: " + err.Error())
	}
	e.line.tell(ctx, e.Place, reply)
}

func (e *errand) done() error {
	return e.mail.Put(e.stored.Key, mail{Key: e.stored.Key, Came: e.stored.Came, Folder: e.stored.Folder})
}

func (e *errand) do(ctx context.Context) (reply Text, err error) {
	if e.stored.Reply != "" {
		return markdown(e.stored.Reply), nil
	}
	if heard, err := e.door.admits(e.who()); !heard { // revoked while it waited
		return nil, err
	}
	if e.thread, _, err = e.threads.Get(e.Place.String()); err != nil {
		return nil, err
	}
	switch name, rest := commandOf(e.Text, e.line.traits.Prefix); {
	case e.Pressed != "":
		return e.press(ctx)
	case name != "":
		return e.command(ctx, name, rest)
	case e.Text == "" && e.Files == nil:
		return e.help(ctx, "")
	}
	if answered, err := e.respond(ctx); answered || err != nil {
		return nil, err
	}
	return nil, e.send(ctx, tutti.Input{Text: e.Text})
}

func (e *errand) send(ctx context.Context, in tutti.Input) error {
	s, err := e.session(ctx)
	if in.Key = e.key(); err != nil || s.Posted(in.Key) != 0 {
		return err
	}
	for _, job := range s.Overview().Jobs {
		if in.Flow == "" && job.Status == "" && job.Spec.ByPerson && job.Agent != nil && job.Agent.Flow != nil && job.Agent.Flow.Teams != nil {
			in.Agent = job.Spec.Agent
		}
	}
	if err := e.attach(ctx, &in); err != nil {
		return err
	}
	return s.Send(in)
}

// session returns the thread's session, which it starts if need be, with its news coming here.
func (e *errand) session(ctx context.Context) (*tutti.Session, error) {
	s, err := e.open(ctx, e.thread.Session)
	if errors.Is(err, tutti.ErrNoSession) {
		var dir string
		if dir, err = e.directory(); err == nil {
			s, err = e.hub.Start(ctx, dir, e.hub.Defaults())
		}
	}
	if err != nil {
		return nil, err
	}
	return s, e.adopt(s)
}

func (e *errand) open(ctx context.Context, id string) (*tutti.Session, error) {
	if id == "" {
		return nil, tutti.ErrNoSession
	}
	s, err := e.hub.Session(ctx, id)
	if errors.Is(err, tutti.ErrBusy) {
		err = fmt.Errorf("session %s is open in another process; type /detach in its terminal, or quit that", id)
	}
	return s, err
}

// directory is where a new session starts: the thread's choice, the chat's, or the hub's own.
func (e *errand) directory() (string, error) {
	if e.thread.Dir != "" {
		return e.thread.Dir, nil
	}
	dir, chosen, err := e.dirs().Get(e.chat())
	if !chosen {
		dir = e.hub.Runtime().Dir()
	}
	return dir, err
}

func (e *errand) dirs() tutti.Records[string] {
	return tutti.RecordsOf[string](e.hub.Runtime(), "chat.dir")
}
func (e *errand) chat() string { return e.Place.Channel + ":" + e.Place.Chat }

// adopt makes a session the thread's, and takes it from any other.
func (e *errand) adopt(s *tutti.Session) error {
	if e.thread.Session != s.ID() {
		e.thread = thread{Session: s.ID(), Dir: s.Dir()}
		if err := e.threads.Put(e.Place.String(), e.thread); err != nil {
			return err
		}
	}
	return e.link(e.life, s, tie{Key: s.ID() + " " + e.key(), Place: e.Place, By: e.who(), Cursor: s.Seq()})
}
