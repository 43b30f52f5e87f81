package tui

import (
	"errors"
	"slices"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/front/paint"
	"github.com/tutti/tutti/internal/view"
)

// keyHelp lists the keys for /help.
var keyHelp = [][2]string{
	{"enter", "send; while the lead works, queue for its next request"},
	{"ctrl+j", "new line (also shift+enter, alt+enter, \\ then enter)"},
	{"alt+↑", "take queued messages back into the editor"},
	{"esc", "interrupt the lead, not its jobs; pause a flow"},
	{"ctrl+x", "twice: cancel the lead and every job"},
	{"ctrl+t", "agents and jobs: read, message or cancel one"},
	{"ctrl+o", "the whole conversation, with nothing folded"},
	{"shift+tab", "next mode: auto, read, ask"},
	{"↑ ctrl+r", "earlier prompts; search them"},
	{"ctrl+g", "edit the draft in $EDITOR"},
	{"ctrl+v", "attach the clipboard's image"},
	{"@ ! !!", "name a file; run a command; run it outside Repo Lock"},
	{"ctrl+c", "put the draft aside; twice: leave (also ctrl+d)"},
}

// press offers a key to each part of the UI in turn, the most specific first.
func (a *app) press(key tea.KeyPressMsg) {
	name := key.String()
	if a.hint.key != name {
		a.hint = hint{}
	}
	if _, choosing := a.top().(chooser); choosing {
		if !a.top().press(key) && name == "ctrl+z" {
			a.do(tea.Suspend)
		}
		return
	}
	modal := a.editor.Modal()
	switch {
	case !modal && a.pressDialog(key):
	case !modal && a.top() != nil && a.top().press(key):
	case name == "up" && a.editor.Empty() && slices.ContainsFunc(a.subject().Inbox, byPerson):
		a.takeBack()
	case a.edit(key):
	default:
		a.command(name)
	}
}

func byPerson(l chat.Letter) bool { return l.From == chat.FromPerson }

func (a *app) paste(msg tea.PasteMsg) {
	if c, ok := a.top().(chooser); ok {
		c.typed(msg.Content)
	} else {
		a.edit(msg)
	}
}

func (a *app) command(key string) {
	switch key {
	case "enter":
		a.enter()
	case "esc":
		a.interrupt()
	case "alt+up":
		a.takeBack()
	case "ctrl+x":
		a.cancel(a.subject())
	case "ctrl+t":
		a.browseAgents()
	case "ctrl+o":
		a.read(a.tree.Lead, true)
	case "shift+tab":
		a.setMode(a.nextMode())
	case "ctrl+l":
		_, _ = a.scrollback.out.WriteString(ansi.CursorHomePosition + ansi.EraseScreenBelow) // the next frame meets the same error
		a.do(tea.ClearScreen)
	case "ctrl+z":
		a.do(tea.Suspend)
	case "ctrl+d":
		if !a.cutsShort() || a.confirmed(key, "leaves; the work stops until you resume") {
			a.quit()
		}
	case "ctrl+c":
		a.backOut()
	}
}

// backOut does the mildest thing that ctrl+c may mean, and the second time leaves.
func (a *app) backOut() {
	const key = "ctrl+c"
	switch {
	case !a.editor.Empty():
		a.shelveDraft()
		a.confirmed(key, "leaves; ↑ brings the draft back")
	case a.confirmed(key, "leaves"):
		a.quit()
	case !a.onHub(): // where the way out must not stop the work
		a.interrupt()
	}
}

func (a *app) quit() { a.do(tea.Quit) }

func (a *app) working() bool { return a.tree.Lead.Open() || a.tree.Tally().Open() > 0 }

// interrupt pauses the flow that the lead waits for, or stops the lead or, if it is idle, the person's latest command.
func (a *app) interrupt() {
	if a.tree.Hosted() != nil {
		a.complain(a.pauseFlows())
	} else if job, lead := a.typedCommand(), a.tree.Lead; job != nil && !lead.Open() && !lead.Compacting {
		a.complain(a.session.Cancel(job.Job))
	} else if a.session.Seq() > 0 { // the tree may not have heard yet of a turn that has just begun
		a.complain(a.session.Interrupt())
	}
}

func (a *app) cancel(n *view.Node) {
	id, what := n.Job, "cancels "+n.Name()
	if n == a.tree.Lead {
		id, what = n.ID, "cancels the lead's turn and every job"
	}
	switch {
	case !n.Open() && (n != a.tree.Lead || !a.working()):
		a.flash(paint.Dim, "nothing is running")
	case a.confirmed("ctrl+x", what):
		a.complain(a.session.Cancel(id))
	}
}

func (a *app) takeBack() {
	err := tutti.ErrDelivered
	if n := a.subject(); a.session.Seq() > 0 && (n.Open() || n == a.tree.Lead) && !n.Shell() {
		err = a.session.TakeBack(n.ID)
	}
	if errors.Is(err, tutti.ErrDelivered) {
		a.flash(paint.Dim, "no message is queued")
	} else {
		a.complain(err)
	}
}
