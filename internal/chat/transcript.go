package chat

import (
	"slices"
	"strconv"
	"strings"
)

// lost fills a place in a transcript whose event is damaged, so that providers
// still accept the history.
const lost = "[This part of the conversation was lost from the log.]"

// CallKey names a call by its place in the log, which no retry or resume changes.
func CallKey(reply int64, index int) string {
	return strconv.FormatInt(reply, 10) + "-" + strconv.Itoa(index)
}

// RelayedKey starts the key of an installed program's request for approval.
const RelayedKey = "program-"

// Relayed reports whether a call's key is that of such a request.
func Relayed(key string) bool { return strings.HasPrefix(key, RelayedKey) }

// CallIndex returns the place of a call within the given reply, or -1.
func CallIndex(key string, reply int64) int {
	seq, index, _ := strings.Cut(key, "-")
	i, err := strconv.Atoi(index)
	if n, _ := strconv.ParseInt(seq, 10, 64); err != nil || n != reply {
		return -1
	}
	return i
}

// Transcript is what one agent's model is sent, built from that agent's events.
// A message never changes once every call before it has its result.
type Transcript struct {
	Messages []Message
	// Summarised says that the first message stands for an earlier transcript.
	Summarised bool

	reply      int64
	results    []Block
	unanswered int
	paused     bool
}

// Apply adds an event's part.
func (t *Transcript) Apply(e *Event) {
	switch e.Type {
	case TranscriptStarted:
		switch {
		case e.Transcript.Keep:
			t.Messages = unbound(t.Messages)
		case e.Transcript.Rewind != nil:
			*t = Transcript{Messages: unbound(e.Transcript.Rewind.Messages), Summarised: e.Transcript.Rewind.Summarised}
		case e.Message != nil:
			*t = Transcript{Messages: []Message{*e.Message}, Summarised: true}
		default:
			*t = Transcript{}
		}
	case LettersDelivered, Restated:
		t.Messages, t.unanswered = append(t.Messages, *e.Message), 0
	case Replied:
		t.addReply(e)
	case CallEnded:
		if i := CallIndex(e.Call, t.reply); i >= 0 && i < len(t.results) {
			t.results[i] = *e.Result
			t.unanswered--
		}
	}
}

// Answered returns the messages, less a last reply whose calls are not all answered.
func (t *Transcript) Answered() []Message {
	if n := len(t.Messages); n > 1 && t.unanswered > 0 {
		return t.Messages[: n-2 : n-2]
	}
	return slices.Clip(t.Messages)
}

func (t *Transcript) addReply(e *Event) {
	if n := len(t.Messages); !t.paused && (n == 0 || t.Messages[n-1].Role != User) {
		t.Messages = append(t.Messages, Say(User, lost))
	}
	t.Messages = append(t.Messages, *e.Message)
	t.reply, t.results, t.paused = e.Seq, nil, e.Stop == Paused
	for _, call := range e.Message.Calls() {
		t.results = append(t.results, Block{Type: ResultBlock, ID: call.ID, Name: call.Name, Text: lost, Failed: true})
	}
	if t.unanswered = len(t.results); t.results != nil {
		t.Messages = append(t.Messages, Message{Role: User, Blocks: t.results})
	}
}

// unbound copies replies without what is valid for only one model and prefix.
func unbound(messages []Message) []Message {
	copies := slices.Clone(messages)
	for i, m := range messages {
		if m.Role != Assistant {
			continue
		}
		copies[i].Blocks = nil
		for _, b := range m.Blocks {
			if b.Opaque = ""; b.Type != ThinkingBlock {
				copies[i].Blocks = append(copies[i].Blocks, b)
			}
		}
	}
	return copies
}
