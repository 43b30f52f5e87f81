package turn

import (
	"time"

	"github.com/tutti/tutti/internal/chat"
)

// Input is something that happened. One that has been overtaken, such as the
// answer to an abandoned request, is ignored.
type Input interface{ happen(*State) }

// Output is the result of a step.
type Output struct {
	Events  []chat.Event
	Actions []Action
	// Err says why a person's input was not accepted.
	Err error
}

// Action is work for the caller: one of the types below, or an [Alarm].
type Action interface{ action() }

// Ask sends an agent's transcript to its model. A [Reply] or a [Failed] answers it.
type Ask struct {
	Op
	Target
	Effort      string
	Prompt      *chat.Prompt
	Base        int64 // the event that the transcript starts with
	Used        int   // tokens
	Counted     int   // those of them that the provider has counted
	MaxOutput   int   // tokens; 0 is the model's own limit
	HasFallback bool
}

// Compact summarises an agent's transcript into at most Budget tokens. A
// [Compacted], a [Spared] or a [Failed] answers it.
type Compact struct {
	Ask
	Budget int
	Spec   chat.AgentSpec
	// Wanted says that a person asked for it, and Focus what they want it to keep.
	Wanted bool
	Focus  string
}

// Run performs calls of one effect: side by side if they read, else in order.
// Each is answered by a [Result], or by the input that carries it out.
type Run struct {
	Agent     string
	Spec      chat.AgentSpec
	Grants    []string
	Prompt    *chat.Prompt
	Calls     []Call
	MaxOutput int // bytes of text in a result
}

// Abort stops an agent's request and calls. A call that writes still reports.
type Abort struct{ Agent string }

// StartJob runs the job that a call's [Result] brought. An [End] answers it.
type StartJob struct{ Job, Call string }

// StopJob stops a job that StartJob began. Its [End] takes this status and cause.
type StopJob struct {
	Job    string
	Status chat.Status
	Cause  string
}

func (Ask) action()      {}
func (Run) action()      {}
func (Abort) action()    {}
func (StartJob) action() {}
func (StopJob) action()  {}
func (Alarm) action()    {}

// Step applies inputs in order, then moves every agent as far as it can go.
func (s *State) Step(now time.Time, inputs ...Input) Output {
	s.now = now
	for _, in := range inputs {
		in.happen(s)
	}
	for i := 0; i < len(s.touched); i++ { // advancing one agent may touch more
		a := s.touched[i]
		a.touched = false
		s.advance(a)
	}
	s.touched = s.touched[:0]
	s.stopIfSpent()
	out := s.out
	s.out = Output{}
	return out
}

// emit adds an event to the step's transaction and applies it.
func (s *State) emit(a *Agent, e chat.Event) {
	e.Seq, e.Agent, e.Time = s.Seq+1, a.ID, s.now
	s.out.Events = append(s.out.Events, e)
	s.Apply(&s.out.Events[len(s.out.Events)-1])
}

func (s *State) do(action Action) { s.out.Actions = append(s.out.Actions, action) }

// touch has the step look at a before it ends.
func (s *State) touch(a *Agent) {
	if !a.touched {
		a.touched = true
		s.touched = append(s.touched, a)
	}
}
