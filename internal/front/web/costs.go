package web

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/tutti/tutti"
)

const costDays, costSessions, costRows, costColours = 30, 2000, 8, 5

// costs is the spending of the last 30 days.
type costs struct {
	Today, Week, Month         tutti.Usage
	Peak                       tutti.Usage
	Days                       []day
	Models, Projects, Sessions []*total
}

type day struct {
	X, Label string
	Labelled bool
	Slices   []slice
}

// slice is one model's part of a day's bar.
type slice struct {
	Y, Height, Title string
	Colour           int
}

type total struct {
	Name, Link, Share string
	Colour            int
	tutti.Usage
}

type totals map[string]*total

func (t totals) add(key string, row total, usage tutti.Usage) {
	t[key] = cmp.Or(t[key], &row)
	t[key].Add(usage)
}

// ranked returns the dearest first.
func (t totals) ranked() []*total {
	rows := slices.SortedFunc(maps.Values(t), func(x, y *total) int { return cmp.Or(cmp.Compare(y.CostUSD, x.CostUSD), cmp.Compare(x.Name, y.Name)) })
	for _, row := range rows {
		row.Share = share(row.CostUSD, rows[0].CostUSD)
	}
	return rows
}

// DailyCap says how much of it the hub's sessions have used, if there is one.
func (p *page) DailyCap() string {
	today, limit := p.hub.Spent()
	if limit == 0 {
		return ""
	}
	return fmt.Sprintf("The hub's sessions have used $%.2f of today's cap of $%g.", today, limit)
}

// Costs counts days by the hub's clock.
func (p *page) Costs() (c costs, err error) {
	year, month, date := time.Now().Date()
	var starts [costDays]time.Time
	var days [costDays]totals
	for i := range starts {
		starts[i], days[i] = time.Date(year, month, date+1-costDays+i, 0, 0, 0, 0, time.Local), totals{}
	}
	models, projects, sessions := totals{}, totals{}, totals{}
	err = p.ledger.each(p.ctx, p.hub.Runtime(), starts[0], func(session tutti.Summary, s spend) {
		i := costDays - 1
		for starts[i].UnixMicro() > s.micros {
			i--
		}
		days[i].add(s.model, total{}, s.usage)
		models.add(s.model, total{Name: s.model}, s.usage)
		projects.add(session.Dir, total{Name: filepath.Base(session.Dir)}, s.usage)
		sessions.add(session.ID, total{Name: session.Title, Link: p.linkTo(session.ID + "/agents")}, s.usage)
	})
	c.Models, c.Projects, c.Sessions = models.ranked(), projects.ranked(), sessions.ranked()
	for i, model := range c.Models {
		model.Colour = min(i, costColours-1)
	}
	for i, byModel := range days {
		c.Today = tutti.Usage{}
		for _, spent := range byModel {
			c.Today.Add(spent.Usage)
		}
		if c.Month.Add(c.Today); i >= costDays-7 {
			c.Week.Add(c.Today)
		}
		c.Peak.CostUSD = max(c.Peak.CostUSD, c.Today.CostUSD)
	}
	for i, byModel := range days {
		c.Days = append(c.Days, c.day(i, starts[i], byModel))
	}
	c.Projects, c.Sessions = c.Projects[:min(len(c.Projects), costRows)], c.Sessions[:min(len(c.Sessions), costRows)]
	return c, err
}

func (c costs) day(i int, start time.Time, byModel totals) day {
	d, top := day{X: share(float64(i)+0.1, costDays), Label: start.Format("Jan 2"), Labelled: i%7 == 0 && i < 28}, c.Peak.CostUSD
	for _, model := range c.Models {
		if spent := byModel[model.Name]; spent != nil {
			top -= spent.CostUSD
			d.Slices = append(d.Slices, slice{share(top, c.Peak.CostUSD), share(spent.CostUSD, c.Peak.CostUSD), d.Label + ", " + model.Name + ": " + spent.Cost(), model.Colour})
		}
	}
	return d
}
