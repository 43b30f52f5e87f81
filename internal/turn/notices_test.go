package turn_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/turn"
)

// These notices depend on more time than a test of the binary can wait.

type script struct {
	*testing.T
	state *turn.State
	now   time.Time
	out   turn.Output
}

// begin returns a lead whose first request is out.
func begin(t *testing.T) *script {
	s := &script{T: t, state: turn.New(), now: time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)}
	s.step(turn.Open{Settings: turn.Settings{MaxSteps: 100, MaxAgents: 1, MaxDepth: 1}, Lead: start("")},
		turn.Post{Agent: chat.Lead, Letter: chat.Letter{From: chat.FromPerson, Text: "go"}})
	return s
}

func (s *script) step(inputs ...turn.Input) { s.out = s.state.Step(s.now, inputs...) }

func action[T turn.Action](s *script) T {
	s.Helper()
	for _, a := range s.out.Actions {
		if found, ok := a.(T); ok {
			return found
		}
	}
	s.Fatalf("no %T among %+v", *new(T), s.out.Actions)
	panic("unreachable")
}

func (s *script) reply(blocks ...chat.Block) {
	s.step(turn.Reply{Op: action[turn.Ask](s).Op, Reply: chat.Reply{Message: chat.Message{Role: chat.Assistant, Blocks: blocks}}})
}

func (s *script) caller() turn.Caller {
	return turn.Caller{Agent: chat.Lead, Call: action[turn.Run](s).Calls[0].Key}
}

func (s *script) told(text string) bool {
	return slices.ContainsFunc(s.out.Events, func(e chat.Event) bool {
		return e.Type == chat.LettersDelivered && strings.Contains(e.Message.Text(), text)
	})
}

func TestAnAgentIsToldOnceThatItsJobMayBeAServer(t *testing.T) {
	for name, idle := range map[string]func(*script){
		"parked": func(s *script) { s.reply(chat.Block{Type: chat.TextBlock, Text: "waiting"}) },
		"in a wait": func(s *script) {
			s.reply(chat.Block{Type: chat.CallBlock, Name: "jobs"})
			s.step(turn.Wait{JobCall: turn.JobCall{Caller: s.caller(), Job: "j1"}})
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := begin(t)
			s.reply(chat.Block{Type: chat.CallBlock, Name: "job"})
			s.step(turn.Result{Caller: s.caller(), Job: &chat.JobSpec{Kind: chat.ShellJob, Title: "npm start", Deadline: time.Hour}})
			for _, want := range []bool{true, false} {
				idle(s)
				alarm := action[turn.Alarm](s)
				if s.step(turn.Ring{Alarm: alarm}); alarm.After != 2*time.Minute || s.told("Job j1 (npm start) is still running") != want {
					t.Fatalf("after %v, want told %v: %+v", alarm.After, want, s.out)
				}
			}
		})
	}
}

func TestANewDayIsAppendedOnce(t *testing.T) {
	s := begin(t)
	s.now = s.now.Add(24 * time.Hour)
	for _, want := range []bool{true, false} {
		s.reply(chat.Block{Type: chat.CallBlock, Name: "read"})
		if s.step(turn.Result{Caller: s.caller(), Text: "ok"}); s.told("The date is now 2027-01-02") != want {
			t.Fatalf("want told %v: %+v", want, s.out)
		}
	}
}
