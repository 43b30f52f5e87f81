package tui

import (
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/front/paint"
	"github.com/tutti/tutti/internal/view"
)

var errWorking = errors.New("work is still running here; let it end, or cancel it with ctrl+x")

var errEmpty = errors.New("this session is still empty")

func (a *app) onWorker() bool { return a.onHub() && a.cfg.Home.Hub.Worker != "" }

// stored returns the session as the runtime lists it.
func (a *app) stored() (tutti.Summary, error) {
	if a.session.Seq() == 0 {
		return tutti.Summary{}, errEmpty
	}
	return a.cfg.Home.Find(a.ctx, a.session.ID())
}

// open starts a session and, once that has worked, leaves the present one for it.
func (a *app) open(resume *tutti.Summary, choices tutti.Choices) error {
	session, err := a.cfg.Home.Start(a.ctx, resume, choices, a.warn)
	if err != nil {
		return err
	}
	first := a.session == nil
	if !first {
		a.complain(a.closeSession())
	}
	overview := session.From
	a.session, a.tree, a.screens, a.dialog, a.pausing = session, view.TreeOf(overview, time.Now()), nil, dialog{}, ""
	a.tree.Asks, a.modes = session.Asks, session.Modes()
	a.conversation = conversation{layout: a.newLayout(a.tree.Lead, false)}
	a.greet(first, resume)
	a.follow(overview.Seq)
	if resume != nil {
		a.complain(a.conversation.recall(overview.Seq))
		a.complain(session.Recover())
	}
	if overview.Lead.Open {
		a.limitTurn()
	}
	return nil
}

func (a *app) greet(first bool, resumed *tutti.Summary) {
	title := "new session"
	if resumed != nil {
		title = "session " + resumed.ID
	}
	if !first {
		a.print("", a.Paint(paint.Accent, "♪")+" "+a.Paint(paint.Bold, title))
	} else {
		dir := a.cfg.Home.Dir
		if home, _ := os.UserHomeDir(); len(home) > 1 && !a.onWorker() && strings.HasPrefix(dir+"/", home+"/") {
			dir = "~" + dir[len(home):]
		}
		if over := a.Width(view.Safe(dir)) - (a.width - 10); over > 0 { // its end names it
			dir = ansi.TruncateLeft(view.Safe(dir), over+1, "…")
		}
		a.print(a.fit([]string{
			a.Paint(paint.Accent, "♪") + " " + a.Paint(paint.Bold, "tutti") + " " + a.joined(a.cfg.Version, title),
			"  " + a.joined(dir, "/help"),
		})...)
		if a.onHub() {
			a.warn("on " + a.cfg.Home.Hub.Place() + "; the session goes on when you leave")
		}
		for _, note := range a.cfg.Notes {
			a.warn(note)
		}
	}
	a.showWarnings()
}

func (a *app) closeSession() error {
	a.feed.stop()
	return a.session.Close()
}

// close ends the session once the program has. What was queued stays so in the log.
func (a *app) close() error {
	a.saveDraft()
	err := a.closeSession()
	if err == nil && a.heir != nil {
		return a.handOver(a.heir)
	}
	if a.failure == nil {
		return err
	}
	return nil // the same error
}

// farewell is what is still to be printed, and how to come back.
func (a *app) farewell() []string {
	a.screens = nil
	a.conversation.breakOff()
	a.showWarnings()
	if !a.editor.Empty() && !a.cfg.Throwaway {
		a.tell(paint.Dim, "your draft is kept; ↑ brings it back")
	}
	if a.onHub() && a.working() {
		a.tell(paint.Dim, "the work goes on in "+a.cfg.Home.Hub.Peer())
	} else if slices.ContainsFunc(a.subject().Inbox, byPerson) {
		a.tell(paint.Dim, "what you queued is sent when you resume")
	}
	if a.session.Seq() > 0 && !a.cfg.Throwaway {
		a.print("", a.joined(a.session.Usage().Cost(), "go on with: tutti --resume "+a.session.ID()+a.cfg.HubFlag))
	}
	return a.scrollback.rows
}

// switchTo opens another session. A stored one keeps its model and effort, and
// its mode if that is stricter than the present.
func (a *app) switchTo(resume *tutti.Summary) error {
	choices := a.cfg.Choices
	choices.Model, choices.Effort, choices.Mode, choices.DefaultMode = "", "", "", a.tree.Bounds.Mode
	if resume == nil {
		choices.Model, choices.Effort = a.tree.Lead.Model, a.tree.Lead.Effort
	}
	return a.open(resume, choices)
}

func (a *app) startAnew() error {
	if a.cutsShort() {
		return errWorking
	}
	return a.switchTo(nil)
}

func (a *app) fork() error {
	session, err := a.stored()
	switch {
	case err != nil:
		return err
	case a.working():
		return errWorking
	}
	a.slowly("copying the session", func() (func(), error) {
		fork, err := a.cfg.Home.Fork(a.ctx, session.ID)
		return func() {
			if !a.complain(a.switchTo(&fork)) {
				a.tell(paint.Dim, "This is a copy of session "+session.ID+", which stays as it was. The files are the same for both.")
			}
		}, err
	})
	return nil
}
