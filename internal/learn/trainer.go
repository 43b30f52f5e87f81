package learn

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/tutti/tutti/internal/answer"
	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/model"
)

// The tokens that a reply may take, and the fewest that are worth asking for.
const mostOutput, leastOutput = 8000, 1000

var (
	errUnusable = errors.New("the trainer's reply was of no use")
	errNoBudget = errors.New("what is left of the session's budget does not cover it")
)

// ask decodes the trainer's reply on a subject into reply. It is asked only once.
func (l *Learner) ask(ctx context.Context, subject, instructions string, brief func(room int) (string, error), reply any) error {
	text, asked := l.Progress.Replies[subject]
	if !asked {
		trainer, err := l.Trainer()
		if err != nil {
			return err
		}
		question, err := brief(trainer.Window() / 2 * chat.BytesPerToken)
		if err == nil {
			text, err = l.request(ctx, trainer, chat.Prompt{System: instructions}.Sealed(), l.Redact(question))
		}
		if err != nil {
			return err
		}
		if l.Progress.Replies == nil {
			l.Progress.Replies = map[string]string{}
		}
		l.Progress.Replies[subject] = text
		if err := l.Save(l.Progress); err != nil {
			return err
		}
	}
	value, err := answer.Extract(ctx, json.RawMessage(`{"type":"object"}`), text)
	if err != nil || json.Unmarshal(value, reply) != nil {
		return errUnusable
	}
	return nil
}

func (l *Learner) request(ctx context.Context, trainer model.Model, prompt *chat.Prompt, question string) (string, error) {
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	req := model.Request{Messages: []chat.Message{chat.Say(chat.User, question)}, Window: trainer.Window(), MaxOutput: mostOutput, HasFallback: true}
	req.Used = prompt.Tokens() + req.Messages[0].Tokens()
	if budget := l.Lesson.Budget; budget != nil {
		rates, priced := trainer.Rates(2 * req.Used) // an estimate can be out by half
		left := *budget - l.Progress.Usage.CostUSD - float64(2*req.Used)*rates.Input
		if !priced || left < leastOutput*rates.Output {
			return "", errNoBudget
		}
		if rates.Output > 0 {
			req.MaxOutput = int(min(left/rates.Output, mostOutput))
		}
	}
	req.Notify = func(e chat.Event) {
		if e.Usage == nil {
			return
		}
		if l.Progress.Usage.Add(*e.Usage); l.Lesson.Budget != nil && e.Usage.CostUSD > 0 { // only one try was covered
			giveUp(e.Failure)
		}
	}
	reply, err := trainer.Converse(prompt, "").Reply(ctx, req)
	if l.Progress.Usage.Add(reply.Usage); err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return reply.Message.Text(), err
}
