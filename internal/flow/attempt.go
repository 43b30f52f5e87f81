package flow

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/tutti/tutti/internal/answer"
	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/flow/spec"
	"github.com/tutti/tutti/internal/tool"
)

// attempt is one try at an item: its work, in rounds until that passes, and then its merge.
type attempt struct {
	*item
	key   string
	place chat.AgentSpec
	// agent, or meeting, does the work in every round.
	agent   string
	meeting *meeting
	// kept says that it passed, but the settings left its work in the worktree.
	kept bool
	// checked is the outcome of a check that a worker ran along with the command.
	checked json.RawMessage
}

func roundKey(attempt string, round int) string { return attempt + "/" + strconv.Itoa(round) }

func (a *attempt) perform(ctx context.Context) (end chat.Step, err error) {
	if err = a.settle(ctx); err == nil {
		end, err = a.rounds(ctx)
	}
	if _, halted := errors.AsType[*halt](err); err != nil && !halted && ctx.Err() == nil {
		end, err = failure(end, err.Error()), nil
	}
	switch _, unfinished := a.excuse(end, err); {
	case !a.place.Isolated():
	case err == nil && end.Status == chat.Done:
		end, err = a.land(ctx, end)
		if err != nil && a.Stage.Cancelled() {
			a.Host.Tidy(ctx, a.place)
		}
	case unfinished == nil || a.Stage.Cancelled(): // it stays if it holds work
		end.Changes = strings.TrimSpace(end.Changes + a.Host.Tidy(ctx, a.place))
	}
	return end, err
}

// settle finds the attempt's place, and makes its worktree.
func (a *attempt) settle(ctx context.Context) (err error) {
	if a.work.Cwd == "" {
		a.place, err = a.placeOf(a.key, "")
	} else {
		a.place, err = a.folder()
	}
	if err != nil || !a.place.Isolated() || a.marked(a.key+passedKey) { // then it may be merged and gone
		return err
	}
	return a.Stage.Prepare(ctx, a.key, a.place)
}

// folder looks for cwd only once, since the work itself may move it.
func (a *attempt) folder() (place chat.AgentSpec, err error) {
	stored, err := a.Stage.Note(a.key+"/place", func() (string, error) {
		found, err := a.placeOf(a.key, a.work.Cwd)
		data, _ := json.Marshal(found) // a place always encodes
		return string(data), err
	})
	if err == nil {
		err = json.Unmarshal([]byte(stored), &place)
	}
	return place, err
}

func failure(end chat.Step, cause string) chat.Step {
	end.Status, end.Cause, end.Value, end.Checked = chat.Failed, cause, nil, false
	return end
}

func (a *attempt) land(ctx context.Context, end chat.Step) (_ chat.Step, err error) {
	if err := a.mark(a.key + passedKey); err != nil {
		return end, err
	}
	report, kept, err := a.Host.LandStep(ctx, cmp.Or(a.agent, a.Agent), a.place)
	if end.Changes, a.kept = strings.TrimSpace(report+" "+end.Changes), kept; err != nil {
		end = failure(end, "it passed, but was not merged: "+err.Error())
	}
	return end, ctx.Err()
}

// rounds sends what is wrong with the work back to whoever did it.
func (a *attempt) rounds(ctx context.Context) (end chat.Step, err error) {
	message, repairs := a.work.Prompt, &repairs{attempt: a}
	for round := 0; ; round++ {
		key := roundKey(a.key, round)
		if round > 0 && a.Stage.Paused() && !a.Stage.Begun(key) {
			return end, errPaused
		}
		if end, err = a.do(ctx, key, message); err != nil || end.Status != chat.Done {
			return end, err
		}
		fault, err := a.judge(ctx, key, &end)
		switch {
		case err != nil:
			return end, err
		case fault != nil:
			if message, err = repairs.ask(ctx, key, fault, end); err != nil {
				return end, err
			}
		default:
			if message, err = a.revise(ctx, key, end); err != nil || message == "" {
				return end, err
			}
			repairs.made, repairs.state = 0, "" // a person's change is new work
		}
	}
}

// do is one round's work.
func (a *attempt) do(ctx context.Context, key, message string) (end chat.Step, err error) {
	var outcome chat.Outcome
	switch a.Kind {
	case spec.CommandStep:
		outcome, err = a.command(ctx, key, a.work.Run, false)
		if a.checked, outcome.Value = outcome.Value, nil; err == nil && outcome.Status == chat.Done && a.work.Schema != nil {
			outcome.Value, err = a.parse(ctx, outcome)
		}
		// As in a shell's $(…), so that an output fits into a line of a prompt.
		outcome.Text = strings.TrimRight(outcome.Text, "\r\n")
	case spec.TeamStep:
		outcome, err = a.meet(ctx, key, message)
	default:
		turn := tool.Turn{Task: a.task(message, a.work.Role), Label: a.label(""), Agent: a.agent}
		turn.Schema = a.work.Schema
		a.agent, outcome, err = a.converse(ctx, key, turn)
	}
	end = chat.Step{Status: outcome.Status, Cause: outcome.Cause, Text: outcome.Report(), Value: outcome.Value, Cut: outcome.Cut}
	if a.Kind == spec.CommandStep {
		end.Changes = outcome.Changes
	}
	if a.Kind == spec.CommandStep && end.Status != chat.Done {
		end.Cause = strings.TrimSpace(end.Cause + "\n" + lastLines(end.Text))
	}
	return end, err
}

func (a *attempt) parse(ctx context.Context, output chat.Outcome) (json.RawMessage, error) {
	if output.Cut { // what is left might fit all the same
		return nil, errors.New("its output is too long to be kept whole, so it cannot fit the schema; print less")
	}
	value, err := answer.Extract(ctx, a.work.Schema, output.Text)
	if err != nil {
		return nil, fmt.Errorf("its output does not fit the schema: %w", err)
	}
	return value, nil
}

// task has an agent work in the attempt's place, whose worktree is not its to merge.
func (a *attempt) task(text string, role spec.Role) tool.Task {
	return tool.Task{
		Text: text, Profile: role.Profile, Model: role.Model, Effort: role.Effort, ReadOnly: a.work.ReadOnly, Deadline: a.work.Timeout, On: a.place.On,
		Place: &chat.AgentSpec{Dir: a.place.Dir, Root: a.place.Root},
	}
}

func (a *attempt) command(ctx context.Context, key, text string, check bool) (chat.Outcome, error) {
	command := tool.Command{Label: a.label(""), Text: a.work.Exports + text, Place: a.place, Deadline: a.work.Timeout, Moved: a.moved}
	if check {
		command.Label, command.Check = a.label("check"), text
	} else if a.work.Check != "" {
		command.Then = a.work.Exports + a.work.Check
	}
	outcome, err := a.Stage.Command(ctx, key, command)
	if gated, ok := errors.AsType[*tool.Gated](err); ok {
		err = refusal(gated.Reason, !check)
	} else if errors.Is(err, tool.ErrCutOff) {
		err = &halt{status: chat.Failed, cause: err.Error() + "; resuming the flow runs it again"}
	}
	return outcome, err
}

func refusal(reason string, final bool) *halt {
	return &halt{status: chat.Failed, cause: "its command was refused: " + reason, final: final}
}
