package chat

// Bounds are the limits that a session keeps when it is resumed.
type Bounds struct {
	Mode string `json:"mode"`
	// MaxCostUSD covers the whole session; 0 is no limit.
	MaxCostUSD float64  `json:"max_cost_usd,omitempty"`
	Deny       []string `json:"deny,omitempty"`
}

// Approval is a call that the gate held back.
type Approval struct {
	Tool string `json:"tool"`
	Args string `json:"args"`
	// Reason is why, as a clause.
	Reason string `json:"reason"`
	// Dir is where the call would run.
	Dir string `json:"dir"`
	// Rule is what a lasting approval allows: this command in this directory,
	// or any use of this tool on this file.
	Rule string `json:"rule,omitempty"`
	// Patch is what it would do to a file that is there, if that is known.
	Patch string `json:"patch,omitempty"`
}

// Question is what an agent asks a person. Any text answers it.
type Question struct {
	Text    string   `json:"question"`
	Options []string `json:"options,omitempty"`
	// Server, if set, is the MCP server that asks in mid-call. A Noted event is then the answer.
	Server string `json:"server,omitempty"`
}

// Answer is a person's answer to a request for approval.
type Answer string

// The answers.
const (
	Deny         Answer = "deny"
	AllowOnce    Answer = "once"
	AllowSession Answer = "session" // and its Rule, for any agent of the session
	AllowAlways  Answer = "always"  // and in every session in this repository
)
