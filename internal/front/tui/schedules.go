package tui

import (
	"fmt"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/view"
)

// checkSchedules tells of this directory's runs that went wrong with nobody watching.
func (a *app) checkSchedules() {
	a.background(func() func() {
		var troubles []string
		schedules, _ := a.cfg.Home.Schedules(a.ctx) // 'tutti schedule' says why not
		for _, s := range schedules {
			if trouble := a.troubleOf(s); trouble != "" {
				troubles = append(troubles, fmt.Sprintf("the schedule %s (%.40s) %s", s.ID, s.What(), trouble))
			}
		}
		return func() {
			for _, trouble := range troubles {
				a.warn(trouble)
			}
		}
	})
}

func (a *app) troubleOf(s tutti.Schedule) string {
	switch {
	case s.Dir != a.cfg.Home.Dir || s.Paused || s.Last == nil:
		return ""
	case s.Last.Error != "":
		return "cannot start: " + s.Last.Error
	}
	run, err := a.cfg.Home.Find(a.ctx, s.Last.Session)
	if status := tutti.Status(run.Status); err == nil && (status == tutti.Failed || status == tutti.Limited) {
		return fmt.Sprintf("ended its last run with %q; see 'tutti show %s'", view.Status(status), run.ID)
	}
	return ""
}
