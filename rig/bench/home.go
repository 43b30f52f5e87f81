//go:build linux

package bench

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/url"
	"strings"
	"time"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/store"
)

const sessionMessages = 100

// fullHome has sessions of 100 messages, of 5 to 55 words that follow Zipf's law. They
// are put straight into the store: playing a million would take an hour.
func fullHome(sessions int) *fixture {
	return &fixture{
		name: fmt.Sprint("home-", sessions), files: 1,
		fill: func(place scratch) error {
			s, err := store.Open(place.state())
			if err != nil {
				return err
			}
			random := rand.New(rand.NewPCG(1, 2))
			ranks := rand.NewZipf(random, 1.1, 2.7, 500_000)
			sentence := func() string {
				words := make([]string, 5+random.IntN(51))
				for i := range words {
					words[i] = wordOfRank(int(ranks.Uint64()) + 1)
				}
				return strings.Join(words, " ")
			}
			for i := 0; i < sessions && err == nil; i++ {
				err = storeSession(s, place.repo(), sentence)
			}
			return errors.Join(err, s.Close())
		},
		adopt: func(_ context.Context, p peer, place scratch, _ Options) error {
			_, _, err := timeCommand((&trial{peer: p, place: place}).command("recall", wordOfRank(1)), wordOfRank(1)) // which indexes them
			return err
		},
	}
}

func storeSession(s *store.Store, dir string, sentence func() string) error {
	events := []chat.Event{{Type: chat.AgentStarted, Spec: &chat.AgentSpec{Root: dir, Dir: dir}}}
	for range sessionMessages / 2 {
		events = append(events,
			chat.Event{Type: chat.LetterPosted, Letter: &chat.Letter{From: chat.FromPerson, Text: sentence()}},
			chat.Event{Type: chat.Replied, Message: new(chat.Say(chat.Assistant, sentence()))})
	}
	events = append(events, chat.Event{Type: chat.TurnEnded, Outcome: &chat.Outcome{Status: chat.Done}})
	for i := range events {
		events[i].Seq, events[i].Time, events[i].Agent = int64(i+1), time.Now(), chat.Lead
	}
	log, err := s.Create(dir)
	if err != nil {
		return err
	}
	return errors.Join(log.Append(&store.Heading{Title: events[1].Letter.Text, Status: string(chat.Done)}, events), log.Close())
}

// wordOfRank is a word that stemming leaves alone. Rank 1 is the commonest.
func wordOfRank(rank int) string {
	word := []byte("qu")
	for ; rank > 0; rank /= 20 {
		word = append(word, 'a'+byte(rank%20))
	}
	return string(word) + "z"
}

// stored starts a session, and lists them, in a home that has n already.
func stored(n int) scenario {
	s := start(fmt.Sprint("sessions-", n))
	if s.own = true; n > 0 {
		s.fixture = fullHome(n)
	}
	started := s.judge
	s.judge = func(t *trial) ([]Metric, error) {
		figures, err := started(t)
		listing, listErr := timed("tutti sessions ms", func(int) (time.Duration, error) {
			_, whole, err := timeCommand(t.command("sessions"), mainMarker)
			return whole, err
		})
		return append(figures, listing), errors.Join(err, listErr)
	}
	return s
}

// recall asks a hub, since the start of a process would hide most of a query's time.
func recall(messages int) scenario {
	queries := []struct {
		ranks  []int
		filter string
	}{
		{[]int{1}, ""}, {[]int{100}, ""}, {[]int{1000}, ""}, {[]int{10_000}, ""}, {[]int{300_000}, ""},
		{[]int{1, 2, 3}, ""}, {[]int{3000, 10_000, 30_000}, ""}, {[]int{5, 50, 500, 5000, 50_000}, ""}, {nil, ""},
		{[]int{1}, "kind=skill"}, {[]int{100}, "since=2020-01-01T00:00:00Z"}, {[]int{100}, "outcome=done"},
		{[]int{100}, "outcome=failed"}, {[]int{100}, "kind=trajectory"}, {[]int{100}, "agent=nobody"}, {[]int{100}, "session=222"}, {nil, "outcome=failed"},
	}
	return scenario{
		name: fmt.Sprint("recall-", messages), own: true, fixture: fullHome(messages / sessionMessages), script: answering,
		clients: func(ctx context.Context, hub string) (figures []Metric, err error) {
			for _, q := range queries {
				figure, err := timed(strings.TrimSpace(fmt.Sprint("query ms: ranks ", q.ranks, " ", q.filter)), func(round int) (time.Duration, error) {
					var words []string
					for _, rank := range q.ranks {
						words = append(words, wordOfRank(rank+round%(rank/10+1)))
					}
					want := "items"
					if len(words) > 0 && q.ranks[0] <= 1000 && q.filter == "" {
						want = words[0]
					}
					return timePage(ctx, hub+"/api/recall?query="+url.QueryEscape(strings.Join(words, " "))+"&"+q.filter, want)
				})
				if err != nil {
					return nil, err
				}
				figures = append(figures, figure)
			}
			return figures, nil
		},
	}
}
