package api

import (
	"context"
	"fmt"
	"iter"
	"net/http"
	"time"

	"github.com/tutti/tutti"
)

const (
	// flushEvery bounds the writes to one viewer, however fast events come.
	flushEvery = 15 * time.Millisecond
	// streamBuffer is how many frames gather between two flushes.
	streamBuffer = 512
)

// stream serves a session's events as server-sent events. It returns an error only before the first byte.
func (s *service) stream(w http.ResponseWriter, r *http.Request, in eventsIn) error {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	events, err := s.events(ctx, in, nil)
	if err != nil {
		return err
	}
	frames := make(chan frame, streamBuffer)
	go s.frame(ctx, events, frames)

	BeginStream(w)
	control, silence := http.NewResponseController(w), time.NewTicker(KeepAlive)
	defer silence.Stop()
	for next, open := (frame{head: "retry: 1000"}), true; open; {
		next.write(w)
		for range len(frames) {
			(<-frames).write(w)
		}
		if control.Flush() != nil {
			break
		}
		time.Sleep(flushEvery)
		select {
		case next, open = <-frames:
		case <-silence.C:
			next = frame{head: ":"}
		}
	}
	return nil
}

// frame is one server-sent event. Its data is shared with other viewers.
type frame struct {
	head string
	data []byte
}

// write leaves an error for the next flush to report.
func (f frame) write(w http.ResponseWriter) { _, _ = fmt.Fprintf(w, "%s%s\n\n", f.head, f.data) }

func (s *service) frame(ctx context.Context, events iter.Seq2[*tutti.Event, error], frames chan<- frame) {
	defer close(frames)
	for e, err := range events {
		f := frame{head: "data: "}
		if err == nil {
			f.data, err = s.encodings.of(e)
		}
		switch {
		case err != nil:
			f.head = "event: failure\ndata: "
			f.data, _ = encode(failure{errorOf(err)}) // it holds only strings
		case e.Seq != 0:
			f.head = fmt.Sprintf("id: %d\ndata: ", e.Seq)
		}
		select {
		case frames <- f:
		case <-ctx.Done():
			return
		}
		if err != nil {
			return
		}
	}
}
