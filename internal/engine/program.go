package engine

import (
	"context"
	"crypto/rand"
	"errors"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/model"
	"github.com/tutti/tutti/internal/turn"
)

// asker implements model.Agent for one request.
type asker struct {
	engine *Engine
	op     turn.Op
	base   int64
}

func (a asker) Standing() (standing model.Standing) {
	a.engine.Inspect(func(s *turn.State) {
		agent := s.Agents[a.op.Agent]
		standing = model.Standing{ID: agent.ID, Spec: agent.Spec, LeadModel: s.Lead().Model, Base: a.base, Grants: s.Grants, Program: agent.Program, Remote: agent.Remote}
	})
	return standing
}

// Record waits for the commit, so that readers get the event before the deltas that follow.
func (a asker) Record(event chat.Event) {
	_ = a.engine.Do(turn.Worked{Op: a.op, Event: event}) // a failed engine cancels the request
}

func (a asker) Refer(ctx context.Context, request chat.Approval, ask bool) (approved bool, err error) {
	by := turn.Caller{Agent: a.op.Agent, Call: chat.RelayedKey + rand.Text()[:8]}
	next, done := (&stage{Engine: a.engine, op: a.op}).expect(by.Call)
	defer done()
	if err := a.engine.Do(turn.Relay{Op: a.op, Key: by.Call, Approval: request, Ask: ask}); err != nil {
		return false, err
	}
	answered, err := next(ctx, chat.ApprovalAnswered)
	switch {
	case err != nil:
		a.engine.report(turn.Unask{Caller: by})
		return false, err
	case answered.Answer == chat.Deny:
		return false, errors.New(request.Reason + turn.SaidNo)
	}
	return answered.Answer != "", nil
}
