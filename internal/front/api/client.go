package api

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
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

// call makes one attempt. A deadline of ctx stands in for answerWithin.
func (c *Client) call(ctx context.Context, o *operation, in, out any) error {
	if c.Worker != "" && !o.onWorker() {
		return tutti.Usagef("%s shares only its sessions, and no notes, skills, recall or settings; for those, run tutti on its machine", c.Peer())
	}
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
