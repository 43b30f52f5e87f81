package host

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/guard/gate"
	"github.com/tutti/tutti/internal/model"
	"github.com/tutti/tutti/internal/outside"
)

// consent lets a program run only by a person's choice. Its commands have rights
// that no agent could hand down: they reach its login, and may not pass the gate.
func (p program) consent(ctx context.Context, agent model.Agent, seat *programSeat) error {
	h, standing := p.host, agent.Standing()
	if standing.Spec.Owner == "" && h.Guest == nil {
		return nil
	}
	anyModel := p.Program
	anyModel.Model = "*"
	request := chat.Approval{Tool: p.Name, Args: "{}", Dir: standing.Spec.Dir, Rule: "agent(model:" + anyModel.Ref() + ")"}
	if rule := p.ruleAbout(ctx, h.bounds.Deny); rule != "" {
		request.Reason = "the rule " + rule + " denies " + p.Name
		_, err := agent.Refer(ctx, request, false)
		return err
	}
	lasting, err := h.Store.Grants(h.Places.Root)
	if err != nil || h.mode() == gate.Full || seat.approved == p.Name || slices.Contains(standing.Grants, request.Rule) || slices.Contains(lasting, request.Rule) {
		return err
	}
	if p.ruleAbout(ctx, h.Settings.Ask) == "" && (p.chosen(standing) || p.ruleAbout(ctx, h.Settings.Allow) != "") {
		return nil
	}
	request.Reason = fmt.Sprintf("the commands of %s can read its login", p.Name)
	if !p.Asks {
		request.Reason += ", and it may run any in the sandbox without asking, such as git reset --hard"
	}
	if err = askUntilAnswered(ctx, agent, request); err == nil {
		seat.approved = p.Name
	}
	return err
}

// chosen reports whether the person named the program: as the session's model, as
// the fallback, or in the agent's profile, if that is their own.
func (p program) chosen(standing model.Standing) bool {
	h := p.host
	refs := []string{standing.LeadModel, h.Settings.FallbackModel}
	if guest := h.Guest.agent(); guest != nil { // whose lead is a sub-agent
		refs[0] = guest.LeadModel
	}
	if profile, err := h.stack.Profile(standing.Spec.Profile); err == nil && !profile.FromProject {
		refs = append(refs, profile.Model)
	}
	return slices.ContainsFunc(refs, func(ref string) bool { return outside.NameIn(ref) == p.Name })
}

// ruleAbout returns a rule that covers an agent because it runs on this program, or "".
func (p program) ruleAbout(ctx context.Context, rules []string) string {
	covers := func(rule, ref string) bool {
		args, _ := json.Marshal(map[string]string{"model": ref}) // texts always encode
		return p.host.gate.Load().Matches(ctx, rule, gate.Call{Tool: chat.ToolSpec{Name: "agent"}, Args: string(args)})
	}
	for _, rule := range rules {
		if covers(rule, p.Ref()) && !covers(rule, "") {
			return rule
		}
	}
	return ""
}
