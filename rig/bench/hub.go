//go:build linux

package bench

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tutti/tutti/rig/standin"
)

const (
	// In a hub's session the model takes a second for each step, and streams it in pieces.
	hubSteps, hubPieces, hubPace = 12, 10, time.Second

	hubToken = "a-dummy-token-for-the-rig"
)

// hub has one session with one viewer work alone, and then n of each at once.
func hub(n int) scenario {
	return scenario{
		name: fmt.Sprint("hub-", n), own: true,
		script: func(d *driver, place scratch) (script standin.Script) {
			steps := make([]standin.Step, hubSteps)
			for i := range steps {
				steps[i] = standin.Step{
					Text: streamedLine, Calls: []standin.Call{d.read(place.file(i))},
					Chunks: hubPieces, GapMS: int(hubPace.Milliseconds()) / (2 * hubPieces), // the text's, and the call's
				}
			}
			for i := range n + 1 {
				script = append(script, standin.Conversation{Marker: childMarker(i), Steps: steps})
			}
			return script
		},
		clients: func(ctx context.Context, url string) ([]Metric, error) {
			if err := viewedSession(ctx, url, childMarker(0)); err != nil {
				return nil, err
			}
			sessions, ctx := errgroup.WithContext(ctx)
			for i := range n {
				sessions.Go(func() error { return viewedSession(ctx, url, childMarker(i+1)) })
				time.Sleep(hubPace / time.Duration(n)) // people do not work in step
			}
			return nil, sessions.Wait()
		},
		judge: func(t *trial) ([]Metric, error) {
			outputs := make([]string, hubSteps)
			for i := range outputs {
				outputs[i] = fileText(i)
			}
			var all []float64
			for i := range n + 1 {
				entries, err := t.verified(childMarker(i), outputs...)
				if err != nil {
					return nil, err
				}
				all = append(all, gaps(entries)...)
			}
			alone, together := all[:hubSteps], all[hubSteps:]
			return append([]Metric{
				lower("gap ms, alone", median(alone)),
				lower("gap ms, together", median(together)),
				lower("gap ms, together, p95", p95(together)),
				lower("together / alone", median(together)/median(alone)),
			}, t.resources()...), nil
		},
	}
}

// serving runs a hub for as long as its clients need it.
func (t *trial) serving(ctx context.Context, cmd *exec.Cmd, now func() int64, clients func(context.Context, string) ([]Metric, error)) error {
	var complaints strings.Builder
	greeting, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	cmd.Stderr = &complaints
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	finished := errors.New("finished")
	go func() {
		line, err := bufio.NewReader(greeting).ReadString('\n')
		if err == nil {
			t.figures, err = clients(ctx, strings.TrimSpace(strings.TrimPrefix(line, "The hub is at")))
		}
		stop(cmp.Or(err, finished))
	}()
	t.cost, err = supervise(ctx, cmd, now)
	if t.printed = []byte(complaints.String()); errors.Is(err, finished) {
		return nil
	}
	return cmp.Or(err, errors.New("the hub exited"))
}

// viewedSession starts a session, and reads every event of its turn.
func viewedSession(ctx context.Context, url, marker string) error {
	body, err := hubRequest(ctx, http.MethodPost, url+"/api/sessions", toJSON(object{"input": object{"text": "Do job " + marker}}))
	if err != nil {
		return err
	}
	var started struct{ Session string }
	if err := errors.Join(json.NewDecoder(body).Decode(&started), body.Close()); err != nil {
		return err
	}
	if body, err = hubRequest(ctx, http.MethodGet, url+"/api/sessions/"+started.Session+"/events?after=0", ""); err != nil {
		return err
	}
	defer func() { _ = body.Close() }()
	lines, seen := bufio.NewScanner(body), 0
	for lines.Buffer(nil, 1<<20); lines.Scan(); {
		if id, numbered := strings.CutPrefix(lines.Text(), "id: "); numbered {
			if seen++; id != strconv.Itoa(seen) {
				return fmt.Errorf("the viewer of %s got event %s in place of %d", marker, id, seen)
			}
		} else if strings.HasPrefix(lines.Text(), `data: {"type":"turn_ended"`) && strings.Contains(lines.Text(), `"agent":"lead"`) {
			return nil
		}
	}
	return cmp.Or(lines.Err(), fmt.Errorf("the events of %s ended early", marker))
}

func hubRequest(ctx context.Context, method, url, body string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+hubToken)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		why, _ := io.ReadAll(response.Body)
		return nil, errors.Join(fmt.Errorf("%s %s: %s", method, url, why), response.Body.Close())
	}
	return response.Body, nil
}
