package turn

import (
	"fmt"
	"slices"
	"sort"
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

	subAgentBrief = "You are a sub-agent. The agent that started you sees nothing but your final reply, " +
		"so make that a complete report. Nobody can answer questions."
)

func title(text string) string { return excerpt.Line(valid(text), titleBytes) }

func schemaDemand(schema []byte) string {
	return "Your final reply must be nothing but JSON that fits this JSON Schema:\n" + string(schema)
}

// pack is rule 11. It renders as many letters as fit in room bytes, at least
// one, and says how many. Results share the room evenly.
func (s *State) pack(a *Agent, letters []*Letter, room int) (chat.Message, int) {
	need := func(l *Letter, limit int) int {
		if l.From == chat.FromJob {
			return frameBytes + min(len(l.Text), limit)
		}
		return frameBytes + len(l.Text)
	}
	taken := 1
	for used := need(letters[0], minHead); taken < len(letters); taken++ {
		if used += need(letters[taken], minHead); used > room && letters[taken].From != chat.FromPerson {
			break
		}
	}
	limit := minHead + sort.Search(MaxResultBytes, func(extra int) bool {
		total := 0
		for _, l := range letters[:taken] {
			total += need(l, minHead+extra+1)
		}
		return total > room
	})
	return s.render(a, letters[:taken], limit), taken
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
			shared.WriteString(Notice(l.Text))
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
	switch l.From {
	case chat.FromOwner:
		text = "<tutti-task>\n" + escape(text) + "\n</tutti-task>"
		if a.Replies == 0 {
			text += "\n" + Notice(subAgentBrief)
		}
	case chat.FromSchedule:
		text = "<tutti-task from=\"schedule\">\n" + escape(text) + "\n</tutti-task>"
	}
	if l.Schema != nil {
		text += "\n" + Notice(schemaDemand(l.Schema))
	}
	return chat.Block{Type: chat.TextBlock, Text: text, Images: l.Images, Instruction: true}
}

// Notice marks text as coming from the runtime.
func Notice(text string) string { return "<tutti-notice>" + escape(text) + "</tutti-notice>" }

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
	line("Job: ", escape(j.Title))
	if j.Retried != "" {
		line("Retried once, after the first attempt ", j.Retried, ".")
	}
	if j.Outcome.Cause != "" {
		line("Cause: ", escape(j.Outcome.Cause))
	}
	rest := excerpt.Tail(text, len(text)-offset)
	head := excerpt.Head(rest, limit)
	switch {
	case text == "":
		line("(no output)")
	case len(head) < len(rest):
		next := len(text) - len(rest) + len(head)
		line("\n", escape(head))
		line(fmt.Sprintf(`[%d more bytes: call jobs with action "read", id %q and offset %d]`, len(text)-next, j.ID, next))
	default:
		line("\n", escape(head))
	}
	b.WriteString("</tutti-result>")
}

func cost(j *Job) string {
	if j.Kind != chat.AgentJob {
		return ""
	}
	return ` cost="` + j.Outcome.Usage.Cost() + `"`
}

// escape disarms our own tags in text, so that it cannot close its frame and
// go on as a person or the runtime.
func escape(text string) string {
	const tag = "tutti-"
	var b strings.Builder
	done := 0
	for at := 0; ; at++ {
		next := strings.IndexByte(text[at:], '<')
		if next < 0 {
			break
		}
		at += next
		if name := strings.TrimLeft(text[at+1:], "/ \t\r\n"); len(name) >= len(tag) && strings.EqualFold(name[:len(tag)], tag) {
			b.WriteString(text[done:at])
			b.WriteString("&lt;")
			done = at + 1
		}
	}
	if done == 0 {
		return text
	}
	return b.String() + text[done:]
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
	case j.Detached:
		return "running detached"
	}
	return "running"
}
