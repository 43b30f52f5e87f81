package turn

import (
	"fmt"
	"hash/fnv"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/tutti/tutti/internal/chat"
)

// How often the same call may fail, with no change or news between.
const repeatsToWarn, repeatsToStop = 3, 6

// Repeats is what shows that a model goes round in circles.
type Repeats struct {
	// Failures counts the replies that made a failing call, by its fingerprint.
	Failures map[string]int `json:",omitempty"`
	// A background command starts well and fails later. Relapses counts how often
	// Change, the last call that could change anything, was made anew and did so.
	Change   string `json:",omitempty"`
	Relapses int    `json:",omitempty"`
	// Relapsed is the number of the event that last counted.
	Relapsed int64 `json:",omitempty"`
}

// countFailures notes which calls of a finished reply failed. A change of any
// kind starts the count again: the same call may now succeed.
func (a *Agent) countFailures() {
	if slices.ContainsFunc(a.Calls, func(c Call) bool { return !c.Failed && c.Effect != chat.Reads }) || !a.Open {
		a.Failures = nil
		return
	}
	counted := map[string]bool{}
	for _, c := range a.Calls {
		if !c.Failed {
			continue
		}
		if a.Failures == nil {
			a.Failures = map[string]int{}
		}
		if key := c.fingerprint(); !counted[key] {
			counted[key] = true
			a.Failures[key]++
		}
	}
}

func (c *Call) fingerprint() string {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(c.Args)) // a hash never fails
	return c.Name + ":" + strconv.FormatUint(hash.Sum64(), 36)
}

// noteChange looks at each call as it ends, since a job may fail before the rest of its reply has run.
func (a *Agent) noteChange(c *Call) {
	switch {
	case c.Failed:
	case c.Name == "ask", c.Name == "jobs" && gjson.Get(c.Args, "action").Str == "merge":
		a.Relapses = 0
	case c.Effect == chat.Writes:
		if key := c.fingerprint(); key != a.Change {
			a.Change, a.Relapses = key, 0
		}
	}
}

// countRelapse notes the end of one of the agent's jobs. Jobs that ran side by side count once.
func (a *Agent) countRelapse(j *Job) {
	switch {
	case j.Kind != chat.ShellJob || j.ByPerson || j.Outcome.Status != chat.Failed || !a.Open:
		a.Relapses = 0
	case j.Start > a.Relapsed:
		a.Relapses, a.Relapsed = a.Relapses+1, j.End
	}
}

// checkCalls looks at a reply's calls, once the last has ended.
func (s *State) checkCalls(a *Agent, calls []Call) {
	worst, times := "", 0
	for _, c := range calls {
		if !c.Failed {
			continue
		}
		if n := a.Failures[c.fingerprint()]; n > times {
			worst, times = c.Name, n
		}
	}
	s.breakCircle(a, worst, times)
}

// checkJob looks at a job that has just ended.
func (s *State) checkJob(j *Job) {
	if owner := s.Agents[j.Owner]; owner.Relapsed == j.End {
		s.breakCircle(owner, "bash", owner.Relapses)
	}
}

// breakCircle warns, and then stops, an agent whose call of a tool has failed so many times.
func (s *State) breakCircle(a *Agent, tool string, times int) {
	switch {
	case s.closed:
	case times >= repeatsToStop:
		s.endTurn(a, chat.Outcome{Status: chat.Limited, Cause: fmt.Sprintf("the model made the same failing %s call %d times", tool, times)})
	case times == repeatsToWarn:
		s.notify(a, topicRepeat, fmt.Sprintf("The same %s call has now failed %d times with nothing changed in between. "+
			"Read the error and try another way, or say that you are stuck. If you keep repeating it you will be stopped.", tool, times))
	}
}
