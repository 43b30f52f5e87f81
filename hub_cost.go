package tutti

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/tutti/tutti/internal/model"
)

// ErrDailyCost says that the hub's sessions have spent what hub.daily_cost allows.
var ErrDailyCost = errors.New("the hub has reached its daily cost cap")

const (
	// leastOutput is the tokens of reply that a request gets however little is left.
	leastOutput = 8000
	// saveEvery keeps the ledger off the path of a step. Reaching the cap is saved at once.
	saveEvery = 100 * time.Millisecond
)

// spending is a day's cost. The day is the machine's.
type spending struct {
	Day string  `json:"day"`
	USD float64 `json:"usd"`
	// Assumed says that some of it is for a model with no known price.
	Assumed bool `json:"assumed,omitempty"`
}

// ledger lets model requests begin while the day's cost, with the most that the
// requests under way can add, is below the cap.
type ledger struct {
	limit float64
	table *Records[spending] // nil in a hub that is not the home's
	dirty chan struct{}

	saving sync.Mutex

	mu       sync.Mutex
	spent    spending
	reserved float64
	inFlight int
	paused   bool
	changed  chan struct{} // closed when a request ends
}

func newLedger() *ledger {
	return &ledger{dirty: make(chan struct{}, 1), changed: make(chan struct{})}
}

// Spent returns today's cost of the hub's sessions and its cap, in dollars. A cap of 0 is none.
func (h *Hub) Spent() (today, limit float64) {
	h.ledger.mu.Lock()
	defer h.ledger.mu.Unlock()
	return h.ledger.today().USD, h.ledger.limit
}

// keepLedger loads the day's cost, and stores it from now on.
func (h *Hub) keepLedger() (err error) {
	l := h.ledger
	l.table, l.limit = new(RecordsOf[spending](h.runtime, h.offer.own("hub.spending"))), h.limits.DailyCost
	if l.spent, _, err = l.table.Get(""); err != nil {
		return err
	}
	h.running.Go(func() {
		for {
			select {
			case <-h.life.Done():
				return
			case <-l.dirty:
				h.complain("noting the day's cost", l.save())
				time.Sleep(saveEvery)
			}
		}
	})
	return nil
}

// today needs mu.
func (l *ledger) today() *spending {
	if day := time.Now().Format(time.DateOnly); day != l.spent.Day {
		l.spent = spending{Day: day}
	}
	return &l.spent
}

// refusal needs mu.
func (l *ledger) refusal() error {
	spent, guess := l.today(), ""
	if l.limit == 0 || spent.USD < l.limit {
		return nil
	}
	if spent.Assumed {
		guess = ". A model with no known price counted as a dear one; give its prices, or 0, under models in config.yaml"
	}
	return fmt.Errorf("%w: $%.2f of $%g is spent; wait for midnight, or raise hub.daily_cost and restart the hub%s", ErrDailyCost, spent.USD, l.limit, guess)
}

func (l *ledger) assume() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.today().Assumed = true
}

func (l *ledger) admit() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.refusal()
}

// pause has every further request wait until it is called off.
func (l *ledger) pause() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.paused = true
}

// reserve waits while the requests under way may use up the rest. Then it sets
// aside the most that a request can cost, and returns the output that this pays for.
func (l *ledger) reserve(ctx context.Context, prompt int, rates model.Rates) (output int, dollars float64, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for {
		if err := cmp.Or(ctx.Err(), l.refusal()); err != nil {
			return 0, 0, err
		}
		if !l.paused && (l.limit == 0 || l.inFlight == 0 || l.spent.USD+l.reserved < l.limit) {
			break
		}
		changed := l.changed
		l.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		}
		l.mu.Lock()
	}
	output, dollars = rates.MaxOutput, float64(prompt)*rates.Input
	if l.limit > 0 && rates.Output > 0 { // a share, so that a few requests do not keep all others waiting
		share := (l.limit - l.spent.USD - l.reserved - dollars) / float64(l.inFlight+1) / rates.Output
		output = int(min(max(share, leastOutput), float64(output)))
	}
	dollars += float64(output) * rates.Output
	l.reserved += dollars
	l.inFlight++
	return output, dollars, nil
}

func (l *ledger) release(dollars float64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.reserved -= dollars
	l.inFlight--
	close(l.changed)
	l.changed = make(chan struct{})
}

func (l *ledger) charge(dollars float64) error {
	l.mu.Lock()
	l.today().USD += dollars
	reached := l.refusal() != nil
	if l.mu.Unlock(); reached {
		return l.save()
	}
	select {
	case l.dirty <- struct{}{}:
	default:
	}
	return nil
}

func (l *ledger) save() error {
	if l.table == nil {
		return nil
	}
	l.saving.Lock()
	defer l.saving.Unlock()
	l.mu.Lock()
	spent := *l.today()
	l.mu.Unlock()
	return l.table.Put("", spent)
}

// share is what an installed program may spend before it reports, or 0 for no limit.
func (l *ledger) share() float64 {
	const shares, least = 20, 0.01
	l.mu.Lock()
	defer l.mu.Unlock()
	return min(l.limit/shares, max(l.limit-l.today().USD, least))
}
