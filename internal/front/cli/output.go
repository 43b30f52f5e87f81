package cli

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/front/api"
)

// output shows a run.
type output interface {
	// attend reports whether it can put requests for approval to a person.
	attend() bool
	// begin is given the flag, if any, that a command needs to go on with the session.
	begin(session api.Opened, hubFlag string)
	warn(string)
	event(*tutti.Event)
	// finish shows the end, and returns the command's error.
	finish(tutti.Result, error) error
}

func newOutput(asJSON bool) output {
	if asJSON {
		out := newPaced(os.Stdout)
		return jsonOutput{out, newEncoder(out)}
	}
	return newProgress()
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

func exitStatus(result tutti.Result, err error) exit {
	switch {
	case err != nil:
		return exit(errorStatus(err))
	case result.Status == tutti.Done:
		return exitDone
	case result.Status == tutti.Limited:
		return exitLimit
	case result.Status == tutti.Interrupted:
		return exitInterrupted
	case result.Failure != nil && (result.Failure.Kind == chat.Unauthorized || result.Failure.Kind == chat.UnknownModel):
		return exitUsage
	}
	return exitFailed
}

// jsonOutput prints one event a line.
type jsonOutput struct {
	out     *paced
	encoder *json.Encoder
}

func (jsonOutput) attend() bool             { return false }
func (jsonOutput) begin(api.Opened, string) {}
func (j jsonOutput) warn(message string)    { complain(message) }
func (j jsonOutput) event(e *tutti.Event)   { _ = j.encoder.Encode(e) } // the error stays until finish

func (j jsonOutput) finish(result tutti.Result, err error) error {
	if err != nil {
		result.Status, result.Cause = tutti.Failed, err.Error()
	}
	if result.Cause != "" {
		complain(result.Cause)
	}
	_ = j.encoder.Encode(struct {
		Type string `json:"type"`
		tutti.Result
	}{"result", result})
	if err := j.out.flush(); err != nil {
		return fmt.Errorf("cannot print the events: %w", err)
	}
	return exitStatus(result, err)
}

// pace is how long output may wait, so that a burst of lines is one write.
const pace = 20 * time.Millisecond

// paced is a buffer that flushes itself shortly after it is written to.
type paced struct {
	mu      sync.Mutex
	buffer  *bufio.Writer
	pending bool
}

func newPaced(w io.Writer) *paced { return &paced{buffer: bufio.NewWriterSize(w, 32<<10)} }

func (p *paced) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.pending {
		p.pending = true
		time.AfterFunc(pace, func() { _ = p.flush() }) // the error stays until the last flush
	}
	if len(data) > p.buffer.Available() { // so that a kill leaves whole lines
		_ = p.buffer.Flush()
	}
	return p.buffer.Write(data)
}

func (p *paced) flush() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pending = false
	return p.buffer.Flush()
}
