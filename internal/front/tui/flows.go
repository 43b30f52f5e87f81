package tui

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/front/api"
	"github.com/tutti/tutti/internal/front/paint"
	"github.com/tutti/tutti/internal/front/tui/editor"
	"github.com/tutti/tutti/internal/view"
)

// runFlow starts a flow on "NAME=VALUE … TASK".
func (a *app) runFlow(name, arguments string) error {
	flow, err := a.cfg.Home.Flow(a.ctx, name)
	if err != nil {
		return err
	}
	a.screens = nil
	return a.session.Send(flow.Typed(name, arguments))
}

func (a *app) flowCommand(arguments string) error {
	switch name, rest := view.FirstWord(arguments); strings.ToLower(name) {
	case "":
		return a.browseFlows()
	case "resume":
		return a.resumeFlow()
	case "team":
		if rest == "" { // as the picker leaves it
			return a.teamCommand("")
		}
		return a.runFlow(name, rest)
	case "pause":
		return a.pauseFlows()
	default:
		return a.runFlow(name, rest)
	}
}

func (a *app) resumeFlow() error {
	if flow := a.tree.OwnFlow(); flow != nil && flow.Status == chat.Done {
		a.flash(paint.Dim, "the latest flow is done")
	}
	a.pausing = ""
	return a.session.ResumeFlow()
}

func (a *app) pauseFlows() error {
	switch err, flow := a.session.PauseFlows(), a.tree.Hosted(); {
	case errors.Is(err, tutti.ErrNoFlow):
		return errors.New("no flow is running")
	case err != nil:
		return err
	case flow != nil:
		a.pausing = flow.Job
	default:
		a.flash(paint.Warning, "pausing when the work in hand ends; ctrl+x stops it now")
	}
	return nil
}

func (a *app) flowNames() []string {
	flows, _ := a.cfg.Home.Flows(a.ctx)
	names := []string{"pause", "resume"}
	for _, flow := range flows {
		names = append(names, flow.Name)
	}
	return names
}

func (a *app) browseFlows() error {
	flows, problems := a.cfg.Home.Flows(a.ctx)
	pick(a, "Flows", flows, func(f api.Flow) string { return fmt.Sprintf("%-12s %s", f.Name, f.Description) },
		func(f api.Flow) { a.editor.Restore(editor.Draft{Text: "/flow " + f.Name + " "}) })
	a.complain(problems)
	return nil
}

func (a *app) teamNames() (names []string) {
	teams, _ := a.cfg.Home.Teams(a.ctx)
	for _, team := range teams {
		names = append(names, team.Name)
	}
	return names
}

func (a *app) teamCommand(arguments string) error {
	if name, rest := view.FirstWord(arguments); name != "" {
		return a.runFlow("team", "team="+name+" "+rest)
	}
	teams, problems := a.cfg.Home.Teams(a.ctx)
	if len(teams) == 0 {
		return cmp.Or(problems, errors.New("there is no team yet; describe one in .tutti/teams/NAME.yaml, as docs/teams.md shows"))
	}
	pick(a, "Teams", teams, func(t api.Team) string { return fmt.Sprintf("%-12s %s", t.Name, t.Description) },
		func(t api.Team) { a.editor.Restore(editor.Draft{Text: "/team " + t.Name + " "}) })
	a.complain(problems)
	return nil
}
