package web

import (
	"encoding/json"
	"fmt"
	"html/template"
	"net/http"
	"time"

	"github.com/tutti/tutti/internal/front/api"
)

const (
	// The least time between two frames, and between two renderings of the sidebar.
	frameGap, listGap = 40 * time.Millisecond, 250 * time.Millisecond
	// Clocks move, and other processes' sessions are looked at, this often.
	tickEvery, listEvery = time.Second, 5 * time.Second
)

// stream sends a page the elements that have changed. However many panes it has,
// that takes one connection, of the six that a browser allows itself.
type stream struct {
	*page
	wake, relist chan struct{}
	heard        map[*signal]bool
	sent         map[string]template.HTML // by template and pane
	frame        []template.HTML
}

func (s *UI) serveLive(w http.ResponseWriter, r *http.Request) error {
	st := stream{page: s.pageOf(r), wake: make(chan struct{}, 1), relist: make(chan struct{}, 1), heard: map[*signal]bool{}, sent: map[string]template.HTML{}}
	if err := st.open(r.PathValue("page")); err != nil {
		st.section, st.Panes = section{}, nil // the page says why, and still has its sidebar
	}
	for _, pane := range st.Panes {
		pane.cursor = st.number(fmt.Sprint("log-", pane.Index))
	}
	s.listed.listen(st.relist)
	defer s.listed.leave(st.relist)
	defer st.hear(nil)
	api.BeginStream(w)
	st.run(w)
	return nil
}

func (st *stream) run(w http.ResponseWriter) {
	tick := time.NewTicker(tickEvery)
	defer tick.Stop()
	var listed time.Time
	for stale := false; st.ctx.Err() == nil; {
		since := time.Since(listed)
		lists := since >= listEvery || stale && since >= listGap
		if lists {
			listed, stale = time.Now(), false
		}
		if err := st.compose(lists); err != nil {
			_ = send(w, "failure", causeOf(err).Error()) // it is the last
			return
		}
		// Even an empty frame tells the page that its connection is alive.
		if (len(st.frame) > 0 || lists) && send(w, "frame", st.frame) != nil {
			return
		}
		if time.Sleep(frameGap); stale {
			continue
		}
		select {
		case <-st.ctx.Done():
		case <-st.wake:
		case <-tick.C:
		case <-st.relist:
			stale = true
		}
	}
}

func send(w http.ResponseWriter, event string, data any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	_, _ = fmt.Fprintf(w, "event: %s\ndata: ", event) // Flush reports a failure
	_ = encoder.Encode(data)
	_, _ = fmt.Fprintln(w)
	return http.NewResponseController(w).Flush()
}

func (st *stream) compose(lists bool) error {
	st.frame = []template.HTML{}
	signals := map[*signal]bool{}
	for _, pane := range st.Panes {
		if err := pane.update(); err != nil {
			return err
		}
		signals[&pane.mirror.changed] = true
		if terminal := pane.Terminal(); terminal != nil {
			signals[&terminal.changed] = true
		}
	}
	st.hear(signals)
	for _, pane := range st.Panes {
		if err := pane.changes(st); err != nil {
			return err
		}
	}
	if !lists {
		return nil
	}
	if st.live {
		if err := st.offer(st.Name, 0, st.page); err != nil {
			return err
		}
	}
	return st.offer("lists", 0, st.page)
}

// hear listens to these signals and no others.
func (st *stream) hear(signals map[*signal]bool) {
	for s := range st.heard {
		if !signals[s] {
			s.leave(st.wake)
		}
	}
	for s := range signals {
		s.listen(st.wake)
	}
	st.heard = signals
}

// offer adds an element to the frame, unless the page has it as it is.
func (st *stream) offer(name string, pane int, data any) error {
	html, err := render(name, data)
	if key := fmt.Sprint(name, pane); err == nil && st.sent[key] != html {
		st.sent[key], st.frame = html, append(st.frame, html)
	}
	return err
}
