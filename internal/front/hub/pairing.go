package hub

import (
	"encoding/base64"
	"net/http"
	"time"

	"rsc.io/qr"

	"github.com/tutti/tutti/internal/front/api"
)

type pairing struct {
	Link    string    `json:"link"`
	QR      string    `json:"qr"` // a data: URI
	Expires time.Time `json:"expires"`
}

func (s *Server) pair(_ *http.Request, wanted Device) (pairing, error) {
	link, err := s.devices.Link(s.site.HubAddress, wanted.Name, wanted.ReadOnly)
	if err != nil {
		return pairing{}, err
	}
	code, err := qr.Encode(link, qr.L)
	if err != nil {
		return pairing{}, err
	}
	return pairing{link, "data:image/png;base64," + base64.StdEncoding.EncodeToString(code.PNG()), time.Now().Add(LinkLife)}, nil
}

func (s *Server) deviceRoutes() []api.Route {
	return []api.Route{
		{Pattern: "GET /hub/devices", Handler: withJSON(func(*http.Request, none) ([]Device, error) { return s.devices.List() })},
		{Pattern: "POST /hub/pair", Handler: withJSON(s.pair)},
		{Pattern: "POST /hub/devices/{id}/revoke", Handler: withJSON(func(r *http.Request, _ none) (none, error) {
			return none{}, s.devices.Revoke(r.PathValue("id"))
		})},
		{Pattern: "POST /hub/logout", ReadOnly: true, Handler: http.HandlerFunc(s.logout)},
	}
}
