package tutti

import (
	"reflect"
	"slices"

	"github.com/tutti/tutti/internal/chat"
)

// keptChoices are how a session's options differed from the hub's defaults.
type keptChoices struct {
	Choices
	// DefaultMaxCost is to MaxCost what DefaultMode is to Mode.
	DefaultMaxCost *float64 `json:"default_max_cost_usd,omitempty"`
}

func (r *Runtime) hubChoices() Records[keptChoices] {
	return RecordsOf[keptChoices](r, r.offer().own("hub.choices"))
}

func (k keptChoices) over(opts SessionOptions) SessionOptions {
	return k.Over(opts).Configuring(func(cfg *Config) { chooseGiven(&cfg.MaxCost, k.DefaultMaxCost) })
}

// choicesOf leaves out model and effort, which the log has. It has mode and cost
// limit too, but holds a resumed session to the stricter of those and its settings.
func choicesOf(opts, defaults SessionOptions, got, base Config) (k keptChoices) {
	k.Choices = Choices{
		FallbackModel: unless(got.FallbackModel, base.FallbackModel), Timeout: unless(got.Timeout, base.Timeout),
		MaxAgents: unless(got.MaxAgents, base.MaxAgents), MaxDepth: unless(got.MaxDepth, base.MaxDepth), MaxSteps: unless(got.MaxSteps, base.MaxSteps),
		Attended: unless(opts.Attended, defaults.Attended), Questions: unless(opts.Questions, defaults.Questions),
		ApproveSteps: opts.ApproveSteps, ModelOptional: opts.ModelOptional, OneTurn: opts.OneTurn,
	}
	for _, rule := range got.Allow {
		if !slices.Contains(base.Allow, rule) {
			k.Allow = append(k.Allow, rule)
		}
	}
	return k.bounded(chat.Bounds{Mode: got.Mode, MaxCostUSD: got.MaxCost}, base)
}

func (k keptChoices) bounded(b chat.Bounds, base Config) keptChoices {
	if k.DefaultMode, k.DefaultMaxCost = b.Mode, unless(b.MaxCostUSD, base.MaxCost); b.Mode == base.Mode {
		k.DefaultMode = ""
	}
	return k
}

func unless[T comparable](value, usual T) *T {
	if value == usual {
		return nil
	}
	return &value
}

// saveChoices needs the seat's lock.
func (st *seat) saveChoices(replacing bool) (err error) {
	if table := st.hub.runtime.hubChoices(); !reflect.ValueOf(st.choices).IsZero() {
		err = table.Put(st.session.ID(), st.choices)
	} else if replacing {
		_, err = table.Delete(st.session.ID())
	}
	return err
}

func (st *seat) keepBounds(b chat.Bounds) error {
	st.mu.Lock()
	defer st.mu.Unlock()
	before := st.choices
	if st.choices = before.bounded(b, st.base); reflect.DeepEqual(before, st.choices) {
		return nil
	}
	return st.saveChoices(true)
}

// CheckChoices says now what would keep a later session here from starting with them.
func (r *Runtime) CheckChoices(c Choices) error {
	_, err := r.CheckOptions(c.Over(SessionOptions{}))
	return err
}
