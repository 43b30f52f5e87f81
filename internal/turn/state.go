// Package turn is the delivery rules as a state machine, with no I/O, clock or
// goroutine. docs/delivery.md states the rules; comments here cite them by number.
//
// [State.Step] takes inputs and returns events and actions. The caller stores
// the events in one transaction and only then performs the actions. Exported
// fields change only in [State.Apply], so replaying the log rebuilds them.
// Unexported fields track work in flight, which a crash ends anyway.
package turn

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/tutti/tutti/internal/chat"
)

// Limits that no setting changes.
const (
	// MaxResultBytes bounds the text that a job's letter carries.
	MaxResultBytes = 256 << 10
	// MaxOpenJobs bounds the unfinished jobs of a whole tree.
	MaxOpenJobs = 10_000
	// ServerPatience is how long an agent idles on a shell job before it is
	// told that the job may be a server.
	ServerPatience = 2 * time.Minute
)

// Settings are the adjustable parts of the rules. They are not stored.
type Settings struct {
	MaxAgents, MaxDepth, MaxSteps int
	// Wave is how long a parked turn gathers results; negative waits for all.
	Wave time.Duration
	// NoProgress is how long a working sub-agent may show no sign of life.
	NoProgress time.Duration
	// CompactAt is the percentage of the window at which to compact; 0 is never.
	CompactAt int
	Fallback  Target
	// Rates prices a model for a prompt of a size. It does no I/O, and is
	// needed only under a cost limit.
	Rates func(model string, promptTokens int) (Rates, bool)
	// Attended says that a person is there to answer requests for approval.
	Attended bool
	// Questions says that a person is there to answer the ask tool.
	Questions bool
	// ApproveSteps answers the approvals of flows, but not the gate's, in advance.
	ApproveSteps bool
	// Trainer names the model that learns from a model's work, and its server.
	// It does no I/O, and is nil if nothing is learnt.
	Trainer func(model string) (trainer, server string)
	// ReviewLead and ReviewSubAgents say that hooks see those agents' final answers.
	ReviewLead, ReviewSubAgents bool
	// OneTurn closes the session when the lead's turn ends.
	OneTurn bool
}

// Target is a model and its context size in tokens.
type Target struct {
	Model  string
	Window int
}

// State is a session.
type State struct {
	Seq      int64
	Agents   map[string]*Agent
	Jobs     map[string]*Job
	Prompts  map[string]*chat.Prompt
	LastJob  int // the number in the newest job's id
	OpenJobs int
	Usage    chat.Usage
	Bounds   chat.Bounds
	// Grants holds the rules that a person approved for the session.
	Grants []string
	// Last is how the lead's latest turn ended, unless it has been rewound since.
	Last *chat.Outcome
	// Turns holds the times of its latest turns.
	Turns []chat.Span
	// Refused lists the calls that the gate refused since the latest began.
	Refused  []string
	Evidence Evidence
	// Lessons holds the dollars set aside for each that is owed, by its event's number.
	Lessons map[int64]float64
	// Posted holds the number of each letter that came with a key.
	Posted map[string]int64

	settings Settings
	now      time.Time
	out      Output
	touched  []*Agent
	slots    slots
	budget   budget
	aside    aside
	closed   bool
}

// Agent is one conversation.
type Agent struct {
	ID    string
	Spec  chat.AgentSpec
	Depth int
	Usage chat.Usage
	Todos []chat.Todo
	// Remembered holds its latest notes, which its prompt is too old to have.
	Remembered []string `json:",omitempty"`
	// Program is the latest session of an installed program that it ran on.
	Program chat.ProgramSession `json:",omitzero"`
	// Remote is its job on the workers, while it has one.
	Remote chat.Remote `json:",omitzero"`
	// Flow is set if it runs that instead of a model.
	Flow *Score `json:",omitempty"`

	// The transcript.
	Target
	Prompt  string // its ID
	Date    string // the day as the model knows it
	Base    int64  // the event from which the transcript can be rebuilt
	Tokens  int    // its size
	Counted int    // the part of that which the provider has counted
	Replies int    // since it was last compacted
	Owed    bool   // it ends in something that the model has not answered

	// The turn.
	Open, Parked, Held bool
	Job                string // the open job that this turn is, for a sub-agent
	Hosting            string `json:",omitempty"` // the flow's job that the lead's turn is for
	Steps              int
	Schema             json.RawMessage `json:",omitempty"`
	Answer             string          // the latest text that was not blank
	Blank              bool            // the latest reply had none
	Unfinished         bool            // the output limit cut Answer short
	Landings           string          // what became of its changes so far, a line each
	Spent              chat.Usage      // by the turn and its jobs
	Told               map[string]int  `json:",omitempty"` // notices, by topic
	Repeats

	// Inbox holds the waiting letters, Unseen those taken but not yet answered.
	Inbox, Unseen []*Letter

	// The latest reply's calls, until all have results.
	Calls                       []Call
	Reply                       int64
	Unanswered, Waiting, Asking int

	Jobs    []string // in order of starting
	Awaited int

	flight
}

// flight is what an agent has under way in this process.
type flight struct {
	op         int  // numbers its errands, so that a late answer is known
	asking     bool // an op is out
	doing      errand
	prepared   bool  // its worktree is known to be there
	landedAt   int64 // the reply after which its work last landed
	landFailed bool
	checked    Checked
	checkedAt  int64 // the reply that checked is about
	reviewedAt int64 // the reply that the hooks let stand
	spared     bool  // from compaction, for this turn, unless it overflows
	overflows  int   // since the last reply
	overflowed bool
	stripped   bool // thinking was dropped since the last reply
	next       int  // the first call not yet handed out
	running    int  // calls handed out that have neither ended nor begun to wait
	idle       int  // numbers the spells of waiting, so that a late alarm is known
	idling     bool
	waveArmed  bool
	waveDue    bool
	slot       bool
	queued     bool
	touched    bool
	paused     bool        // for a rewind
	wanted     *CompactNow // until it has ended, in any way
	needs      []Fund      // of its worker, until the budget covers them
	activeAt   time.Time
}

// errand is what an op is.
type errand int

const (
	requesting errand = iota
	compacting
	checking
	preparing
	landing
	conducting
	delegating
)

// Letter is a letter and whether it wakes a parked turn at once.
type Letter struct {
	chat.Letter
	Urgent bool `json:",omitempty"`
}

// Stage is how far a call has come.
type Stage int

// The stages. Only calls that write are ever Started.
const (
	Pending Stage = iota
	Started
	Waiting // for a job
	Asking  // for approval, or a question's answer
	Answered
)

// Call is one tool call.
type Call struct {
	Key, ID, Name, Args string
	Effect              chat.Effect
	Stage               Stage
	Job                 string // awaited by it; empty for all
	Failed, Approved    bool
	Approval            *chat.Approval `json:",omitempty"` // while Asking for one

	running, aborted bool
	inquiring        bool
	verdict          *chat.Check
	patch            string
}

// Job is background work.
type Job struct {
	chat.JobSpec
	ID, Owner string
	Retried   string
	Doubted   bool // its owner was told that it may be a server
	// Start and End are the numbers of the events that did so. The latter holds
	// its text, and is 0 while it is open.
	Start, End   int64
	Began, Ended time.Time
	Outcome      chat.Outcome // without the text
	Valued       bool         // its letter is the outcome's Value

	timed bool
}

// New returns the state of a session with no events.
func New() *State {
	return &State{
		Agents:  map[string]*Agent{chat.Lead: {ID: chat.Lead}},
		Jobs:    map[string]*Job{},
		Posted:  map[string]int64{},
		Lessons: map[int64]float64{},
		Prompts: map[string]*chat.Prompt{},
		budget:  budget{reserved: map[Op]float64{}},
	}
}

// Lead returns the agent at the root.
func (s *State) Lead() *Agent { return s.Agents[chat.Lead] }

// Closed reports whether the session has stopped taking on work.
func (s *State) Closed() bool { return s.closed }

func (a *Agent) call(key string) *Call {
	i := chat.CallIndex(key, a.Reply)
	if a.Flow != nil || chat.Relayed(key) { // its calls are only its requests to a person
		i = slices.IndexFunc(a.Calls, func(c Call) bool { return c.Key == key })
	}
	if i >= 0 && i < len(a.Calls) {
		return &a.Calls[i]
	}
	return nil
}

// openJobs returns an agent's unfinished jobs, oldest first.
func (s *State) openJobs(a *Agent) (open []*Job) {
	for _, id := range a.Jobs {
		if j := s.Jobs[id]; j.End == 0 {
			open = append(open, j)
		}
	}
	return open
}

func (s *State) awaitedIDs(a *Agent) (ids []string) {
	for _, j := range s.openJobs(a) {
		if !j.Detached {
			ids = append(ids, j.ID)
		}
	}
	return ids
}
