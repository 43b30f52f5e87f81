package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/tutti/tutti/internal/view"
)

const (
	frame       = 100 * time.Millisecond
	maxLiveRows = 12
)

// liveTree is the part of the terminal that is redrawn in place.
type liveTree struct {
	timer *time.Timer
	news  strings.Builder // lines to print above it
	rows  int             // on the screen now
}

func (p *progress) redraw() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.live == nil {
		return
	}
	if !p.askNext() {
		p.draw(p.rows())
	}
	p.live.timer.Reset(frame)
}

func (p *progress) endLive() {
	if p.live != nil {
		p.live.timer.Stop()
		p.draw(nil)
		p.live = nil
	}
}

// draw replaces the tree in one write. Its rows do not wrap, whatever their
// characters' widths, so their number stays known.
func (p *progress) draw(rows []string) {
	var b strings.Builder
	if p.live.rows > 0 {
		fmt.Fprintf(&b, "\r\x1b[%dA\x1b[J", p.live.rows)
	}
	b.WriteString(p.live.news.String())
	for _, row := range rows {
		b.WriteString("\x1b[?7l" + row + "\x1b[?7h\n")
	}
	p.live.news.Reset()
	p.live.rows = len(rows)
	_, _ = io.WriteString(os.Stderr, b.String()) // progress is not worth failing a run for
}

// rows shows whoever is at work, and counts the rest.
func (p *progress) rows() []string {
	width, height, err := term.GetSize(int(os.Stderr.Fd()))
	if err != nil || p.tree.Lead.Began.IsZero() || p.questions.team != nil {
		return nil
	}
	rows, now := []string{""}, time.Now()
	for depth, n := range p.tree.All() {
		if n.Open() && (!n.Queued || depth == 0) && len(rows) <= min(maxLiveRows, height-4) {
			rows = append(rows, p.row(depth, n, now, width))
		}
	}
	tally := strings.TrimPrefix(p.tree.Tally().String()+" · "+p.tree.Usage.Cost(), " · ")
	return append(rows, p.paint(dim, clip(tally, width-1)))
}

func (p *progress) row(depth int, n *view.Node, now time.Time, width int) string {
	name := strings.Repeat("  ", depth) + "● " + strings.TrimSpace(n.Name()+" "+view.Safe(n.Role()))
	figures := view.Duration(n.Elapsed(now))
	doing := n.Activity()
	if n.Shell() {
		doing = n.Title
	} else {
		figures += " " + n.Usage.Cost()
	}
	head := fmt.Sprintf("%-18s %-14s ", name, figures)
	return p.paint(bold, clip(head, width-1)) + clip(view.Safe(doing), width-1-len([]rune(head)))
}
