package hub

import (
	"errors"
	"net/http"

	"github.com/tutti/tutti"
)

// join is the door of workers, and of this home's processes that have jobs for them.
func (s *Server) join(w http.ResponseWriter, r *http.Request) {
	token, _ := s.credential(r)
	who, err := s.identify(token)
	if err == nil {
		err = s.hub.AcceptWorker(w, r, who == s.owner, token)
	}
	switch _, refused := errors.AsType[tutti.UsageError](err); {
	case errors.Is(err, tutti.ErrToken):
		s.unauthorized(w, r, "the token is missing, wrong or revoked; a worker needs one from 'tutti workers token', or the hub's own")
	case refused:
		refuse(w, http.StatusConflict, "%v", err)
	case err != nil:
		s.complain("taking a worker in", err)
		refuse(w, http.StatusServiceUnavailable, "%v", err)
	}
}
