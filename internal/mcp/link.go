package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tutti/tutti/internal/tool/shell"
)

const (
	defaultStartTimeout = 30 * time.Second
	// farewell is how long a server has to take its leave.
	farewell = 300 * time.Millisecond
	// cancelNotice is how long the SDK has to begin telling a server of a cancelled call, which it does unseen in the background.
	cancelNotice = 100 * time.Millisecond
	maxMessage   = 32 << 20
)

// versions are tried in order. The one with a handshake is first because some
// servers exit at, or never answer, a first request that is not the handshake.
var versions = []string{"2025-11-25", "" /* the SDK's latest */}

// link is one connection to a server, and for a command one run of it.
type link struct {
	server *server
	began  time.Time
	// alive ends with the link, and its cause says why.
	alive context.Context
	end   context.CancelCauseFunc
	// settled closes when it is ready or has failed. session and program are then fixed.
	settled chan struct{}
	session *sdk.ClientSession
	program *shell.Program
	// gone closes when it has ended and let go of everything.
	gone   chan struct{}
	ending sync.Once
	// cancelled is when a call was last given up, in Unix milliseconds.
	cancelled atomic.Int64
	// changed says that the server's lists have.
	changed chan struct{}
}

func (s *server) dial() *link {
	l := &link{server: s, began: time.Now(), settled: make(chan struct{}), gone: make(chan struct{}), changed: make(chan struct{}, 1)}
	l.alive, l.end = context.WithCancelCause(context.Background())
	go l.run()
	return l
}

// failure is why the link has ended, or nil.
func (l *link) failure() error { return context.Cause(l.alive) }

func (l *link) fail(err error) {
	l.ending.Do(func() {
		if !isClosed(l.settled) {
			l.server.remember()
		}
		l.server.failed(err)
		l.end(err)
	})
}

func (l *link) close() {
	l.ending.Do(func() {
		if isClosed(l.settled) {
			time.Sleep(cancelNotice - time.Since(time.UnixMilli(l.cancelled.Load())))
			left := make(chan struct{})
			go func() {
				defer close(left)
				if _ = l.session.Close(); l.program != nil {
					<-l.program.Done()
				}
			}()
			within(farewell, left)
		}
		l.end(errClosed)
	})
	<-l.gone
}

func (l *link) run() {
	defer close(l.gone)
	limit := cmp.Or(l.server.StartTimeout, defaultStartTimeout)
	ctx, cancel := context.WithTimeoutCause(l.alive, limit, fmt.Errorf("it did not answer within %v; if it is only slow, raise its start_timeout", limit))
	err := l.open(ctx)
	if cancel(); err != nil {
		l.fail(l.diagnose(err))
	}
	if close(l.settled); err == nil {
		l.serve(limit)
	}
}

// open connects, and reads the lists.
func (l *link) open(ctx context.Context) error {
	transport, err := l.transport()
	if err != nil {
		return err
	}
	s, changed := l.server, func() {
		select {
		case l.changed <- struct{}{}:
		default:
		}
	}
	options := &sdk.ClientOptions{
		Capabilities:             &sdk.ClientCapabilities{}, // no roots: to some servers they replace the folders that the user gave
		ToolListChangedHandler:   func(context.Context, *sdk.ToolListChangedRequest) { changed() },
		PromptListChangedHandler: func(context.Context, *sdk.PromptListChangedRequest) { changed() },
		ProgressNotificationHandler: func(_ context.Context, req *sdk.ProgressNotificationClientRequest) {
			if progress, ok := s.calls.Load(fmt.Sprint(req.Params.ProgressToken)); ok {
				progress.(func())()
			}
		},
	}
	if s.opts.Forms {
		options.ElicitationHandler = s.elicit
	}
	client := sdk.NewClient(Implementation(), options)
	for i, version := range versions {
		if i > 0 { // the SDK has closed the last
			if transport, err = l.transport(); err != nil {
				return err
			}
		}
		l.session, err = await(ctx, func() (*sdk.ClientSession, error) {
			session, err := client.Connect(l.alive, transport, &sdk.ClientSessionOptions{ProtocolVersion: version})
			if err == nil {
				context.AfterFunc(l.alive, func() { _ = session.Close() })
			}
			return session, err
		})
		if !hasCode(err, sdk.CodeUnsupportedProtocolVersion, jsonrpc.CodeMethodNotFound) {
			break
		}
	}
	if err != nil {
		return err
	}
	return l.list(ctx)
}

func hasCode(err error, codes ...int64) bool {
	refusal, ok := errors.AsType[*jsonrpc.Error](err)
	return ok && slices.Contains(codes, refusal.Code)
}

// isAnswer reports whether the server itself sent err. The SDK gives its own
// failures codes too, in the range that JSON-RPC leaves to implementations.
func isAnswer(err error) bool {
	const serverClosing, clientClosing, rejected = -32004, -32003, -32005
	_, coded := errors.AsType[*jsonrpc.Error](err)
	return coded && !hasCode(err, serverClosing, clientClosing, rejected)
}

// serve keeps the lists fresh until the link ends.
func (l *link) serve(patience time.Duration) {
	ended := make(chan error, 1)
	go func() { ended <- l.session.Wait() }()
	var exited <-chan struct{}
	if l.program != nil {
		exited = l.program.Done() // a child of its own may hold the pipe open
	}
	for {
		select {
		case <-l.changed:
			l.refresh(l.alive, patience)
			within(farewell, l.alive.Done()) // or a server could keep us listing
		case err := <-ended:
			l.fail(l.diagnose(cmp.Or(err, errors.New("it closed the connection"))))
		case <-exited:
			within(farewell, l.alive.Done()) // for its last answer to be read
			l.fail(l.diagnose(io.EOF))
		case <-l.alive.Done():
			return
		}
	}
}

// diagnose stops the program, if there is one, and adds what it has to say.
func (l *link) diagnose(err error) error {
	if l.program == nil || l.failure() != nil {
		return err
	}
	exited := within(farewell, l.program.Done())
	l.program.Stop()
	stderr, status := l.program.Wait()
	if exited && !isAnswer(err) && !errors.Is(err, errTooLarge) {
		err = fmt.Errorf("%s ended (%w)", l.server.Command, cmp.Or(status, errors.New("exit status 0")))
	}
	if stderr = strings.TrimSpace(stderr); stderr != "" {
		err = fmt.Errorf("%w; its standard error: %s", err, stderr)
	}
	return err
}
