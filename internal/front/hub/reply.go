package hub

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/tutti/tutti/internal/front/api"
)

// refusal has a code that is made of the status. OpenAI's clients read it too.
func refusal(status int, message string) *api.Error {
	return &api.Error{Code: strings.ReplaceAll(strings.ToLower(http.StatusText(status)), " ", "_"), Message: message}
}

func refuse(w http.ResponseWriter, status int, format string, args ...any) {
	api.WriteError(w, status, refusal(status, fmt.Sprintf(format, args...)))
}

// wantsPage reports whether a browser is going to show the answer.
func wantsPage(r *http.Request) bool {
	return r.Method == http.MethodGet && strings.Contains(r.Header.Get("Accept"), "text/html")
}

func fail(w http.ResponseWriter, err error) { refuse(w, statusOf(err), "%v", err) }

func statusOf(err error) int {
	switch _, large := errors.AsType[*http.MaxBytesError](err); {
	case large:
		return http.StatusRequestEntityTooLarge
	case errors.Is(err, errUnknown):
		return http.StatusNotFound
	case errors.Is(err, errUnfinished):
		return http.StatusBadGateway
	}
	return api.Status(err)
}

var errUnknown = errors.New("there is no")

// none is the body of a request or a reply that has nothing to say.
type none struct{}

// withJSON makes a handler of a function from a request's body to its reply's.
func withJSON[In, Out any](do func(*http.Request, In) (Out, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var in In
		if err := api.ReadJSON(r.Body, &in); err != nil {
			fail(w, err)
		} else if out, err := do(r, in); err != nil {
			fail(w, err)
		} else {
			api.Reply(w, http.StatusOK, out)
		}
	}
}
