package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/front/api"
	"github.com/tutti/tutti/internal/view"
)

// progress tells the news on standard error and the answer on standard output.
// On a terminal, a live tree stays below the news.
type progress struct {
	began  time.Time
	out    *paced
	styled bool
	// throwaway leaves out the advice on how to go on with the session.
	throwaway bool

	mu        sync.Mutex
	tree      *view.Tree
	live      *liveTree // nil off a terminal
	questions questions
	hubFlag   string
	unasked   string // the rule for the first call that nobody was there to approve
}

func newProgress() *progress {
	p := &progress{began: time.Now(), out: newPaced(os.Stderr), tree: view.NewTree()}
	if isTerminal(os.Stderr) && os.Getenv("TERM") != "dumb" {
		p.styled, p.live = os.Getenv("NO_COLOR") == "", &liveTree{}
		p.mu.Lock() // redraw reads the timer
		defer p.mu.Unlock()
		p.live.timer = time.AfterFunc(frame, p.redraw)
	}
	return p
}

// The styles, as ANSI parameters.
const (
	plain = ""
	bold  = "1"
	dim   = "2"
	red   = "31"
	green = "32"
	cyan  = "36"
)

func (p *progress) paint(style, text string) string {
	if !p.styled || style == plain {
		return text
	}
	return "\x1b[" + style + "m" + text + "\x1b[0m"
}

// println writes a line that stays. The caller holds mu.
func (p *progress) println(line string) {
	if p.live != nil {
		p.live.news.WriteString(line + "\n")
		return
	}
	_, _ = io.WriteString(p.out, line+"\n") // progress is not worth failing a run for
}

func (p *progress) begin(session api.Opened, hubFlag string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.questions.session, p.tree = session, view.TreeOf(session.From, p.began)
	p.tree.Asks, p.hubFlag = session.Asks, hubFlag
}

func (p *progress) warn(message string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.println("tutti: " + view.Safe(message))
}

func (p *progress) event(e *tutti.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.tree.Apply(e)
	if e.Seq != 0 {
		p.noteWithdrawal()
		p.joinTeam(p.tree.Node(e.Agent))
	}
	if e.Type == chat.CallRefused && e.Approval != nil && p.unasked == "" {
		p.unasked = e.Approval.Rule
	}
	for _, line := range p.tree.News(e) {
		style := [...]string{view.Action: dim, view.Remark: plain, view.Good: green, view.Bad: red}[line.Tone]
		p.println(p.paint(cyan, fmt.Sprintf("%-5s", line.Who)) + " " + p.paint(style, view.Safe(line.Text)))
	}
}

func (p *progress) finish(result tutti.Result, err error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.endLive()
	for _, refused := range result.Refused {
		p.println(p.paint(red, "refused: ") + view.Safe(refused))
	}
	if p.unasked != "" {
		rule := p.unasked[:strings.LastIndexByte(p.unasked, ')')+1] // less its directory
		p.println(view.Safe("to allow such a call, run on a terminal or give a rule, as in: --allow '" + strings.ReplaceAll(cmp.Or(rule, p.unasked), "'", `'\''`) + "'"))
	}
	_ = p.out.flush()
	if result.Status == tutti.Done {
		if printErr := printAnswer(result.Text); err == nil {
			err = printErr
		}
	}
	if err != nil {
		result.Status, result.Cause = tutti.Failed, err.Error()
	}
	if result.Cause != "" {
		p.println("tutti: " + view.Safe(result.Cause))
	}
	if result.WorkDone != nil {
		p.println(view.Safe(listed("Done:", result.WorkDone)))
	}
	if result.WorkNotDone != nil {
		p.println(view.Safe(listed("Not done:", result.WorkNotDone)))
	}
	if result.Session != "" {
		p.println(p.paint(dim, p.summary(result)))
	}
	_ = p.out.flush()
	return exitStatus(result, err)
}

func (p *progress) summary(result tutti.Result) string {
	line := fmt.Sprintf("%s in %s · %s · %s", view.Status(result.Status), view.Duration(time.Since(p.began)), view.Tokens(result.Usage), result.Usage.Cost())
	switch {
	case p.throwaway:
		return line
	case result.Status == tutti.Done:
		return line + " · session " + result.Session
	}
	for _, n := range p.tree.Lead.Children {
		if n.Flow != nil && n.ByPerson && n.Status != tutti.Done {
			return line + " · go on with: tutti flow resume " + result.Session + p.hubFlag
		}
	}
	return line + " · go on with: tutti run --resume " + result.Session + p.hubFlag
}

// printAnswer gives a program the answer as it is, and a terminal only text.
func printAnswer(answer string) error {
	if answer == "" { // as of a flow whose last command printed nothing
		return nil
	}
	if answer = strings.TrimRight(answer, "\n") + "\n"; isTerminal(os.Stdout) {
		answer = "\n" + view.Safe(answer) + "\n"
	}
	if _, err := io.WriteString(os.Stdout, answer); err != nil {
		return fmt.Errorf("cannot print the answer: %w; 'tutti run --continue' prints it again", err)
	}
	return nil
}
