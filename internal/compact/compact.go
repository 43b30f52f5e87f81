// Package compact turns a full transcript into the start of a new one.
//
// The summary is asked for as plain text in a conversation of its own, not as
// one more step: that works when the transcript itself no longer fits, and on
// any model.
package compact

import (
	"context"
	_ "embed" // for the instructions
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/excerpt"
	"github.com/tutti/tutti/internal/model"
)

//go:embed instructions.md
var instructions string

const (
	tries           = 3
	maxRecordTokens = 200_000
	maxWords        = 2000
	// minExcerpt is the fewest bytes of a text that are worth keeping.
	minExcerpt = 200
)

// Task is one compaction.
type Task struct {
	Model      model.Model
	Transcript chat.Transcript
	// Budget is the most tokens that the result should take.
	Budget int
	// Focus is what a person wants the summary to keep, if anything.
	Focus string
	// Request holds the settings for the summary's request.
	Request model.Request
}

// Run returns the blocks that stand for the transcript: the instructions in it
// word for word, a summary, and the tool results that the model has not yet
// answered. Unanswered letters are left to the state machine, which has them.
// The usage counts even if there is an error.
func (t Task) Run(ctx context.Context) (blocks []chat.Block, spent chat.Usage, err error) {
	answered, calls, results := split(t.Transcript.Messages)
	switch {
	case answered != nil:
	case t.Transcript.Summarised: // nothing has happened since, so there is only less room
		return fit(t.Transcript.Messages[0].Blocks, t.Budget*chat.BytesPerToken), spent, nil
	default:
		return nil, spent, nil
	}
	third := t.Budget * chat.BytesPerToken / 3
	summary, err := t.summarise(ctx, answered, third, &spent)
	if err != nil {
		return nil, spent, err
	}
	say := func(text string) chat.Block { return chat.Block{Type: chat.TextBlock, Text: text} }
	blocks = append(blocks, say(chat.Notice("The conversation so far was compacted. Here are the instructions that you were given, "+
		"oldest first, then a summary of your work. Go on from where it ends; read files again before you rely on them.")))
	blocks = append(blocks, keptInstructions(answered, third)...)
	blocks = append(blocks, say(chat.Frame("summary", excerpt.Ends(summary, max(third, 5*minExcerpt)))))
	if len(results) > 0 {
		blocks = append(blocks, unansweredResults(calls, results, third))
	}
	return blocks, spent, nil
}

// split divides a transcript after the model's last reply.
func split(messages []chat.Message) (answered []chat.Message, calls, results []chat.Block) {
	for i, m := range slices.Backward(messages) {
		if m.Role == chat.Assistant {
			if calls = m.Calls(); calls != nil {
				results = messages[i+1].Blocks
			}
			return messages[:i+1], calls, results
		}
	}
	return nil, nil, nil
}

func (t Task) summarise(ctx context.Context, messages []chat.Message, room int, spent *chat.Usage) (string, error) {
	prompt := chat.Prompt{System: instructions}.Sealed()
	req := t.Request
	recordBytes := min(req.Window/2, maxRecordTokens) * chat.BytesPerToken
	var err error
	for range tries {
		ask := fmt.Sprintf("%s\n\nWrite the note now, in at most %d words.", chat.Frame("record", Record(messages, recordBytes)), min(max(room/8, 100), maxWords))
		if t.Focus != "" {
			ask += " The person asks this of it: " + t.Focus
		}
		req.Messages = []chat.Message{chat.Say(chat.User, ask)}
		req.Used = prompt.Tokens() + req.Messages[0].Tokens()
		var reply chat.Reply
		reply, err = t.Model.Converse(prompt, "").Reply(ctx, req)
		spent.Add(reply.Usage)
		failure, _ := errors.AsType[*chat.Failure](err)
		switch summary := strings.TrimSpace(reply.Message.Text()); {
		case failure != nil && failure.Kind == chat.Overflow:
			recordBytes = min(recordBytes, len(ask)) / 2
		case err != nil:
			return "", err
		case summary == "" || reply.Stop == chat.Refused:
			err = &chat.Failure{Kind: chat.Rejected, Message: "the model wrote no summary; try again, or with another model"}
		default:
			return summary, nil
		}
		if req.MaxOutput > 0 && spent.CostUSD > 0 { // the budget reserved only one try
			break
		}
	}
	return "", err
}

// keptInstructions returns the instructions among messages. If there is no
// room for all, the first and the newest stay; the summary covers the rest.
func keptInstructions(messages []chat.Message, room int) (kept []chat.Block) {
	for _, m := range messages {
		for _, b := range m.Blocks {
			if b.Instruction {
				kept = append(kept, b)
			}
		}
	}
	if most := max(room/minExcerpt, 2); len(kept) > most {
		kept = slices.Delete(kept, 1, len(kept)-most+1)
	}
	return fit(kept, room)
}

func unansweredResults(calls, results []chat.Block, room int) chat.Block {
	var b strings.Builder
	var images []chat.Image
	b.WriteString("Your last calls returned this. Where a part is left out, ask for it again in a smaller piece.\n")
	results = slices.Clone(results)
	for i, result := range results {
		if result.Job != "" { // a letter, and so restated with the others
			results[i].Text = "The result of job " + result.Job + " follows."
		}
	}
	for i, result := range fit(results, room) {
		verb := "returned"
		if result.Failed {
			verb = "failed"
		}
		fmt.Fprintf(&b, "\n[%s %s %s]\n%s\n", calls[i].Name, excerpt.Line(calls[i].Args, minExcerpt), verb, result.Text)
		images = append(images, result.Images...)
	}
	return chat.Block{Type: chat.TextBlock, Text: chat.Frame("result", excerpt.Ends(b.String(), 2*room+5*minExcerpt)), Images: images}
}

// fit copies blocks, cut to share room bytes. Images stay while room is left,
// newest first.
func fit(blocks []chat.Block, room int) []chat.Block {
	sizes := make([]int, len(blocks))
	for i, b := range blocks {
		sizes[i] = len(b.Text)
	}
	limit := max(excerpt.Share(sizes, room), minExcerpt)
	blocks = slices.Clone(blocks)
	for i := range blocks {
		blocks[i].Text = excerpt.Ends(blocks[i].Text, limit)
		room -= len(blocks[i].Text)
	}
	for i, b := range slices.Backward(blocks) {
		if room -= (chat.Block{Images: b.Images}).Tokens() * chat.BytesPerToken; room < 0 && b.Images != nil {
			blocks[i].Images, blocks[i].Text = nil, b.Text+"\n[An image is left out.]"
		}
	}
	return blocks
}
