package hub

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/front/api"
)

// model is an agent, a team or a flow, as an OpenAI client chooses one.
type model struct {
	ID      string `json:"id"`
	Object  string `json:"object"`
	Created int64  `json:"created"`
	OwnedBy string `json:"owned_by"`
	// deaf marks a flow that has no input named task.
	deaf bool
}

func (s *Server) models(r *http.Request) (models []model, err error) {
	dir := r.Header.Get(dirHeader)
	if dir != "" && api.CallerOf(r.Context()).ReadOnly {
		return nil, tutti.Usagef("a read-only token may not name a directory; leave out %s", dirHeader)
	}
	there, err := s.hub.Runtime().In(dir)
	if err != nil {
		return nil, err
	}
	add := func(id string, deaf bool) {
		models = append(models, model{id, "model", s.started.Unix(), "tutti", deaf})
	}
	add(defaultModel, false)
	profiles, err := there.Profiles()
	for _, p := range profiles {
		add("profile/"+p.Name, false)
	}
	teams, _ := there.Teams() // 'tutti doctor' tells of broken files
	for _, t := range teams {
		add("team/"+t.Name, false)
	}
	flows, _ := there.Flows()
	for _, f := range flows {
		deaf := true
		for _, in := range f.Inputs {
			deaf = deaf && !strings.EqualFold(in.Name, "task")
		}
		if f.Name != "team" {
			add("flow/"+f.Name, deaf)
		}
	}
	return models, err
}

func (s *Server) modelCalled(r *http.Request, id string) (model, error) {
	models, err := s.models(r)
	if i := slices.IndexFunc(models, func(m model) bool { return strings.EqualFold(m.ID, id) }); i >= 0 {
		return models[i], nil
	}
	return model{}, cmp.Or(err, fmt.Errorf("%w model %q; use %s, or one that /v1/models lists", errUnknown, id, defaultModel))
}
