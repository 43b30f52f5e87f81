package chat

import "time"

// EventType says what happened, and which fields of an Event are set.
type EventType string

// The stored events. Applied in order, they are the whole state of a session.
const (
	PromptStored      EventType = "prompt"             // Prompt
	BoundsSet         EventType = "bounds"             // Bounds
	AgentStarted      EventType = "agent_started"      // Spec
	TranscriptStarted EventType = "transcript_started" // Transcript; after compaction, Message and Usage; after a rewind, Todos
	LetterPosted      EventType = "letter"             // Letter
	LettersDelivered  EventType = "delivered"          // Letters, Message
	Restated          EventType = "restated"           // Message: after compaction, open work and unanswered letters
	LettersWithdrawn  EventType = "withdrawn"          // Letters, Returned
	TurnStarted       EventType = "turn_started"       // Job, if it is opened for a person's flow
	TurnParked        EventType = "parked"             // Pending
	TurnWoke          EventType = "woke"               // Pending
	TurnEnded         EventType = "turn_ended"         // Outcome
	Replied           EventType = "reply"              // Message, Stop, Usage
	CallStarted       EventType = "call_started"       // Call
	CallWaiting       EventType = "call_waiting"       // Call, Job
	CallEnded         EventType = "call_result"        // Call, Result; Letters if it consumed one; Patch, Check
	CallRefused       EventType = "refused"            // Call, Text; Approval if nobody was there to ask
	ApprovalAsked     EventType = "approval_asked"     // Call, Approval; the call's result withdraws it
	ApprovalAnswered  EventType = "approval_answered"  // Call; Answer, unless it is withdrawn
	QuestionAsked     EventType = "question_asked"     // Call, Question; the call's result is the answer
	AsideAnswered     EventType = "aside"              // Text (the question), Usage; Message or Failure
	FlowStarted       EventType = "flow_started"       // Flow
	StepReported      EventType = "step"               // Step
	Noted             EventType = "noted"              // Call (a flow's key), Text; Letters if it took some
	LessonOwed        EventType = "lesson"             // Lesson
	Learnt            EventType = "learnt"             // Of (the lesson's number), Text, Usage
	WorkLanded        EventType = "landed"             // Text
	JobStarted        EventType = "job_started"        // Job, JobSpec
	JobDetached       EventType = "job_detached"       // Job
	JobRetried        EventType = "job_retried"        // Job, Text
	JobEnded          EventType = "job_ended"          // Job, Outcome; it is also the owner's letter. JobSpec if it is a flow, and Call if it is a flow's
	TodosSet          EventType = "todos"              // Todos
	Retrying          EventType = "retry"              // Failure, Retry; Usage if some was spent
	RequestFailed     EventType = "error"              // Failure; Usage if some was spent
	RequestAbandoned  EventType = "abandoned"          // Usage
	FellBack          EventType = "fallback"           // Failure, Text (the new model)
	WindowLearnt      EventType = "window"             // Window
	Compacting        EventType = "compacting"         // Text (why)
	NotCompacted      EventType = "not_compacted"      // Text (why), after a person asked for it or a hook blocked it
	// ProgramWorked is news from within an installed program's turn, and no part
	// of the transcript: a step, a call's result with its Args, or its session.
	ProgramWorked EventType = "program" // Message, Result, or Program and perhaps Usage
	// RemoteMoved says that a remote agent waits for a worker, or which has it now.
	RemoteMoved EventType = "remote" // Remote, Text
	// Damaged stands in for a stored event that can no longer be read.
	Damaged EventType = "damaged" // Text
)

// The live events. They have no number and are not stored: the reply that
// follows repeats them whole, and a retry makes them void.
const (
	TextDelta     EventType = "text_delta"     // Text
	ThinkingDelta EventType = "thinking_delta" // Text
	// CallDelta says that the model is writing a call to the tool named in Text.
	// One with no Text is only a sign of life, which the engine keeps to itself.
	CallDelta EventType = "call_delta"
	// Warned is what a session in a hub would have told its terminal. No reply repeats it.
	Warned EventType = "warning" // Text
)

// Event is one entry of a session's log.
type Event struct {
	Type    EventType `json:"type"`
	Session string    `json:"session,omitempty"`
	// Seq numbers a session's stored events from 1, without gaps.
	Seq int64 `json:"seq,omitempty"`
	// Agent is the agent concerned; for a job, its owner.
	Agent string    `json:"agent,omitempty"`
	Time  time.Time `json:"time,omitzero"`

	Text       string           `json:"text,omitempty"`
	Patch      string           `json:"patch,omitempty"`
	Job        string           `json:"job,omitempty"`
	Call       string           `json:"call,omitempty"`
	Flow       *Flow            `json:"flow,omitempty"`
	Step       *Step            `json:"step,omitempty"`
	Check      *Check           `json:"check,omitempty"`
	Lesson     *Lesson          `json:"lesson,omitempty"`
	Of         int64            `json:"of,omitempty"`
	Prompt     *Prompt          `json:"prompt,omitempty"`
	Bounds     *Bounds          `json:"bounds,omitempty"`
	Approval   *Approval        `json:"approval,omitempty"`
	Answer     Answer           `json:"answer,omitempty"`
	Question   *Question        `json:"question,omitempty"`
	Spec       *AgentSpec       `json:"spec,omitempty"`
	JobSpec    *JobSpec         `json:"job_spec,omitempty"`
	Transcript *TranscriptStart `json:"transcript,omitempty"`
	Letter     *Letter          `json:"letter,omitempty"`
	Letters    []int64          `json:"letters,omitempty"`
	Returned   []Letter         `json:"returned,omitempty"`
	Message    *Message         `json:"message,omitempty"`
	Stop       Stop             `json:"stop,omitempty"`
	Usage      *Usage           `json:"usage,omitempty"`
	Result     *Block           `json:"result,omitempty"`
	Outcome    *Outcome         `json:"outcome,omitempty"`
	Pending    []string         `json:"pending,omitempty"`
	Todos      []Todo           `json:"todos,omitempty"`
	Failure    *Failure         `json:"failure,omitempty"`
	Retry      *Retry           `json:"retry,omitempty"`
	Window     int              `json:"window,omitempty"`
	Program    *ProgramSession  `json:"program,omitempty"`
	// Remote is set on every event that a worker's report led to.
	Remote *Remote `json:"remote,omitempty"`
}

// TranscriptStart fixes the model and prompt of a transcript.
type TranscriptStart struct {
	Model  string `json:"model"`
	Prompt string `json:"prompt"` // a Prompt's ID
	Window int    `json:"window"` // in tokens
	// Keep carries over the messages so far, less what was bound to their
	// provider and prefix.
	Keep bool `json:"keep,omitempty"`
	// Settled says that the model owes no answer to what it starts with.
	Settled bool    `json:"settled,omitempty"`
	Rewind  *Rewind `json:"rewind,omitempty"`
}

// Rewind starts a transcript as an earlier one stood before a person's letter.
type Rewind struct {
	Letter     int64     `json:"letter"`
	Messages   []Message `json:"messages,omitempty"`
	Summarised bool      `json:"summarised,omitempty"`
	// Unanswered are the letters among Messages that no reply follows.
	Unanswered []Letter `json:"unanswered,omitempty"`
}

// FailureKind classifies a failed request.
type FailureKind string

// Failures that another attempt may cure.
const (
	RateLimited FailureKind = "rate_limited"
	Overloaded  FailureKind = "overloaded"
	ServerError FailureKind = "server_error"
	Unreachable FailureKind = "unreachable"
	Stalled     FailureKind = "stalled"    // no content for too long
	Incomplete  FailureKind = "incomplete" // the stream lacked its terminal event
)

// Failures that the same request would meet again.
const (
	Billing       FailureKind = "billing"
	Unauthorized  FailureKind = "unauthorized"
	UnknownModel  FailureKind = "unknown_model"
	Overflow      FailureKind = "overflow"
	StaleThinking FailureKind = "stale_thinking" // signed thinking no longer fits its prefix
	Rejected      FailureKind = "rejected"
	Capped        FailureKind = "daily_cost" // a hub did not let it begin
)

// Failure is why a request failed.
type Failure struct {
	Kind FailureKind `json:"kind"`
	// Message is for a person: the cause and, if there is one, the remedy.
	Message string `json:"message"`
	Status  int    `json:"status,omitempty"` // HTTP
	// Retryable on a final failure means that the retries ran out.
	Retryable bool `json:"retryable"`
	// ResetAt is when the provider said that its limit lifts.
	ResetAt time.Time `json:"reset_at,omitzero"`
	// Window is the context size that an Overflow stated, in tokens.
	Window int `json:"window,omitempty"`
}

func (f *Failure) Error() string { return f.Message }

// Retry is a wait before another attempt.
type Retry struct {
	Attempt int   `json:"attempt"` // 1 for the first retry
	Max     int   `json:"max"`
	DelayMS int64 `json:"delay_ms"`
}

// Whole reports whether a stored event has the fields that its type promises.
func (e *Event) Whole() bool {
	switch e.Type {
	case PromptStored:
		return e.Prompt != nil
	case BoundsSet:
		return e.Bounds != nil
	case ApprovalAsked:
		return e.Approval != nil
	case RemoteMoved:
		return e.Remote != nil
	case LessonOwed:
		return e.Lesson != nil
	case FlowStarted:
		return e.Flow != nil
	case StepReported:
		return e.Step != nil
	case QuestionAsked:
		return e.Question != nil
	case AsideAnswered:
		return e.Message != nil || e.Failure != nil
	case AgentStarted:
		return e.Spec != nil
	case TranscriptStarted:
		return e.Transcript != nil
	case LetterPosted:
		return e.Letter != nil
	case LettersDelivered, Restated, Replied:
		return e.Message != nil
	case TurnEnded, JobEnded:
		return e.Outcome != nil
	case CallEnded:
		return e.Result != nil
	case JobStarted:
		return e.JobSpec != nil
	case Retrying:
		return e.Failure != nil && e.Retry != nil
	case RequestFailed, FellBack:
		return e.Failure != nil
	}
	return e.Type != ""
}
