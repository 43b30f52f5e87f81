package tutti

import (
	"context"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/engine"
	"github.com/tutti/tutti/internal/model"
)

// Delegate has a remote agent's requests pass the ledger, as local ones do.
func (h meteredHost) Delegate(ctx context.Context, brief engine.Brief, errand engine.Errand) {
	h.Host.Delegate(ctx, brief, meteredErrand{errand, h.runtime.hub})
}

type meteredErrand struct {
	engine.Errand
	hub *Hub
}

func (m meteredErrand) Record(e Event) {
	m.Errand.Record(e)
	m.hub.charge(e.Usage)
}

// Fund asks the session's budget first, since a wait for that must not keep the ledger from others.
func (m meteredErrand) Fund(ctx context.Context, need chat.Need) (chat.Grant, func(), error) {
	grant, release, err := m.Errand.Fund(ctx, need)
	if err != nil {
		return grant, nil, err
	}
	rates := model.Rates{Input: need.Input, Output: need.Output, MaxOutput: need.MaxOutput}
	maxOutput, releaseDay, err := m.hub.ledger.fund(ctx, need.Prompt, rates, !need.Unpriced, grant.MaxOutput)
	if err != nil {
		release()
		return grant, nil, err
	}
	return chat.Grant{MaxOutput: maxOutput, ShareUSD: m.hub.ledger.share()}, func() {
		releaseDay()
		release()
	}, nil
}
