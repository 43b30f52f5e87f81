package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// defaultCallTimeout starts anew at each report of progress, up to longestCall.
const defaultCallTimeout, longestCall = 5 * time.Minute, 2 * time.Hour

// request sends one request, and gives it up when the server is silent for too long.
func request[T any](ctx context.Context, s *server, progress func(), send func(context.Context, *sdk.ClientSession, sdk.Meta) (T, error)) (result T, err error) {
	for again := true; ; again = false {
		l, err := s.ready(ctx)
		if err != nil {
			return result, fmt.Errorf("not sent: %w", err)
		}
		switch result, err = attempt(ctx, l, progress, send); {
		case err == nil:
			return result, nil
		case !again || !errors.Is(err, sdk.ErrSessionMissing):
			return result, s.blame(err)
		}
		l.ending.Do(func() { l.end(err) }) // it has forgotten us, and so did nothing
	}
}

func attempt[T any](ctx context.Context, l *link, progress func(), send func(context.Context, *sdk.ClientSession, sdk.Meta) (T, error)) (T, error) {
	s, limit := l.server, cmp.Or(l.server.CallTimeout, defaultCallTimeout)
	ctx, expire := context.WithTimeoutCause(ctx, max(limit, longestCall), errors.New("the call did not end in time"))
	defer expire()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(l.alive, func() { cancel(l.failure()) })()
	silence := time.AfterFunc(limit, func() { cancel(fmt.Errorf("no answer or progress within %v (its timeout)", limit)) })
	defer silence.Stop()
	token := "tutti-" + strconv.FormatInt(s.lastToken.Add(1), 10)
	s.calls.Store(token, func() {
		if silence.Reset(limit); progress != nil {
			progress()
		}
	})
	defer s.calls.Delete(token)

	result, err := await(ctx, func() (T, error) { return send(ctx, l.session, sdk.Meta{"progressToken": token}) })
	if _, refused := errors.AsType[*challenge](err); err == nil || refused || errors.Is(err, sdk.ErrSessionMissing) || isAnswer(err) {
		return result, err
	}
	if ctx.Err() != nil {
		l.cancelled.Store(time.Now().UnixMilli())
	}
	if l.program != nil { // the pipe broke, and the program's end will say why
		within(searchPatience, ctx.Done())
	}
	if cause := context.Cause(ctx); errors.Is(cause, context.Canceled) {
		err = errors.New("the call was interrupted")
	} else if cause != nil {
		err = cause
	}
	return result, fmt.Errorf("%s\nThe call may have had effects, and was not sent again", s.explain(err))
}
