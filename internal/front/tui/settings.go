package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/front/paint"
	"github.com/tutti/tutti/internal/view"
)

const defaultEffort = "default"

var efforts = append([]string{defaultEffort}, tutti.Efforts...)

// changed shows the settings as they now are, unless changing one failed.
func (a *app) changed(err error, news string) error {
	if err == nil {
		a.tree.Settings(a.session.Overview())
		a.tell(paint.Dim, news)
	}
	return err
}

// nextMode never is full, nor one that a worker would refuse.
func (a *app) nextMode() string {
	next := map[string]string{"auto": "read", "read": "ask", "ask": "auto", "full": "auto"}[a.tree.Bounds.Mode]
	if !slices.Contains(a.modes, next) {
		return "read"
	}
	return next
}

func (a *app) setMode(mode string) {
	if !a.complain(a.session.SetMode(mode)) {
		a.tree.Settings(a.session.Overview())
		a.flash(modeStyles[mode], mode+": "+view.ModeEffect(mode))
	}
}

// offer lets the person pick a value for a command that was given none.
func (a *app) offer(title string, values []string, current string, text func(string) string, set func(string) error) error {
	p := pick(a, title, values, text, func(value string) { a.complain(set(value)) })
	p.selected = max(slices.Index(values, current), 0)
	return nil
}

func (a *app) chooseMode(mode string) error {
	if mode = strings.ToLower(mode); mode == "" {
		return a.offer("Mode", a.modes, a.tree.Bounds.Mode, func(mode string) string { return fmt.Sprintf("%-5s %s", mode, view.ModeEffect(mode)) }, a.chooseMode)
	}
	return a.changed(a.session.SetMode(mode), "mode "+mode+": "+view.ModeEffect(mode))
}

func (a *app) chooseEffort(effort string) error {
	switch effort = strings.ToLower(effort); effort {
	case "":
		return a.offer("Effort", efforts, a.tree.Lead.Effort, strings.Clone, a.chooseEffort)
	case defaultEffort:
		effort = ""
	}
	return a.changed(a.session.SetEffort(effort), "effort "+cmp.Or(effort, defaultEffort))
}

func (a *app) modelRefs() (refs []string) {
	models, _ := a.cfg.Home.Models(a.ctx) // with none, there is only nothing to complete
	for _, m := range models {
		refs = append(refs, m.Ref)
	}
	return refs
}

func (a *app) chooseModel(ref string) error {
	if ref != "" {
		return a.changed(a.session.SetModel(ref), "model "+ref)
	}
	models, err := a.cfg.Home.Models(a.ctx)
	if err != nil {
		return err
	}
	var refs []string
	texts := map[string]string{}
	for _, m := range models {
		refs, texts[m.Ref] = append(refs, m.Ref), fmt.Sprintf("%-30s %5dk", m.Ref, m.Window/1000)
		if m.Input+m.Output > 0 {
			texts[m.Ref] += fmt.Sprintf("  $%g in, $%g out", m.Input, m.Output)
		}
	}
	return a.offer("Model (any other: /model PROVIDER/ID)", refs, a.tree.Lead.Model, func(ref string) string { return texts[ref] }, a.chooseModel)
}
