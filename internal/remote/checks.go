package remote

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/excerpt"
	"github.com/tutti/tutti/internal/turn"
)

// The limits on what a worker says. Both sides apply them.
const (
	maxReport = 8 << 20
	// maxShown bounds what is stored, and maxLive what streams between two steps, only to be seen.
	maxShown, maxLive = 64 << 20, 1 << 20
	maxOpenCalls      = 1024
	maxBlocks         = 256
	maxText, maxLine  = 64 << 10, 2 << 10
	maxTokens         = 1 << 30
	maxDollars        = 10_000
)

// MaxPrinted bounds the output of a command that its owner keeps.
const MaxPrinted = 1 << 20

func cut(text string, limit int) string {
	return excerpt.Ends(strings.ToValidUTF8(text, "\uFFFD"), limit)
}

func between[N int | float64](most N, numbers ...N) bool {
	return !slices.ContainsFunc(numbers, func(n N) bool { return n < 0 || n > most })
}

// plausible keeps a worker from handing money back to the budget.
func plausible(u *chat.Usage) bool {
	return u != nil && *u != (chat.Usage{}) && between(maxTokens, u.Input, u.Output, u.CacheRead, u.CacheWrite) && between(maxDollars, u.CostUSD)
}

func (c *call) sound() bool {
	if n := c.Need; n != nil && (!between(maxDollars, n.Input, n.Output) || !between(maxTokens, n.Prompt, n.MaxOutput) || len(n.Model) > maxLine) {
		return false
	}
	return c.ID != "" && len(c.ID) <= 64
}

// shown returns all that may be stored of a worker's event, if anything may.
func shown(e *chat.Event) (_ chat.Event, ok bool) {
	switch {
	case e.Type == chat.ProgramWorked && e.Message != nil:
		message := &chat.Message{Role: chat.Assistant}
		for _, b := range e.Message.Blocks[:min(len(e.Message.Blocks), maxBlocks)] {
			if b.Type == chat.TextBlock || b.Type == chat.CallBlock {
				message.Blocks = append(message.Blocks, shownBlock(b.Type, b))
			}
		}
		return chat.Event{Type: e.Type, Message: message}, true
	case e.Type == chat.ProgramWorked && e.Result != nil:
		return chat.Event{Type: e.Type, Result: new(shownBlock(chat.ResultBlock, *e.Result))}, true
	case e.Type == chat.CallRefused:
		return chat.Event{Type: e.Type, Text: cut(e.Text, maxLine)}, true
	case e.Type == chat.LettersDelivered:
		return chat.Event{Type: e.Type, Letters: e.Letters[:min(len(e.Letters), maxBlocks)]}, true
	case e.Type == chat.TodosSet:
		var todos []chat.Todo
		for _, t := range e.Todos[:min(len(e.Todos), maxBlocks)] {
			todos = append(todos, chat.Todo{Text: cut(t.Text, maxLine), Status: cut(t.Status, maxLine)})
		}
		return chat.Event{Type: e.Type, Todos: todos}, true
	case e.Type == chat.Retrying && e.Whole():
		return chat.Event{Type: e.Type, Failure: shownFailure(e.Failure), Retry: e.Retry}, true
	}
	return chat.Event{}, false
}

func shownBlock(kind chat.BlockType, b chat.Block) chat.Block {
	return chat.Block{Type: kind, ID: cut(b.ID, maxLine), Name: cut(b.Name, maxLine), Args: shortArgs(b.Args), Text: cut(b.Text, maxText), Failed: b.Failed}
}

// shortArgs shortens the texts in long arguments, so that they can still be read as JSON.
func shortArgs(args string) string {
	var fields map[string]any
	if len(args) > maxText && json.Unmarshal([]byte(args), &fields) == nil {
		for name, value := range fields {
			if text, ok := value.(string); ok {
				fields[name] = cut(text, maxText/8)
			}
		}
		args = string(encode(fields))
	}
	return cut(args, maxText)
}

func shownFailure(f *chat.Failure) *chat.Failure {
	if f == nil {
		return nil
	}
	return &chat.Failure{Kind: chat.FailureKind(cut(string(f.Kind), 64)), Message: cut(f.Message, maxLine), Status: f.Status, Retryable: f.Retryable, ResetAt: f.ResetAt}
}

// believed returns all that counts of how a worker says that it ended.
func believed(o chat.Outcome) chat.Outcome {
	kept := chat.Outcome{Status: o.Status, Text: cut(o.Text, turn.MaxResultBytes), Cut: o.Cut || len(o.Text) > turn.MaxResultBytes}
	if o.Status == chat.Done {
		if check := new(chat.Outcome); json.Unmarshal(o.Value, check) == nil { // a command's
			check.Value = nil
			kept.Value = encode(believed(*check))
		}
		return kept
	}
	if !slices.Contains([]chat.Status{chat.Limited, chat.TimedOut, chat.CutOff}, o.Status) {
		kept.Status = chat.Failed
	}
	kept.Cause, kept.Failure = cmp.Or(cut(o.Cause, 4*maxLine), "no cause was given"), shownFailure(o.Failure)
	return kept
}
