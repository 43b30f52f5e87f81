package tui

import (
	"cmp"
	"context"
	"os"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/tutti/tutti/internal/front/api"
	"github.com/tutti/tutti/internal/front/paint"
	"github.com/tutti/tutti/internal/front/tui/editor"
	"github.com/tutti/tutti/internal/view"
)

// app is the whole UI. Only the program's goroutine touches it; slow work runs
// in a command and comes back as a func().
type app struct {
	cfg Config
	ctx context.Context
	paint.Painter
	// width is one less than the terminal's, where a full row would wrap.
	width, height int

	session  api.Session
	modes    []string // those that the session may change to
	tree     *view.Tree
	feed     *feed
	warnings chan string

	scrollback   scrollback
	conversation conversation
	editor       *editor.Editor
	draft        savedDraft
	dialog       dialog
	output       jobOutput
	commands     []command // nil until they are wanted
	warned       []string  // of faults in command files
	// screens take the whole terminal; the last is on top.
	screens []screen

	later   []tea.Cmd // for Update to return
	ticking time.Duration
	ticks   int // numbers the timers, so that one which was replaced is known
	hint    hint
	pausing string // the job of the flow that was asked to
	chore   string // slow work that holds back input
	lastKey time.Time
	// lastEdit is the last key that a dialog left to the editor.
	lastEdit time.Time
	// editing says that the last key opened $EDITOR.
	editing bool
	blurred bool
	leaving bool
	heir    *api.Home // the hub that gets the session once the program has ended
	failure error     // why the session stopped by itself
}

// screen is a view on the terminal's alternate screen.
type screen interface {
	// rows returns exactly that many.
	rows(height int) []string
	press(key tea.KeyPressMsg) (handled bool)
}

func newApp(ctx context.Context, cfg Config, painter paint.Painter) *app {
	a := &app{cfg: cfg, ctx: ctx, Painter: painter, warnings: make(chan string, 1000)}
	a.scrollback.out = &terminal{File: os.Stdout}
	a.editor = editor.New(editor.Config{
		Dir: cfg.History.Dir(), Getenv: os.Getenv, Commands: a.completions, History: a.history,
		Files: func() []string {
			files, _ := cfg.Home.Files(ctx) // with none, there is only nothing to complete
			return files
		},
	})
	return a
}

// Init implements tea.Model.
func (a *app) Init() tea.Cmd {
	a.awaitWarning()
	a.checkSchedules()
	if in := a.cfg.Input; in.Text != "" || in.Images != nil {
		a.editor.Restore(editor.Draft{Text: in.Text, Images: in.Images})
		a.submit(a.say)
	}
	return a.next()
}

// Update implements tea.Model.
func (a *app) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	a.scrollback.out.printed()
	switch msg := msg.(type) {
	case func():
		msg()
	case tea.KeyPressMsg:
		a.press(msg)
		a.lastKey, a.editing = time.Now(), msg.String() == "ctrl+g"
	case tea.PasteMsg:
		a.paste(msg)
		a.lastKey = time.Now()
	case tea.WindowSizeMsg:
		a.resize(msg.Width, msg.Height)
	case tea.FocusMsg:
		a.blurred = false
	case tea.BlurMsg:
		a.blurred = true
	case tea.ModeReportMsg: // as the renderer does, so that both count cells alike
		if msg.Mode == ansi.ModeUnicodeCore && !msg.Value.IsNotRecognized() && !msg.Value.IsPermanentlyReset() {
			a.Method = ansi.GraphemeWidth
		}
	case editor.Problem:
		a.complain(msg.Err)
	default:
		a.edit(msg)
	}
	return a, a.next()
}

// next returns the commands that the state now calls for.
func (a *app) next() tea.Cmd {
	a.dialog.follow(a.tree, !a.editor.Empty())
	if a.editor.Empty() {
		a.commands = nil
	}
	a.autosave()
	a.keepTime()
	a.askToPrint()
	cmds := a.later
	a.later = nil
	return tea.Batch(cmds...)
}

func (a *app) do(cmd tea.Cmd) { a.later = append(a.later, cmd) }

// background runs work off the program's goroutine, and then what it returns on it.
func (a *app) background(work func() func()) { a.do(func() tea.Msg { return work() }) }

// slowly does work in the background, and holds input back until it is done.
func (a *app) slowly(what string, work func() (then func(), err error)) {
	a.chore = what
	a.background(func() func() {
		then, err := work()
		return func() {
			if a.chore = ""; !a.complain(err) {
				then()
			}
		}
	})
}

func (a *app) after(d time.Duration, f func()) {
	a.do(tea.Tick(d, func(time.Time) tea.Msg { return f }))
}

func (a *app) edit(msg tea.Msg) bool {
	handled, cmd := a.editor.Update(msg)
	a.do(cmd)
	return handled
}

// intercept sees each message just before the program acts on it.
func (a *app) intercept(_ tea.Model, msg tea.Msg) tea.Msg {
	switch msg := msg.(type) {
	case printNow:
		return a.printSome()
	case tea.WindowSizeMsg:
		a.followReflow(msg.Width)
	case tea.ModeReportMsg: // the renderer takes only "reset" for support, and its query may be among held writes
		if msg.Mode == ansi.ModeSynchronizedOutput && msg.Value == ansi.ModeSet {
			msg.Value = ansi.ModeReset
		}
		return msg
	case tea.QuitMsg:
		a.leaving = true
	}
	return msg
}

func (a *app) resize(width, height int) {
	if width <= 0 || height <= 0 { // a terminal that does not say
		width, height = 80, 24
	}
	a.width, a.height = max(width-1, 8), max(height, 4)
	if a.conversation.stream != nil {
		a.conversation.stream.SetWidth(a.width)
	}
}

// keepTime redraws while a clock on the screen runs. Otherwise nothing wakes the UI.
func (a *app) keepTime() {
	var every time.Duration
	switch {
	case a.moving():
		every = spinnerStep
	case a.working():
		every = time.Second
	}
	if every == 0 || a.ticking != 0 && a.ticking <= every {
		return
	}
	a.ticking = every
	a.ticks++
	tick := a.ticks
	a.after(every, func() {
		if tick == a.ticks {
			a.ticking = 0
		}
	})
}

// moving reports whether work is under way that is worth a spinner.
func (a *app) moving() bool {
	lead := a.tree.Lead
	return a.chore != "" || lead.Compacting || a.conversation.aside || lead.Open() && !a.tree.Asking(cmp.Or(a.tree.Hosted(), lead))
}

func (a *app) top() screen {
	if len(a.screens) == 0 {
		return nil
	}
	return a.screens[len(a.screens)-1]
}

func (a *app) push(s screen) { a.screens = append(a.screens, s) }
func (a *app) pop()          { a.screens = a.screens[:len(a.screens)-1] }

// subject is whom typing and cancelling address.
func (a *app) subject() *view.Node {
	if r, ok := a.top().(*reader); ok {
		return r.Of
	}
	if flow := a.tree.Hosted(); flow != nil && flow.Flow.Teams != nil {
		return flow
	}
	return a.tree.Lead
}
