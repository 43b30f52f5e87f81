package chat

// Remote is how far a remote agent's request has come on the workers.
type Remote struct {
	// Job is what the cluster calls it, and empty if none is under way.
	Job string `json:"job,omitempty"`
	// Worker has its current Attempt. Until one takes it, that is 0.
	Worker  string `json:"worker,omitempty"`
	Attempt int    `json:"attempt,omitempty"`
	// Seq numbers the last of the workers' reports that is recorded.
	Seq uint64 `json:"seq,omitempty"`
}

// Need is the most that one request of a remote agent can cost.
type Need struct {
	Model string `json:"model"`
	// Input is the dollars for each of Prompt tokens, and Output for each of at most MaxOutput.
	Prompt    int     `json:"prompt"`
	Input     float64 `json:"input"`
	Output    float64 `json:"output"`
	MaxOutput int     `json:"max_output"`
	Unpriced  bool    `json:"unpriced,omitempty"`
}

// Grant lets such a request begin. Its fields are those of a model's request, and 0 is no limit.
type Grant struct {
	MaxOutput int     `json:"max_output,omitempty"`
	ShareUSD  float64 `json:"share_usd,omitempty"`
}
