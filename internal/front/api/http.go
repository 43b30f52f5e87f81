package api

import (
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/tutti/tutti"
)

// Routes is the table as HTTP, and its description. A worker's hub has only a part.
func Routes(hub *tutti.Hub) []Route {
	s := newService(hub)
	var routes []Route
	for _, o := range table() {
		if o.pattern != stdioOnly && (hub.Offer() == nil || o.onWorker()) {
			routes = append(routes, Route{o.pattern, o.readOnly(), s.handler(o)})
		}
	}
	if hub.Offer() != nil {
		return routes
	}
	return append(routes, Route{"GET /api/openapi.json", true, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		Reply(w, http.StatusOK, describe())
	})})
}

func (s *service) handler(o *operation) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var out any
		in, err := o.request(w, r)
		switch {
		case err != nil:
		case o.run == nil:
			if err = s.stream(w, r, *in.(*eventsIn)); err == nil {
				return
			}
		default:
			out, err = o.run(r.Context(), s, in)
		}
		if err != nil {
			e := errorOf(err)
			WriteError(w, e.kind().status, e)
			return
		}
		Reply(w, http.StatusOK, out)
	}
}

// request reads an operation's input from the path, the query and the body.
func (o *operation) request(w http.ResponseWriter, r *http.Request) (any, error) {
	if CallerOf(r.Context()).ReadOnly && !o.readOnly() {
		return nil, &Error{Code: Forbidden, Message: o.name + " needs more than a read-only token"}
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, MaxBody))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, errTooLarge
	} else if err != nil {
		return nil, err
	}
	parameters := map[string]string{}
	for name, values := range r.URL.Query() {
		if parameters[name] = values[0]; len(values) > 1 {
			return nil, tutti.Usagef("%.40q is given more than once", name)
		}
	}
	for _, f := range fieldsOf(o.in) {
		if o.inPath(f.name) {
			parameters[f.name] = r.PathValue(f.name)
		}
	}
	// A browser that reconnects sends the first URL again, so the header is the later word.
	if last := r.Header.Get("Last-Event-ID"); o.run == nil && last != "" {
		parameters["after"] = last
	}
	return o.parse(body, parameters)
}

func (o *operation) inPath(name string) bool { return strings.Contains(o.pattern, "{"+name+"}") }
