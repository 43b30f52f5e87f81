package api

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"
)

const (
	// probeEvery is how often a call that is not slow makes sure that anybody hears it.
	probeEvery = time.Second
	// The pause between two attempts doubles from the first to the second.
	firstPause, longestPause = 100 * time.Millisecond, 2 * time.Second
)

// A call that fails with errSilent was not sent, and one with errUnanswered was.
var errSilent, errUnanswered = errors.New("the network is silent"), errors.New("the network has gone silent")

// lostError says that the hub gave no answer. The request may have reached it.
type lostError struct {
	url string
	err error
}

func (e *lostError) Error() string {
	if fromWorker(e.err) {
		return e.err.Error()
	}
	return fmt.Sprintf("no answer from the hub at %s: %v; see that 'tutti serve' runs there", e.url, e.err)
}

func (e *lostError) Unwrap() error { return e.err }

func isLost(err error) bool {
	_, lost := errors.AsType[*lostError](err)
	return lost
}

// unsent reports whether a request surely did not reach the hub, or its worker.
func unsent(err error) bool {
	failed, ok := errors.AsType[*net.OpError](err)
	return ok && failed.Op == "dial" || errors.Is(err, errSilent) || hasCode(err, WorkerAway)
}

// fromWorker reports whether the hub has answered that it lacks the worker.
func fromWorker(err error) bool { return hasCode(err, WorkerAway) || hasCode(err, WorkerLost) }

func hasCode(err error, code string) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e != nil && e.Code == code
}

func timedOut(err error) bool {
	failed, ok := errors.AsType[net.Error](err)
	return ok && failed.Timeout()
}

// lostInSilence cannot tell whether it is the way to the hub that is silent, or the way on to the worker.
func (c *Client) lostInSilence(sent bool) error {
	code, cause := WorkerAway, errSilent
	if sent {
		code, cause = WorkerLost, errUnanswered
	}
	if c.Worker != "" {
		return &lostError{c.URL, &Error{Code: code, Message: "no answer from " + c.Place() + ": the network is silent"}}
	}
	return &lostError{c.URL, cause}
}

// watch tells a call that takes long from a silent network, on which it gives the
// call up. It then goes on until something is heard again.
func (c *Client) watch(call context.Context, giveUp func()) {
	for call.Err() == nil {
		if c.hearsNothing() {
			c.silent.Store(true)
			defer c.silent.Store(false)
			for giveUp(); c.hearsNothing(); {
			}
			return
		}
		time.Sleep(probeEvery)
	}
}

func (c *Client) hearsNothing() bool {
	ctx, cancel := context.WithTimeout(context.Background(), silenceWithin-probeEvery)
	defer cancel()
	body, err := c.open(ctx, operationNamed("project.locate"), where{})
	if err == nil {
		_ = body.Close() // only read
	}
	return timedOut(err)
}

// persist repeats attempt while again accepts its error, and gives up once
// attempts have failed at once for as long as patience.
func persist(ctx context.Context, patience time.Duration, again func(error) bool, attempt func() error) error {
	for pause, waited := firstPause, time.Duration(0); ; pause = min(2*pause, longestPause) {
		began := time.Now()
		err := attempt()
		if time.Since(began) > answerWithin && !timedOut(err) {
			pause, waited = firstPause, 0 // the hub was there for all that time
		} else {
			waited += time.Since(began)
		}
		if waited += pause; err == nil || !again(err) || waited > patience {
			return err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
