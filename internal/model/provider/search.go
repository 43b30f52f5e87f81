package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/model"
	"github.com/tutti/tutti/internal/model/wire"
)

const (
	maxQuery        = 2000
	maxSearchOutput = 4096
	// searchInput allows for the pages of three searches, each read again after the next.
	searchInput      = 120_000
	maxSources       = 20
	searchInstructed = "Search the web for what the user asks, and report what you find in a few short paragraphs. " +
		"Keep names, versions, dates and code exact. Say so if the pages do not answer it."
)

// Found is the outcome of a web search.
type Found struct {
	// Text is a model's report of the pages, and then their addresses.
	Text string
	// Usage includes the provider's fee.
	Usage chat.Usage
}

// Search has a model search the web through its provider. That is a conversation
// of its own, so no transcript holds anything that only this provider can read.
// It goes ahead only if reserve grants the most that it is likely to cost, in USD.
// The Usage is set also beside an error.
func (r *Registry) Search(ctx context.Context, ref, query string, reserve func(usd float64) error) (found Found, err error) {
	m, err := r.remote(choice{ref: ref, effort: Efforts[0], search: true})
	switch {
	case err != nil || m.api.search.each == 0: // an error is an installed program's name
		return found, fmt.Errorf("%s has no web search; fetch a page by its url instead", ref)
	case wire.Blank(query) || len(query) > maxQuery:
		return found, fmt.Errorf("a query has 1 to %d bytes; search again with a few words", maxQuery)
	}
	p := m.facts.prices
	if err := reserve(p.cost(chat.Usage{Input: searchInput, Output: maxSearchOutput}) + p.search.cost(p.search.most)); err != nil {
		return found, fmt.Errorf("no search was made: %w", err)
	}
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	prompt := &chat.Prompt{System: searchInstructed, Context: "Today is " + time.Now().Format(time.DateOnly) + "."}
	req := model.Request{Messages: []chat.Message{chat.Say(chat.User, query)}, MaxOutput: maxSearchOutput, Notify: func(e chat.Event) {
		if e.Usage != nil {
			found.Usage.Add(*e.Usage)
			giveUp(e.Failure) // only one billed try is reserved
		}
	}}
	req.HasFallback = true // nobody sees the retries, and the agent can do without
	reply, draft, err := m.converse(prompt, "").reply(ctx, req)
	found.Usage.Add(reply.Usage)
	if err != nil {
		return found, fmt.Errorf("the search failed: %w", cmp.Or(context.Cause(ctx), err))
	}
	if draft.Searches == 0 && len(draft.Sources) == 0 { // or the model's memory would pass for the web
		return found, errors.New("no search was made; ask in other words, or fetch a page by its url")
	}
	var text strings.Builder
	for _, b := range reply.Message.Blocks {
		if b.Type == chat.TextBlock { // each citation ends a block, also in mid-sentence
			text.WriteString(b.Text)
		}
	}
	if reply.Stop != chat.Finished {
		text.WriteString("\n[the report is unfinished]")
	}
	for i, source := range draft.Sources[:min(len(draft.Sources), maxSources)] {
		if i == 0 {
			text.WriteString("\n\nSources:")
		}
		text.WriteString("\n- " + strings.Join(strings.Fields(source.Title+" "+source.URL), " "))
	}
	found.Text = strings.TrimSpace(text.String())
	return found, nil
}
