package web

import (
	"slices"
	"time"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/view"
)

// Timeline is Rows with their bars.
func (p *pane) Timeline(most int) rows {
	list, now, dearest := p.Rows(most), p.Now(), 0.0
	var all []chat.Span
	for _, r := range list.Rows {
		all, dearest = append(all, r.spans(now)...), max(dearest, r.Usage.CostUSD)
	}
	axis := axisOf(all)
	length := axis.at(now)
	for i, r := range list.Rows {
		list.Rows[i].Share = share(r.Usage.CostUSD, dearest)
		for _, span := range r.spans(now) {
			took := span.To.Sub(span.From)
			list.Rows[i].Bars = append(list.Rows[i].Bars, bar{
				share(min(float64(axis.at(span.From)), 0.99*float64(length)), float64(length)), share(float64(max(took, length/100, 1)), float64(max(length, 1))),
				span.From.Local().Format("Jan 2 15:04:05") + ", for " + view.Duration(took),
			})
		}
	}
	list.Busy = view.Duration(length)
	return list
}

func (r row) spans(now time.Time) []chat.Span {
	if r.Queued || r.Began.IsZero() {
		return r.Earlier
	}
	return append(slices.Clone(r.Earlier), chat.Span{From: r.Began, To: r.Began.Add(r.Elapsed(now))})
}

// axis is the times at which something ran, in order and with no overlap.
type axis []chat.Span

func axisOf(spans []chat.Span) (a axis) {
	slices.SortFunc(spans, func(x, y chat.Span) int { return x.From.Compare(y.From) })
	for _, span := range spans {
		if last := len(a) - 1; last < 0 || span.From.After(a[last].To) {
			a = append(a, span)
		} else if span.To.After(a[last].To) {
			a[last].To = span.To
		}
	}
	return a
}

// at returns how much of the axis lies before a time.
func (a axis) at(t time.Time) (d time.Duration) {
	for _, span := range a {
		d += max(min(span.To.Sub(span.From), t.Sub(span.From)), 0)
	}
	return d
}
