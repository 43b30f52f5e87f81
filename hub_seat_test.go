package tutti

import (
	"errors"
	"os"
	"slices"
	"testing"
)

func TestASessionThatClosesWhileTheHubIsBehindOpensInItsLastMode(t *testing.T) {
	check := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	r, err := Open(Options{Dir: t.TempDir(), Environ: []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "TUTTI_LEARNING=off"}})
	check(err)
	h := r.Hub(HubOptions{Session: SessionOptions{Model: "mock/echo"}})
	defer func() { check(errors.Join(h.Close(), r.Close())) }()
	s, err := h.Start(t.Context(), "", h.Defaults())
	check(err)
	check(s.Send(Input{Text: "hello"}))
	_, err = s.Await(t.Context())
	check(err)

	st := s.runtime.seat
	st.mu.Lock() // so the hub notes none of these until the session has closed
	for _, mode := range append(slices.Repeat([]string{"read", "ask"}, 250), "full") {
		err = errors.Join(err, s.SetMode(mode))
	}
	err = errors.Join(err, s.Close())
	h.retireIf(st, func() bool { return true })
	st.mu.Unlock()
	check(err)

	s, err = h.Session(t.Context(), s.ID())
	if check(err); s.host.Settings.Mode != "full" {
		t.Errorf("it opened in mode %s, want full", s.host.Settings.Mode)
	}
}
