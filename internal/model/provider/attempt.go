package provider

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/model/wire"
)

const (
	maxErrorBody = 64 << 10
	// A server has this long after the terminal event to end its response, if
	// the connection is to be used again.
	drainTime = time.Second
)

var errStalled = errors.New("stalled")

// maxContinuations bounds the requests for one reply that a server gives in pieces.
const maxContinuations = 16

// bodyFunc returns the body of a request that goes on with a draft, which is empty at first.
type bodyFunc func(*wire.Draft) net.Buffers

// attempt reads one reply into draft. What it returns after ctx has ended means nothing.
func (m *remote) attempt(ctx context.Context, body bodyFunc, draft *wire.Draft) *setback {
	for range maxContinuations {
		next := body(draft)
		if next == nil { // the reply has reached its limit, and stays cut
			break
		}
		draft.Stop, draft.Continuation = "", ""
		failed := m.send(ctx, next, draft)
		// Credentials that were fetched may have run out.
		if failed != nil && failed.Kind == chat.Unauthorized && !failed.sent.IsZero() && m.server.login != nil {
			m.server.login.refused(ctx, failed.sent)
			failed = m.send(ctx, next, draft)
		}
		if failed != nil || draft.Continuation == "" {
			return failed
		}
	}
	return nil
}

// send makes one request.
func (m *remote) send(ctx context.Context, body net.Buffers, draft *wire.Draft) *setback {
	// The request outlives ctx by its drain, so ctx cannot be its parent.
	request, abort := context.WithCancelCause(m.registry.open)
	defer context.AfterFunc(ctx, func() { abort(nil) })()
	req, failed := m.server.request(request, http.MethodPost, m.endpoint, body)
	if failed != nil {
		abort(nil)
		return failed
	}
	sent := time.Now()
	watchdog := time.AfterFunc(m.server.stall(), func() { abort(errStalled) })
	end := func() {
		watchdog.Stop()
		abort(nil)
	}

	// Unlike a Client, a transport follows no redirect: the key stays here.
	resp, err := m.registry.opts.Transport.RoundTrip(req) //nolint:bodyclose // closed after the drain
	if err != nil {
		defer end()
		return m.broken(request, chat.Unreachable, err)
	}
	if failed = m.read(request, resp, draft, watchdog); failed != nil {
		failed.sent = sent
	}
	watchdog.Reset(drainTime)
	go func() {
		defer end()
		if failed == nil {
			_, _ = io.Copy(io.Discard, resp.Body) // an error costs only the connection
		}
		_ = resp.Body.Close()
	}()
	return failed
}

func setBody(req *http.Request, body net.Buffers) {
	for _, piece := range body {
		req.ContentLength += int64(len(piece))
	}
	req.GetBody = func() (io.ReadCloser, error) {
		pieces := slices.Clone(body) // reading uses up the list, not the bytes
		return io.NopCloser(&pieces), nil
	}
	req.Body, _ = req.GetBody()
}

func (m *remote) read(request context.Context, resp *http.Response, draft *wire.Draft, watchdog *time.Timer) *setback {
	var events iter.Seq2[string, error]
	if resp.StatusCode == http.StatusOK {
		resp.Body = http.MaxBytesReader(nil, resp.Body, maxStream)
		events = m.api.events(resp)
	}
	if events == nil {
		text, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorBody)) // the status speaks even without it
		return m.refusal(resp.StatusCode, resp.Header, string(text))
	}
	m.server.limiter.accepted()
	draft.Begun = true
	decoder, cause := m.protocol.Decoder(draft), errors.New("the stream ended before the reply did")
	for data, err := range events {
		if err != nil {
			cause = err
			break
		}
		before, done := draft.Progress, false
		if trimmed := strings.TrimSpace(data); strings.HasPrefix(trimmed, "{") && !gjson.Valid(trimmed) {
			err = errors.New("an event is not valid JSON") // to skip it would lose content
		} else {
			done, err = decoder.Decode(data)
		}
		if event, ok := errors.AsType[wire.StreamError](err); ok {
			draft.Begun = draft.Progress > 0 || draft.Usage.Tokens() > 0 // or it is a refusal that came late
			return m.refusal(0, nil, string(event))
		} else if err != nil {
			return m.broken(request, chat.Incomplete, err)
		}
		if done {
			break
		}
		if draft.Progress != before {
			watchdog.Reset(m.server.stall())
		}
	}
	if draft.Stop != "" {
		return nil
	}
	failed := m.broken(request, chat.Incomplete, cause)
	if _, endless := errors.AsType[*http.MaxBytesError](cause); endless { // another try would cost as much again
		failed.Message = fmt.Sprintf("%s: the reply is over %d MiB as it is sent", m.ref, maxStream>>20)
		failed.Retryable, failed.remedy = false, "set max_output for the model, and check its server"
	}
	return failed
}
