package hub

import (
	"net/http"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/front/api"
)

// invitation is a new join token, with the secret that is shown only now.
type invitation struct {
	tutti.JoinToken
	Secret string `json:"secret"`
}

func (s *Server) joinTokenRoutes() []api.Route {
	home := s.hub.Runtime()
	return []api.Route{
		{Pattern: "POST /hub/join-tokens", Handler: withJSON(func(_ *http.Request, wanted struct{ Name string }) (made invitation, err error) {
			made.JoinToken, made.Secret, err = home.NewJoinToken(wanted.Name)
			return made, err
		})},
		{Pattern: "POST /hub/join-tokens/{id}/revoke", Handler: withJSON(func(r *http.Request, _ none) (none, error) {
			return none{}, home.RevokeJoinToken(r.PathValue("id"))
		})},
	}
}
