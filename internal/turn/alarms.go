package turn

import (
	"fmt"
	"slices"
	"time"

	"github.com/tutti/tutti/internal/chat"
)

// AlarmKind says what an alarm times.
type AlarmKind int

// The kinds. The first two concern an agent, the others a job.
const (
	WaveAlarm AlarmKind = iota
	ServerAlarm
	DeadlineAlarm
	ProgressAlarm
)

// Alarm asks for a [Ring] after a time. It replaces any of the same Kind and ID.
type Alarm struct {
	Kind  AlarmKind
	ID    string
	Spell int
	After time.Duration
	Agent string // whose activity a ProgressAlarm watches
}

// Ring is an alarm going off.
type Ring struct {
	Alarm
	// ActiveAt is when Agent last streamed content or a command of its printed.
	ActiveAt time.Time
}

func (in Ring) happen(s *State) {
	if s.closed {
		return
	}
	if a := s.Agents[in.ID]; a != nil && a.idling && a.idle == in.Spell {
		if in.Kind == WaveAlarm {
			a.waveDue = true
			s.touch(a)
		} else {
			s.doubtServers(a)
		}
	}
	j := s.Jobs[in.ID]
	if j == nil || j.End != 0 {
		return
	}
	switch child := s.Agents[j.Agent]; {
	case child != nil && child.landing(): // it has finished; let its work land
		in.After = time.Second
		s.do(in.Alarm)
	case in.Kind == DeadlineAlarm && child != nil && child.awaitsWorker():
		s.stopJob(j, chat.TimedOut, untaken(j, child))
	case in.Kind == DeadlineAlarm && j.Key != "": // a step says itself how often to try
		s.stopJob(j, chat.TimedOut, overdue(j))
	case in.Kind == DeadlineAlarm:
		s.expire(j, overdue(j))
	default:
		s.checkProgress(j, in.ActiveAt)
	}
}

func overdue(j *Job) string {
	return fmt.Sprintf("timed out: it reached its deadline of %v", j.Deadline)
}

// doubtServers is the end of rule 4.
func (s *State) doubtServers(a *Agent) {
	for _, j := range s.openJobs(a) {
		if j.Kind == chat.ShellJob && !j.Doubted && (!j.Detached || a.waitsFor(j)) {
			s.post(a, chat.Letter{From: chat.FromRuntime, Topic: topicServer, Job: j.ID, Text: fmt.Sprintf(
				"Job %s (%s) is still running after you waited %v. If it is a server or a watcher that will not end, "+
					"detach or cancel it with the jobs tool. Otherwise end your reply to go on waiting.", j.ID, j.Title, ServerPatience)})
		}
	}
}

// startClocks begins a job's limits, once.
func (s *State) startClocks(j *Job) {
	if j.timed {
		return
	}
	j.timed = true
	s.do(Alarm{Kind: DeadlineAlarm, ID: j.ID, After: j.Deadline})
	if j.Kind == chat.AgentJob {
		s.do(Alarm{Kind: ProgressAlarm, ID: j.ID, After: s.settings.NoProgress, Agent: j.Agent})
	}
}

func (s *State) checkProgress(j *Job, activeAt time.Time) {
	a, left := s.Agents[j.Agent], s.settings.NoProgress
	if a.slot && !a.relaying() && !a.delegating() && !slices.Contains(s.budget.starved, a) { // waiting is no fault of its own, and a worker watches its own requests
		left -= min(s.now.Sub(a.activeAt), s.now.Sub(activeAt))
	}
	if left > 0 {
		s.do(Alarm{Kind: ProgressAlarm, ID: j.ID, After: left, Agent: j.Agent})
		return
	}
	s.expire(j, fmt.Sprintf("timed out: it made no progress for %v", s.settings.NoProgress))
}

// expire ends a job that ran into a limit. A sub-agent first gets one more
// attempt, from its last boundary.
func (s *State) expire(j *Job, cause string) {
	if j.Kind != chat.AgentJob || j.Retried != "" {
		s.stopJob(j, chat.TimedOut, cause)
		return
	}
	a := s.Agents[j.Agent]
	s.emit(s.Agents[j.Owner], chat.Event{Type: chat.JobRetried, Job: j.ID, Text: cause})
	s.abort(a, "the task "+cause)
	s.notify(a, topicRetry, "Your task "+cause+". This is your second and last attempt: avoid what held you up, and report what you have soon.")
	j.timed, a.activeAt = false, s.now
	s.startClocks(j)
}
