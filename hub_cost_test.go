package tutti

import (
	"cmp"
	"context"
	"errors"
	"math"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/model"
)

func TestRequestsWaitForThoseThatMayReachTheCapAndMidnightLiftsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, third := newLedger(), make(chan error, 1)
		l.limit = 1
		dear := model.Rates{Input: 0.001, MaxOutput: 1}
		reserve := func() error { _, _, err := l.reserve(t.Context(), 600, dear); return err }
		for range 2 {
			if err := reserve(); err != nil {
				t.Fatal(err)
			}
		}
		go func() { third <- reserve() }()
		if synctest.Wait(); len(third) > 0 {
			t.Fatal("a request began though those under way may reach the cap")
		}
		for range 2 {
			_ = l.charge(0.6)
			l.release(0.6)
		}
		if err := <-third; !errors.Is(err, ErrDailyCost) {
			t.Fatalf("past the cap: %v", err)
		}
		time.Sleep(24 * time.Hour)
		if err := reserve(); err != nil {
			t.Fatalf("the next day: %v", err)
		}
	})
}

// wordy says all that it may, in a second.
type wordy struct{ rates model.Rates }

func (wordy) Window() int                                        { return 1 << 20 }
func (m wordy) Rates(int) (model.Rates, bool)                    { return m.rates, true }
func (m wordy) Converse(*chat.Prompt, string) model.Conversation { return m }

func (m wordy) Reply(_ context.Context, req model.Request) (chat.Reply, error) {
	time.Sleep(time.Second)
	return chat.Reply{Usage: Usage{CostUSD: float64(req.Used)*m.rates.Input + float64(cmp.Or(req.MaxOutput, m.rates.MaxOutput))*m.rates.Output}}, nil
}

func TestManyLongRepliesPassTheCapByOneShortRequestAtMost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const prompt = 1000
		m, h := wordy{model.Rates{Input: 5e-6, Output: 25e-6, MaxOutput: 128_000}}, &Hub{ledger: newLedger()}
		h.ledger.limit = 100
		var agents sync.WaitGroup
		for range 1000 {
			agents.Go(func() {
				_, _ = meteredModel{m, h, new(atomic.Int64)}.Converse(nil, "").Reply(t.Context(), model.Request{Used: prompt})
			})
		}
		if synctest.Wait(); h.ledger.inFlight < 100 {
			t.Errorf("only %d requests began at once", h.ledger.inFlight)
		}
		agents.Wait()
		if spent, limit := h.Spent(); spent < limit || spent > limit+prompt*m.rates.Input+leastOutput*m.rates.Output {
			t.Errorf("$%.2f is spent of $%g", spent, limit)
		}
	})
}

func TestWithNoPriceAModelReservesItsReplyAndAProgramNothing(t *testing.T) {
	for rates, want := range map[model.Rates]float64{{MaxOutput: 1000}: 1000 * assumedOutput, {Output: 5e-5, MaxOutput: 200_000}: 0} {
		l := newLedger()
		l.limit = 5
		if _, _, err := l.fund(t.Context(), 0, rates, false, 0); err != nil || math.Abs(l.reserved-want) > 1e-9 {
			t.Errorf("%+v reserved $%g, want $%g (%v)", rates, l.reserved, want, err)
		}
	}
}
