package recall

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/excerpt"
	"github.com/tutti/tutti/internal/store"
)

const (
	commandBytes = 1000
	gistBytes    = 800
)

// cursor is how far a session is indexed, and what it takes to go on from there.
type cursor struct {
	Seq     int64
	Project string
	// Names holds each agent's team name, or else its profile.
	Names map[string]string
	// Undecided holds each agent's first entry that awaits the outcome of a turn.
	Undecided map[string]int64
	Jobs      map[string]job
}

// job is one that has not ended. Call is the model's call behind a command.
type job struct {
	Seq  int64
	Call string
}

// reading turns one session's events into entries.
type reading struct {
	*visit
	cursor
	log *store.Reader
}

func (r *reading) take(e *chat.Event) error {
	kind := Trajectory
	if e.Agent == chat.Lead {
		kind = Session
	}
	switch {
	case e.Type == chat.AgentStarted:
		if e.Agent == chat.Lead && r.Names[e.Agent] == "" {
			r.Project = cmp.Or(e.Spec.Root, r.Project)
		}
		r.Names[e.Agent] = cmp.Or(r.Names[e.Agent], e.Spec.Profile, e.Agent)
	case e.Type == chat.LetterPosted && e.Letter.Instructs():
		name := "task"
		if e.Letter.From == chat.FromPerson {
			name = "prompt"
		}
		r.note(e, entry{kind: kind, name: name, text: e.Letter.Text})
	case e.Type == chat.Replied && kind == Session:
		r.note(e, entry{kind: kind, name: "reply", text: e.Message.Text()})
	case e.Type == chat.LettersWithdrawn:
		for _, letter := range e.Letters {
			r.remove("source = ? AND seq = ? AND name = 'prompt'", r.log.ID(), letter)
		}
	case e.Type == chat.TurnEnded && r.Undecided[e.Agent] != 0:
		r.decide(r.log.ID(), e.Agent, r.Undecided[e.Agent], string(e.Outcome.Status))
		delete(r.Undecided, e.Agent)
	case e.Type == chat.TranscriptStarted && e.Transcript.Rewind != nil:
		return r.rewind(e.Transcript.Rewind.Letter)
	case e.Type == chat.FlowStarted:
		r.note(e, entry{kind: Trajectory, name: "task", text: e.Flow.Title()})
	case e.Type == chat.StepReported && e.Step.Ended() && e.Step.Status != chat.Skipped && !e.Step.Cached:
		text := e.Step.Cause + "\n" + cmp.Or(string(e.Step.Value), e.Step.Text)
		r.note(e, entry{kind: Trajectory, name: "step", title: e.Step.Name, outcome: string(e.Step.Status), text: text})
	case e.Type == chat.JobStarted:
		if e.JobSpec.Speaker != "" {
			r.Names[e.JobSpec.Agent] = e.JobSpec.Speaker
		}
		r.Jobs[e.Job] = job{e.Seq, strings.TrimSuffix(filepath.Base(e.JobSpec.Log), ".log")}
	case e.Type == chat.JobEnded:
		return r.jobEnded(e)
	case e.Type == chat.CallEnded && e.Result.Name == "bash":
		return r.commandReturned(e)
	}
	return nil
}

// note indexes an entry as the event's, and unless it has another author, as its agent's.
func (r *reading) note(e *chat.Event, n entry) {
	n.author = cmp.Or(n.author, e.Agent)
	n.project, n.source, n.seq, n.time, n.agent = r.project(r.Project), r.log.ID(), e.Seq, e.Time.UnixMicro(), r.Names[n.author]
	if n.outcome == "" && r.Undecided[n.author] == 0 {
		r.Undecided[n.author] = e.Seq
	}
	r.add(n)
}

// rewind takes out a prompt and what followed. Replies from while it waited in the queue stay.
func (r *reading) rewind(letter int64) error {
	for e, err := range r.log.Events(chat.Lead, letter) {
		if err != nil {
			return err
		}
		if e.Type == chat.LettersDelivered && slices.Contains(e.Letters, letter) {
			r.remove("source = ? AND seq >= ? AND kind = ? AND (name = 'prompt' OR seq > ?)", r.log.ID(), letter, Session, e.Seq)
			break
		}
	}
	return nil
}

func (r *reading) jobEnded(e *chat.Event) error {
	j := r.Jobs[e.Job]
	delete(r.Jobs, e.Job)
	start, err := r.log.Event(j.Seq)
	if err != nil || start.Type != chat.JobStarted {
		return err
	}
	if spec := start.JobSpec; spec.Kind == chat.AgentJob {
		r.note(e, entry{kind: Trajectory, name: "report", author: spec.Agent, outcome: string(e.Outcome.Status), text: e.Outcome.Cause + "\n" + e.Outcome.Report()})
		return nil
	}
	command, err := r.commandOf(j.Call)
	r.noteCommand(e, cmp.Or(command, start.JobSpec.Check, start.JobSpec.Title), e.Outcome.Status, e.Outcome.Text+"\n"+e.Outcome.Cause)
	return err
}

func (r *reading) commandReturned(e *chat.Event) error {
	for _, j := range r.Jobs {
		if j.Call == e.Call { // it goes on in the background
			return nil
		}
	}
	status := chat.Done
	if e.Result.Failed {
		status = chat.Failed
	}
	command, err := r.commandOf(e.Call)
	r.noteCommand(e, command, status, e.Result.Text)
	return err
}

// commandOf is empty for a command that no model called.
func (r *reading) commandOf(call string) (string, error) {
	number, place, _ := strings.Cut(call, "-")
	seq, _ := strconv.ParseInt(number, 10, 64)
	n, _ := strconv.ParseUint(place, 10, 16)
	if seq == 0 {
		return "", nil
	}
	reply, err := r.log.Event(seq)
	if err != nil || reply.Type != chat.Replied || int(n) >= len(reply.Message.Calls()) {
		return "", err
	}
	return gjson.Get(reply.Message.Calls()[n].Args, "command").Str, nil
}

func (r *reading) noteCommand(e *chat.Event, command string, status chat.Status, output string) {
	if command == "" || strings.Contains(command, "tutti recall") {
		return
	}
	text := "$ " + excerpt.Ends(r.Redactor.Redact(command), commandBytes)
	if status != chat.Done {
		output, _, _ = strings.Cut(output, preface)
		text += "\n" + excerpt.Ends(r.Redactor.Redact(output), gistBytes)
	}
	r.note(e, entry{kind: Trajectory, name: "command", outcome: string(status), text: text})
}
