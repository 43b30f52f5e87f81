package provider

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2/packages/ssestream"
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

// attempt sends one request and reads its reply into draft. What it returns
// after ctx has ended means nothing.
func (m *remote) attempt(ctx context.Context, body net.Buffers, draft *wire.Draft) *setback {
	// The request outlives ctx by its drain, so ctx cannot be its parent.
	request, abort := context.WithCancelCause(m.registry.open)
	defer context.AfterFunc(ctx, func() { abort(nil) })()
	watchdog := time.AfterFunc(m.registry.opts.Stall, func() { abort(errStalled) })
	end := func() {
		watchdog.Stop()
		abort(nil)
	}

	// Unlike a Client, a transport follows no redirect: the key stays here.
	resp, err := m.registry.opts.Transport.RoundTrip(m.server.post(request, body)) //nolint:bodyclose // closed after the drain
	if err != nil {
		defer end()
		return m.broken(request, chat.Unreachable, err)
	}
	failed := m.read(request, resp, draft, watchdog)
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

func (s *server) post(ctx context.Context, body net.Buffers) *http.Request {
	req := &http.Request{Method: http.MethodPost, URL: s.endpoint, Header: s.header}
	for _, piece := range body {
		req.ContentLength += int64(len(piece))
	}
	req.GetBody = func() (io.ReadCloser, error) {
		pieces := slices.Clone(body) // reading uses up the list, not the bytes
		return io.NopCloser(&pieces), nil
	}
	req.Body, _ = req.GetBody()
	return req.WithContext(ctx)
}

func (m *remote) read(request context.Context, resp *http.Response, draft *wire.Draft, watchdog *time.Timer) *setback {
	if text, isStream := streamOrText(resp); !isStream {
		return m.refusal(resp.StatusCode, resp.Header, text)
	}
	m.server.limiter.accepted()
	draft.Begun = true
	events, decoder := ssestream.NewDecoder(resp), m.protocol.Decoder(draft)
	for done := false; !done && events.Next(); {
		data, before := string(events.Event().Data), draft.Progress
		var err error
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
		if draft.Progress != before {
			watchdog.Reset(m.registry.opts.Stall)
		}
	}
	if draft.Stop != "" {
		return nil
	}
	if err := events.Err(); err != nil {
		return m.broken(request, chat.Incomplete, err)
	}
	return m.broken(request, chat.Incomplete, errors.New("the stream ended before the reply did"))
}

// streamOrText returns the body of a response that is not an event stream.
// Some servers mislabel their streams, so those are told by their first byte.
func streamOrText(resp *http.Response) (text string, isStream bool) {
	if resp.StatusCode == http.StatusOK {
		if strings.HasPrefix(resp.Header.Get("Content-Type"), "text/event-stream") {
			return "", true
		}
		buffered := bufio.NewReader(resp.Body)
		resp.Body = struct {
			io.Reader
			io.Closer
		}{buffered, resp.Body}
		if first, _ := buffered.Peek(1); !bytes.ContainsAny(first, "{[<") {
			return "", true
		}
	}
	data, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorBody)) // the status speaks even without it
	return string(data), false
}
