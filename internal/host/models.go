package host

import (
	"cmp"
	"fmt"

	"github.com/tutti/tutti/internal/model"
	"github.com/tutti/tutti/internal/model/mock"
	"github.com/tutti/tutti/internal/outside"
	"github.com/tutti/tutti/internal/turn"
)

// Model implements engine.Host.
func (h *Host) Model(ref, effort string) (model.Model, error) {
	m, err := h.model(ref, effort)
	return h.Guest.meter(ref, m), err
}

func (h *Host) model(ref, effort string) (model.Model, error) {
	if h.Only != nil {
		return h.Only, nil
	}
	if h.isMock(ref) {
		return mock.Echo{}, nil
	}
	if outside.Names(ref) {
		found, err := outside.Find(ref, h.Settings.Programs, h.Getenv)
		return program{found, h, cmp.Or(effort, h.Settings.Effort)}, err
	}
	return h.models.ModelAt(ref, effort)
}

// isMock gives way to a provider of the user's with that name.
func (h *Host) isMock(ref string) bool {
	return ref == mock.Ref && h.Settings.Providers[mock.Provider].Protocol == ""
}

// Target returns a model that an agent of this session may run on.
func (h *Host) Target(ref string) (turn.Target, error) {
	m, err := h.Model(ref, "")
	if err != nil {
		return turn.Target{}, err
	}
	if outside.Names(ref) && h.Only == nil {
		if err := h.checkProgram(ref); err != nil {
			return turn.Target{}, err
		}
	}
	if _, priced := m.Rates(0); !priced && h.bounds.MaxCostUSD > 0 {
		return turn.Target{}, fmt.Errorf("%s has no known price, so max_cost cannot cover it; "+
			"run 'tutti models refresh', give its input and output prices under models.%[1]q in config.yaml, or use another model", ref)
	}
	return turn.Target{Model: ref, Window: m.Window()}, nil
}

// checkPick keeps an agent or a profile from taking the repository to a provider that the person never set up.
func (h *Host) checkPick(ref, owners string) error {
	return h.models.CheckPick(ref, owners, h.Settings.Model, h.Settings.FallbackModel)
}

func (h *Host) checkProgram(ref string) error {
	p, err := outside.Find(ref, h.Settings.Programs, h.Getenv)
	if err == nil {
		_, err = p.Path(h.Getenv("PATH"))
	}
	if err == nil && !p.Metered && h.bounds.MaxCostUSD > 0 {
		err = fmt.Errorf("%s cannot be made to stop at a cost, so max_cost cannot cover it; use claude/MODEL or a provider's model, or no max_cost", ref)
	}
	return err
}

func (h *Host) rates(ref string, promptTokens int) (turn.Rates, bool) {
	m, err := h.Model(ref, "")
	if err != nil {
		return turn.Rates{}, false
	}
	rates, priced := m.Rates(promptTokens)
	return turn.Rates(rates), priced
}
