package host

import (
	"cmp"
	"context"
	"errors"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/model"
	"github.com/tutti/tutti/internal/remote"
	"github.com/tutti/tutti/internal/tool"
)

// meter has the owner pay for each request of a guest's before it begins.
func (g *Guest) meter(ref string, m model.Model) model.Model {
	if g == nil || m == nil {
		return m
	}
	return fundedModel{m, ref, g.Visit}
}

type fundedModel struct {
	model.Model
	ref   string
	visit *remote.Visit
}

func (m fundedModel) Converse(prompt *chat.Prompt, cacheKey string) model.Conversation {
	return fundedConversation{m, m.Model.Converse(prompt, cacheKey)}
}

type fundedConversation struct {
	fundedModel
	inner model.Conversation
}

func (c fundedConversation) Reply(ctx context.Context, req model.Request) (chat.Reply, error) {
	prompt := min(req.Counted+2*(req.Used-req.Counted), req.Window) // an estimate can be out by half
	rates, priced := c.Rates(prompt)
	need := chat.Need{
		Model: c.ref, Prompt: prompt, Input: rates.Input, Output: rates.Output, Unpriced: !priced,
		MaxOutput: min(rates.MaxOutput, cmp.Or(req.MaxOutput, rates.MaxOutput)),
	}
	grant, settle, err := c.visit.Fund(ctx, need)
	if err != nil {
		return chat.Reply{}, err
	}
	req.MaxOutput, req.ShareUSD = cmp.Or(grant.MaxOutput, req.MaxOutput), grant.ShareUSD
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	notify := req.Notify
	req.Notify = func(e chat.Event) {
		if notify(e); e.Usage == nil || *e.Usage == (chat.Usage{}) {
			return
		}
		settle(e.Usage) // of a failed attempt, so the next is paid for anew
		if _, settle, err = c.visit.Fund(ctx, need); err != nil {
			stop(err)
		}
	}
	if req.Agent != nil {
		req.Agent = fundedAgent{req.Agent, c.visit}
	}
	reply, err := c.inner.Reply(ctx, req)
	if refusal, refused := errors.AsType[*chat.Failure](context.Cause(ctx)); refused && err != nil {
		err = refusal
	}
	settle(&reply.Usage)
	return reply, err
}

// fundedAgent hears of an installed program's steps: its one request is a whole turn.
type fundedAgent struct {
	model.Agent
	visit *remote.Visit
}

func (a fundedAgent) Record(e chat.Event) {
	if a.Agent.Record(e); e.Usage != nil {
		a.visit.Spend(e.Usage)
	}
}

// paying has the owner pay for what a tool spends on a model.
func (g *Guest) paying(ctx context.Context, env *tool.Env) (reserve func(dollars float64) error, paid func(*chat.Usage)) {
	settle := func(*chat.Usage) {}
	if g == nil {
		return env.Team.Reserve, settle
	}
	return func(dollars float64) (err error) {
		if err = env.Team.Reserve(dollars); err == nil {
			_, settle, err = g.Fund(ctx, chat.Need{Model: env.Spec.Model, Prompt: 1, Input: dollars})
		}
		return err
	}, func(spent *chat.Usage) { settle(spent) }
}
