package tutti

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/engine"
	"github.com/tutti/tutti/internal/model"
)

// A model with no known price counts at these dollars a token, so that the cap still stops it.
const assumedInput, assumedOutput, assumedCacheRead = 5e-6, 25e-6, 0.5e-6

func (h *Hub) charge(usage *Usage) {
	if usage == nil {
		return
	}
	dollars := usage.CostUSD
	if usage.Unpriced && h.ledger.limit > 0 {
		dollars += float64(usage.Input+usage.CacheWrite)*assumedInput + float64(usage.Output)*assumedOutput + float64(usage.CacheRead)*assumedCacheRead
		h.ledger.assume()
	}
	if dollars > 0 {
		h.complain("noting the day's cost", h.ledger.charge(dollars))
	}
}

// metering has a session's requests pass its hub's ledger, if it is in one.
func (st *seat) metering(host engine.Host) engine.Host {
	if st == nil {
		return host
	}
	return meteredHost{host, st.runtime}
}

type meteredHost struct {
	engine.Host
	runtime *Runtime
}

func (h meteredHost) Model(ref, effort string) (model.Model, error) {
	return h.runtime.meter(h.Host.Model(ref, effort))
}

// meter has a model's requests pass the ledger, if r is a hub's.
func (r *Runtime) meter(m model.Model, err error) (model.Model, error) {
	switch {
	case r.hub == nil || err != nil:
		return m, err
	case r.seat == nil:
		return meteredModel{m, r.hub, new(atomic.Int64)}, nil
	}
	return meteredModel{m, r.hub, &r.seat.requests}, nil
}

type meteredModel struct {
	model.Model
	hub      *Hub
	requests *atomic.Int64
}

func (m meteredModel) Converse(prompt *chat.Prompt, cacheKey string) model.Conversation {
	return meteredConversation{m, m.Model.Converse(prompt, cacheKey)}
}

type meteredConversation struct {
	meteredModel
	inner model.Conversation
}

func (c meteredConversation) Reply(ctx context.Context, req model.Request) (chat.Reply, error) {
	ledger := c.hub.ledger
	rates, priced := c.Rates(req.Used)
	maxOutput, release, err := ledger.fund(ctx, req.Used, rates, priced, req.MaxOutput)
	if err != nil {
		return chat.Reply{}, err
	}
	defer release()
	req.MaxOutput = maxOutput
	c.requests.Add(1)
	defer c.requests.Add(-1)
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	// A failed attempt, or a program's step, is followed by another only below the cap.
	paid := func(usage *Usage) {
		c.hub.charge(usage)
		if err := ledger.admit(); err != nil {
			stop(err)
		}
	}
	notify := req.Notify
	req.Notify = func(e Event) {
		if e.Usage != nil {
			paid(e.Usage)
		}
		if notify != nil {
			notify(e)
		}
	}
	if req.Agent != nil {
		req.Agent, req.ShareUSD = meteredAgent{req.Agent, paid}, ledger.share()
	}
	reply, err := c.inner.Reply(ctx, req)
	if c.hub.charge(&reply.Usage); err != nil && errors.Is(context.Cause(ctx), ErrDailyCost) {
		err = asCapped(context.Cause(ctx))
	}
	return reply, err
}

// fund reserves for a request, and returns its limit on output, which may now be lower.
func (l *ledger) fund(ctx context.Context, prompt int, rates model.Rates, priced bool, maxOutput int) (_ int, release func(), err error) {
	if rates.Input == 0 && rates.Output > 0 { // an installed program pays step by step, and may wait for other agents meanwhile
		rates.Output = 0
	} else if !priced {
		rates.Input, rates.Output = assumedInput, assumedOutput
	}
	rates.MaxOutput = min(rates.MaxOutput, cmp.Or(maxOutput, rates.MaxOutput))
	output, dollars, err := l.reserve(ctx, prompt, rates)
	if output < rates.MaxOutput {
		maxOutput = output
	}
	return maxOutput, func() { l.release(dollars) }, asCapped(err)
}

func asCapped(err error) error {
	if errors.Is(err, ErrDailyCost) {
		return &chat.Failure{Kind: chat.Capped, Message: err.Error()}
	}
	return err
}

// meteredAgent hears of an installed program's steps: its one request is a whole turn.
type meteredAgent struct {
	model.Agent
	paid func(*Usage)
}

func (a meteredAgent) Record(e Event) {
	a.Agent.Record(e)
	a.paid(e.Usage)
}
