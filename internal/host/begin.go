package host

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/hook"
	"github.com/tutti/tutti/internal/prompt"
	"github.com/tutti/tutti/internal/tool/team"
	"github.com/tutti/tutti/internal/turn"
)

// Chosen is what a person asked of this very run. It overrides both the
// settings and how a resumed session ran before.
type Chosen struct {
	Model, Effort, Mode string
	MaxCost             *float64
	Profile             string
	// Questions offers the ask tool, and Schedules the schedule tool.
	Questions, Schedules bool
	ModelOptional        bool
}

// Begin settles what the session runs with, given how it last ran.
func (h *Host) Begin(chosen Chosen, lead chat.AgentSpec, before chat.Bounds) (open turn.Open, err error) {
	s := h.Settings
	h.bounds, h.questions = bounds(s, chosen, before), chosen.Questions
	var profile prompt.Profile
	if chosen.Profile != "" && h.Log.New() {
		if err = h.loadStack(); err == nil {
			profile, err = h.stack.Profile(chosen.Profile)
		}
		if err != nil {
			return open, err
		}
	}
	if chosen.Model == "" && profile.Model != "" {
		if profile.Model, err = h.leadModel(profile); err != nil {
			return open, err
		}
	}
	lead = chat.AgentSpec{
		Profile: cmp.Or(lead.Profile, profile.Name), Model: cmp.Or(chosen.Model, lead.Model, profile.Model, s.Model),
		Effort: cmp.Or(chosen.Effort, lead.Effort), Limits: cmp.Or(lead.Limits, limited("", profile)), Dir: h.Places.Dir, Root: h.Places.Root,
	}
	if guest := h.Guest.agent(); guest != nil {
		if lead.Limits, err = guest.Limits, h.checkGuestModel(lead.Model); err != nil {
			return open, err
		}
	}
	if lead.Model == "" {
		switch lead.Model, err = h.models.Default(); {
		case err == nil:
			h.Warn("using " + lead.Model + "; choose another with --model")
		case !chosen.ModelOptional:
			return open, err
		}
	}
	h.models.Warm(lead.Model)
	open.Bounds, open.Settings = h.bounds, turn.Settings{
		MaxAgents: s.MaxAgents, MaxDepth: s.MaxDepth, MaxSteps: s.MaxSteps,
		Wave: s.Jobs.Wave, NoProgress: s.Jobs.NoProgress, CompactAt: s.Compaction.At, Rates: h.rates, Questions: chosen.Questions,
	}
	if h.Learning {
		open.Settings.Trainer = h.trainer
	}
	if s.FallbackModel != "" {
		if open.Settings.Fallback, err = h.Target(s.FallbackModel); err != nil {
			return open, fmt.Errorf("fallback model: %w", err)
		}
	}
	if err := h.equip(); err != nil {
		return open, err
	}
	open.Settings.ReviewLead, open.Settings.ReviewSubAgents = h.hooks.Has(hook.Stop), h.hooks.Has(hook.SubagentStop)
	var specs []chat.ToolSpec
	only := map[string]bool{team.CloseTask: false, "ask": chosen.Questions, "schedule": chosen.Schedules, "skill": h.stack.HasSkills()}
	for _, t := range h.tools {
		if offered, conditional := only[t.Name]; (offered || !conditional) && !h.Guest.lacks(t.ToolSpec) {
			specs = append(specs, t.ToolSpec)
		}
	}
	if specs, err = h.toolsOf(profile, append(specs, slices.DeleteFunc(h.mcpSpecs(), h.Guest.lacks)...), false); err != nil {
		return open, err
	}
	open.Lead, err = h.start(lead, h.stack.Build(profile, lead.Root, lead.Dir, specs, h.reader(lead)), before.Mode)
	if !h.Log.New() {
		open.Lead.Notice = strings.TrimSpace(open.Lead.Notice + "\n" + h.Undone())
	}
	return open, err
}

// leadModel returns the model that a profile names, as it would be for a
// sub-agent of an ordinary lead.
func (h *Host) leadModel(profile prompt.Profile) (string, error) {
	usual := h.Settings.Model
	if usual == "" {
		usual, _ = h.models.Default() // with none, Begin says so if it matters
	}
	ref := modelFor(profile.Model, usual)
	return ref, h.checkPick(ref, "")
}

// bounds keeps a resumed session from gaining rights or budget by the omission
// of a flag: unless a person chooses anew, the stricter holds.
func bounds(s config.Config, chosen Chosen, before chat.Bounds) chat.Bounds {
	b := chat.Bounds{Mode: s.Mode, MaxCostUSD: s.MaxCost}
	if i := slices.Index(config.Modes, before.Mode); chosen.Mode == "" && i >= 0 && i < slices.Index(config.Modes, s.Mode) {
		b.Mode = before.Mode
	}
	if chosen.MaxCost == nil && before.MaxCostUSD > 0 && (s.MaxCost == 0 || before.MaxCostUSD < s.MaxCost) {
		b.MaxCostUSD = before.MaxCostUSD
	}
	for _, rule := range slices.Concat(before.Deny, s.Deny) {
		if !slices.Contains(b.Deny, rule) {
			b.Deny = append(b.Deny, rule)
		}
	}
	return b
}
