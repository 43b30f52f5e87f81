package chat

import "time"

// Overview is how a session stands after the event numbered Seq. With it a
// view needs only the events that follow, however long the log is.
type Overview struct {
	Seq    int64  `json:"seq"`
	Bounds Bounds `json:"bounds"`
	Usage  Usage  `json:"usage"`
	// Wave is how long a parked turn gathers results, and Effort that of agents
	// whose Spec has none.
	Wave   time.Duration `json:"wave_ns"`
	Effort string        `json:"effort,omitempty"`
	Lead   AgentOverview `json:"lead"`
	// Turns has the times of the lead's latest 100.
	Turns []Span `json:"turns,omitempty"`
	// Jobs has every job so far, owners before their children.
	Jobs []JobOverview `json:"jobs,omitempty"`
}

// Span is a stretch of time. To is zero while it lasts.
type Span struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to,omitzero"`
}

// AgentOverview is an agent in an Overview.
type AgentOverview struct {
	// Spec names the model that it is on now.
	Spec AgentSpec `json:"spec"`
	// Tokens is how much of the Window its transcript takes.
	Window int    `json:"window"`
	Tokens int    `json:"tokens"`
	Usage  Usage  `json:"usage"`
	Todos  []Todo `json:"todos,omitempty"`
	// Status is how its latest turn ended, unless one is Open or there was none.
	Open   bool   `json:"open,omitempty"`
	Parked bool   `json:"parked,omitempty"`
	Status Status `json:"status,omitempty"`
	// Flow and Progress are set if it runs a flow.
	Flow     *Flow    `json:"flow,omitempty"`
	Progress Progress `json:"progress,omitempty"`
	Inbox    []Letter `json:"inbox,omitempty"`
	// Worker is the machine that has it now, if it is remote.
	Worker string `json:"worker,omitempty"`
}

// JobOverview is a job in an Overview.
type JobOverview struct {
	ID    string  `json:"id"`
	Owner string  `json:"owner"`
	Spec  JobSpec `json:"spec"`
	// Status is empty, and Ended zero, while it is open.
	Status Status    `json:"status,omitempty"`
	Began  time.Time `json:"began"`
	Ended  time.Time `json:"ended,omitzero"`
	// End is the number of the event that ended it.
	End int64 `json:"end,omitempty"`
	// Agent is the sub-agent that it runs, if any.
	Agent *AgentOverview `json:"agent,omitempty"`
}
