//go:build linux

package bench

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"time"
)

// tries is how often a run repeats a command or a request, for a median.
const tries = 5

// timed returns the median of what try reports.
func timed(name string, try func(round int) (time.Duration, error)) (Metric, error) {
	times := make([]float64, tries)
	for i := range times {
		took, err := try(i)
		if err != nil {
			return Metric{}, fmt.Errorf("%s: %w", name, err)
		}
		times[i] = ms(int64(took))
	}
	return lower(name, median(times)), nil
}

// command prepares one of tutti's, on the trial's home.
func (t *trial) command(args ...string) *exec.Cmd {
	cmd := t.place.command(t.peer.searchPath, t.peer.path, args...)
	cmd.Env = append(cmd.Env, "TUTTI_HOME="+t.place.state())
	return cmd
}

// output notes when its first bytes come.
type output struct {
	text  []byte
	first time.Time
}

func (o *output) Write(p []byte) (int, error) {
	if o.text = append(o.text, p...); o.first.IsZero() {
		o.first = time.Now()
	}
	return len(p), nil
}

// timeCommand returns how long cmd took to print something, and to end. It must print want.
func timeCommand(cmd *exec.Cmd, want string) (first, whole time.Duration, err error) {
	var printed output
	cmd.Stdout, cmd.Stderr = &printed, &printed
	began := time.Now()
	err = cmd.Run()
	whole = time.Since(began)
	if err != nil || !bytes.Contains(printed.text, []byte(want)) {
		return 0, 0, errors.Join(err, fmt.Errorf("want %q, got %.200q", want, printed.text))
	}
	return printed.first.Sub(began), whole, nil
}

// timePage returns how long a hub took to serve a page, which must hold want.
func timePage(ctx context.Context, url, want string) (time.Duration, error) {
	began := time.Now()
	body, err := hubRequest(ctx, http.MethodGet, url, "")
	if err != nil {
		return 0, err
	}
	page, err := io.ReadAll(body)
	took := time.Since(began)
	if err = errors.Join(err, body.Close()); err == nil && !bytes.Contains(page, []byte(want)) {
		err = fmt.Errorf("%s lacks %q", url, want)
	}
	return took, err
}
