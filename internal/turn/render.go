package turn

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/excerpt"
)

const (
	// minHead is the least of a result worth showing; with less room it waits.
	minHead = 1000
	// frameBytes is about what the tags around a result take.
	frameBytes = 200
	titleBytes = 60
	// commandBytes bounds a person's command, of which the model sees only the title.
	commandBytes = 500

	subAgentBrief = "You are a sub-agent. The agent that started you sees nothing but your final reply, " +
		"so make that a complete report. It cannot answer questions."
)

func title(text string) string { return excerpt.Line(valid(text), titleBytes) }

func schemaDemand(schema []byte) string {
	return "Your final reply must be nothing but JSON that fits this JSON Schema:\n" + string(schema)
}

// pack is rule 11. It renders as many letters as fit in room bytes, but all
// of people's and at least one other, and says how many. Results share the room evenly.
func (s *State) pack(a *Agent, letters []*Letter, room int) (chat.Message, int) {
	var results []int
	taken, least := 0, 0
	for _, l := range letters {
		fixed, flexible := frameBytes+len(l.Text), 0
		if l.From == chat.FromJob {
			fixed, flexible = frameBytes, len(l.Text)
		}
		if least += min(flexible, minHead); taken > 0 && !typed(letters[taken-1]) && fixed+least > room {
			break
		}
		taken, room, results = taken+1, room-fixed, append(results, flexible)
	}
	return s.render(a, letters[:taken], max(excerpt.Share(results, room), minHead)), taken
}

// render turns letters into a message, with at most limit bytes of each result.
// Neighbours that are not instructions share a block, because a provider looks
// back only so many blocks for its cache.
func (s *State) render(a *Agent, letters []*Letter, limit int) chat.Message {
	message := chat.Message{Role: chat.User}
	var shared strings.Builder
	flush := func() {
		if shared.Len() > 0 {
			message.Blocks = append(message.Blocks, chat.Block{Type: chat.TextBlock, Text: strings.TrimSpace(shared.String())})
			shared.Reset()
		}
	}
	for _, l := range letters {
		switch l.From {
		case chat.FromJob:
			writeResult(&shared, s.Jobs[l.Job], l.Text, 0, limit)
		case chat.FromRuntime:
			shared.WriteString(chat.Notice(l.Text))
		default:
			flush()
			message.Blocks = append(message.Blocks, instruction(a, l))
			continue
		}
		shared.WriteByte('\n')
	}
	flush()
	return message
}

func instruction(a *Agent, l *Letter) chat.Block {
	text := l.Text
	if l.From == chat.FromOwner {
		text = chat.Frame("task", text)
		if a.Replies == 0 && l.Topic != topicTeam {
			text += "\n" + chat.Notice(subAgentBrief)
		}
	}
	if l.From == chat.FromOutside {
		text = chat.FrameOutside(l.Topic, text)
	}
	var notices []string // in one frame, which chat.Instruction takes off again
	if l.Files != nil {
		notices = append(notices, "The attached images are also these files:\n"+strings.Join(l.Files, "\n"))
	}
	if l.Schema != nil {
		notices = append(notices, schemaDemand(l.Schema))
	}
	if notices != nil {
		text += "\n" + chat.Notice(strings.Join(notices, "\n"))
	}
	return chat.Block{Type: chat.TextBlock, Text: text, Images: l.Images, Instruction: true}
}

// render returns up to limit bytes of an ended job's text, from offset, as its
// owner is shown it.
func (j *Job) render(text string, offset, limit int) string {
	var b strings.Builder
	writeResult(&b, j, text, offset, limit)
	return b.String()
}

func writeResult(b *strings.Builder, j *Job, text string, offset, limit int) {
	line := func(parts ...string) {
		for _, part := range parts {
			b.WriteString(part)
		}
		b.WriteByte('\n')
	}
	line(`<tutti-result job="`, j.ID, `" status="`, string(j.Outcome.Status), `"`, cost(j), ">")
	if line("Job: ", chat.Escape(j.Title)); j.Source != "" {
		line(chat.Escape(starter(j)), " started this job.")
	} else if j.ByPerson {
		line("The person started this job themselves.")
	}
	if j.Retried != "" {
		line("Retried once, after the first attempt ", j.Retried, ".")
	}
	if j.Outcome.Cause != "" {
		line("Cause: ", chat.Escape(j.Outcome.Cause))
	}
	if j.Outcome.Changes != "" {
		line("Changes: ", chat.Escape(j.Outcome.Changes))
	}
	rest := excerpt.Tail(text, len(text)-offset)
	head := excerpt.Head(rest, limit)
	switch {
	case text == "":
		line("(no output)")
	case len(head) < len(rest):
		next := len(text) - len(rest) + len(head)
		line("\n", chat.Escape(head))
		line(fmt.Sprintf(`[%d more bytes: call jobs with action "read", id %q and offset %d]`, len(text)-next, j.ID, next))
	default:
		line("\n", chat.Escape(head))
	}
	b.WriteString("</tutti-result>")
}

// starter says who started a job that no agent did.
func starter(j *Job) string {
	if j.Source != "" {
		return "Not a person but " + j.Source
	}
	return "The person"
}

func cost(j *Job) string {
	if j.Kind != chat.AgentJob {
		return ""
	}
	return ` cost="` + j.Outcome.Usage.Cost() + `"`
}

// DescribeJobs lists an agent's jobs, open ones first, in about limit bytes.
func (s *State) DescribeJobs(agent string, limit int) string {
	a := s.Agents[agent]
	jobs := s.openJobs(a)
	for _, id := range slices.Backward(a.Jobs) {
		if j := s.Jobs[id]; j.End != 0 {
			jobs = append(jobs, j)
		}
	}
	if len(jobs) == 0 {
		return "You have no jobs."
	}
	return s.describe(jobs, limit)
}

func (s *State) describe(jobs []*Job, limit int) string {
	var b strings.Builder
	for i, j := range jobs {
		if b.Len() > limit {
			fmt.Fprintf(&b, "… and %d more\n", len(jobs)-i)
			break
		}
		fmt.Fprintf(&b, "%s (%s, %s): %s\n", j.ID, j.Kind, s.condition(j), j.Title)
	}
	return strings.TrimSpace(b.String())
}

// condition says in a word or two what a job is doing, or how it ended.
func (s *State) condition(j *Job) string {
	switch child := s.Agents[j.Agent]; {
	case j.End != 0:
		return string(j.Outcome.Status)
	case child != nil && child.queued:
		return "queued"
	case child != nil && child.awaitsWorker():
		return "waiting for a worker"
	case j.Detached:
		return "running detached"
	}
	return "running"
}
