package api

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tutti/tutti"
)

const (
	// answerWithin bounds a call that is not slow.
	answerWithin = 20 * time.Second
	// silenceWithin is how long it takes to notice that the network has gone silent.
	silenceWithin = 5 * time.Second
	// probeEvery is how often a call that is not slow makes sure that anybody hears it.
	probeEvery = time.Second
	// The pause between two attempts doubles from the first to the second.
	firstPause, longestPause = 100 * time.Millisecond, 2 * time.Second
)

// Client calls a hub.
type Client struct {
	// URL has no path.
	URL, Token string
	HTTP       *http.Client
	// Worker, if set, is the one that the hub passes the calls on to.
	Worker string

	// silent says that a probe, or a stream's last attempt to connect, has timed
	// out. A call would only wait as long, in front of a person.
	silent atomic.Bool
}

// Peer names who has the sessions.
func (c *Client) Peer() string {
	if c.Worker == "" {
		return "the hub"
	}
	return "worker " + c.Worker
}

// Place says where the sessions are.
func (c *Client) Place() string {
	if c.Worker == "" {
		return "the hub at " + c.URL
	}
	return c.Peer() + " of the hub at " + c.URL
}

// Transport is for a hub on another machine. It pings a connection that is
// quiet, and so fails even a call that may take hours soon after the network does.
func Transport() *http.Transport {
	t := http.DefaultTransport.(*http.Transport).Clone()
	t.DialContext, t.TLSHandshakeTimeout = (&net.Dialer{Timeout: silenceWithin}).DialContext, silenceWithin
	t.HTTP2 = &http.HTTP2Config{SendPingTimeout: silenceWithin / 2, PingTimeout: silenceWithin / 2}
	return t
}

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

// call makes one attempt. A deadline of ctx stands in for answerWithin.
func (c *Client) call(ctx context.Context, o *operation, in, out any) error {
	if c.silent.Load() {
		return c.lostInSilence(false)
	}
	limited := ctx
	if _, given := ctx.Deadline(); !o.slow && !given {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, answerWithin)
		defer cancel()
		defer time.AfterFunc(probeEvery, func() { c.watch(limited, cancel) }).Stop()
	}
	body, err := c.open(limited, o, in)
	if err == nil {
		defer func() { _ = body.Close() }() // only read
		if err = json.NewDecoder(body).Decode(out); err != nil {
			err = &lostError{c.URL, err}
		}
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return ctx.Err()
	case isLost(err) && c.silent.Load():
		return c.lostInSilence(true)
	}
	return err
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

// open returns the body of an answer that is 200.
func (c *Client) open(ctx context.Context, o *operation, in any) (io.ReadCloser, error) {
	request, err := c.request(ctx, o, in)
	if err != nil {
		return nil, err
	}
	client := *c.HTTP
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse } // the token goes nowhere else
	response, err := client.Do(request)
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return nil, tutti.Usagef("%s: %w; save what 'tutti serve certificate' prints there, and add it to this system's certificates", c.URL, untrusted.Err)
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return nil, &lostError{c.URL, failed.Err}
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer func() { _ = response.Body.Close() }() // only read
	var f failure
	_ = json.NewDecoder(io.LimitReader(response.Body, MaxBody)).Decode(&f) // a proxy's page has no error in it
	switch status := response.StatusCode; {
	case f.Error != nil && (errors.Is(f.Error, tutti.ErrClosed) || fromWorker(f.Error)): // it is stopping or away, or the session's one turn has just ended
		return nil, &lostError{c.URL, f.Error}
	case status == http.StatusTooManyRequests, status >= http.StatusBadGateway && status <= http.StatusGatewayTimeout:
		return nil, &lostError{c.URL, errors.New(response.Status)}
	case status == http.StatusUnauthorized:
		return nil, tutti.Usagef("the hub at %s does not take this token; set TUTTI_TOKEN to one of its own", c.URL)
	case f.Error == nil:
		return nil, tutti.Usagef("%s answered %s, as no hub of this version would; check the URL", c.URL, response.Status)
	default:
		f.Error.Usage = f.Error.Usage || status == http.StatusForbidden
		return nil, f.Error
	}
}

// request is the reverse of operation.request.
func (c *Client) request(ctx context.Context, o *operation, in any) (*http.Request, error) {
	var fields map[string]json.RawMessage
	body, err := encode(in)
	if err == nil {
		err = json.Unmarshal(body, &fields)
	}
	if err != nil {
		return nil, err
	}
	method, path := o.route()
	query := url.Values{}
	for name, data := range fields {
		value := string(data)
		_ = json.Unmarshal(data, &value) // which takes the quotes off a string, and leaves the rest
		if o.inPath(name) {
			path = strings.Replace(path, "{"+name+"}", url.PathEscape(value), 1)
		} else if method != http.MethodPost {
			query.Set(name, value)
		}
	}
	if method != http.MethodPost {
		body, path = nil, strings.TrimSuffix(path+"?"+query.Encode(), "?")
	}
	if c.Worker != "" {
		path = WorkerPath(c.Worker) + path
	}
	request, err := http.NewRequestWithContext(ctx, method, c.URL+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.Token)
	request.Header.Set("Content-Type", "application/json")
	return request, nil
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
