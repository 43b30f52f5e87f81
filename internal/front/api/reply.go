package api

import (
	"net/http"
	"time"
)

// failure is the body of every answer but 200.
type failure struct {
	Error *Error `json:"error"`
}

// WriteError answers a request with an error, in the form that clients read.
func WriteError(w http.ResponseWriter, status int, e *Error) { Reply(w, status, failure{e}) }

// Reply answers a request with JSON.
func Reply(w http.ResponseWriter, status int, value any) {
	data, err := encode(value)
	if err != nil {
		WriteError(w, http.StatusInternalServerError, errorOf(err))
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_, _ = w.Write(append(data, '\n')) // the caller has gone
}

// KeepAlive is the longest that a stream is silent, so that proxies keep it and both ends notice a dead link.
const KeepAlive = 15 * time.Second

// BeginStream sets the headers of server-sent events. The hub's guard drops a reader that takes nothing.
func BeginStream(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Accel-Buffering", "no")
}
