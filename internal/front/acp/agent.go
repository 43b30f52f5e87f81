// Package acp serves an editor over the Agent Client Protocol.
package acp

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"path/filepath"
	"sync"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/front/rpcline"
)

// maxListed bounds a list of sessions, which has no further pages.
const maxListed = 200

// Options configures Serve.
type Options struct {
	// Session is how each session starts.
	Session tutti.SessionOptions
	Version string
	In      io.Reader
	Out     io.Writer
}

// Serve answers one editor until it hangs up or ctx ends, and closes its sessions.
func Serve(ctx context.Context, runtime *tutti.Runtime, opts Options) (err error) {
	opts.Session.Attended, opts.Session.FlowQuestions = true, true
	a := &agent{runtime: runtime, opts: opts, ready: make(chan struct{})}
	a.editor = sdk.NewAgentSideConnection(a, a, rpcline.Screen(opts.In, opts.Out))
	a.editor.SetLogger(slog.New(slog.DiscardHandler)) // it would report each hang-up
	close(a.ready)
	select {
	case <-ctx.Done():
	case <-a.editor.Done():
	}
	a.opening.Lock() // for good
	for _, t := range a.threads.Range {
		err = errors.Join(err, t.(*thread).session.Close())
	}
	return err
}

type agent struct {
	runtime *tutti.Runtime
	opts    Options
	editor  *sdk.AgentSideConnection
	ready   chan struct{} // closed once editor is set
	opening sync.Mutex
	threads sync.Map // of *thread by sdk.SessionId
	unnamed sync.Map // the same, for those whose id the editor has yet to get
}

var _ sdk.AgentLoader = (*agent)(nil)

// Write passes a message to the editor. An editor drops news of a session that
// it does not know, so a new one's commands follow the answer that names it.
func (a *agent) Write(message []byte) (int, error) {
	n, err := a.opts.Out.Write(message)
	for id, t := range a.unnamed.Range {
		if bytes.Contains(message, []byte(id.(sdk.SessionId))) {
			a.unnamed.Delete(id)
			go t.(*thread).offerCommands()
		}
	}
	return n, err
}

func (a *agent) Initialize(context.Context, sdk.InitializeRequest) (sdk.InitializeResponse, error) {
	return sdk.InitializeResponse{
		ProtocolVersion: sdk.ProtocolVersionNumber,
		AgentInfo:       &sdk.Implementation{Name: "tutti", Version: a.opts.Version},
		AgentCapabilities: sdk.AgentCapabilities{
			LoadSession:        true,
			PromptCapabilities: sdk.PromptCapabilities{Image: true, EmbeddedContext: true},
			McpCapabilities:    sdk.McpCapabilities{Http: true, Sse: true},
			SessionCapabilities: sdk.SessionCapabilities{
				List: &sdk.SessionListCapabilities{}, Resume: &sdk.SessionResumeCapabilities{},
				Close: &sdk.SessionCloseCapabilities{}, Delete: &sdk.SessionDeleteCapabilities{},
			},
		},
	}, nil
}

func (a *agent) Authenticate(context.Context, sdk.AuthenticateRequest) (sdk.AuthenticateResponse, error) {
	return sdk.AuthenticateResponse{}, refusal(tutti.Usagef("tutti takes its keys from the environment, or from 'tutti login' in a terminal"))
}

func (a *agent) Logout(context.Context, sdk.LogoutRequest) (sdk.LogoutResponse, error) {
	return sdk.LogoutResponse{}, refusal(tutti.Usagef("run 'tutti logout' in a terminal"))
}

func (a *agent) NewSession(_ context.Context, req sdk.NewSessionRequest) (sdk.NewSessionResponse, error) {
	t, err := a.open(req.Cwd, nil, req.McpServers)
	if err != nil {
		return sdk.NewSessionResponse{}, refusal(err)
	}
	a.unnamed.Store(t.id, t)
	return sdk.NewSessionResponse{SessionId: t.id, Modes: t.modes(), ConfigOptions: t.options()}, nil
}

func (a *agent) LoadSession(_ context.Context, req sdk.LoadSessionRequest) (sdk.LoadSessionResponse, error) {
	t, err := a.reopen(req.SessionId, req.McpServers)
	if err == nil {
		err = t.replay()
	}
	if err != nil {
		return sdk.LoadSessionResponse{}, refusal(err)
	}
	return sdk.LoadSessionResponse{Modes: t.modes(), ConfigOptions: t.options()}, nil
}

func (a *agent) ResumeSession(_ context.Context, req sdk.ResumeSessionRequest) (sdk.ResumeSessionResponse, error) {
	t, err := a.reopen(req.SessionId, req.McpServers)
	if err != nil {
		return sdk.ResumeSessionResponse{}, refusal(err)
	}
	return sdk.ResumeSessionResponse{Modes: t.modes(), ConfigOptions: t.options()}, nil
}

func (a *agent) reopen(id sdk.SessionId, servers []sdk.McpServer) (*thread, error) {
	t, err := a.thread(id)
	if err != nil {
		var stored tutti.Summary
		if stored, err = a.stored(id); err == nil {
			t, err = a.open(stored.Dir, &stored, servers)
		}
	}
	if err == nil {
		t.offerCommands()
	}
	return t, err
}

// stored takes only a whole id, where Find would take its start, or none.
func (a *agent) stored(id sdk.SessionId) (tutti.Summary, error) {
	stored, err := a.runtime.Find(cmp.Or(string(id), "-"))
	if err == nil && stored.ID != string(id) {
		err = tutti.Usagef("%w as %q", tutti.ErrNoSession, id)
	}
	return stored, err
}

func (a *agent) open(dir string, stored *tutti.Summary, servers []sdk.McpServer) (*thread, error) {
	<-a.ready
	a.opening.Lock()
	defer a.opening.Unlock()
	if !filepath.IsAbs(dir) {
		return nil, tutti.Usagef("cwd is %q; give an absolute path", dir)
	}
	runtime, err := a.runtime.In(dir)
	if err != nil {
		return nil, err
	}
	opts := a.opts.Session.Configuring(withServers(servers))
	opts.Resume = stored
	session, err := runtime.Start(opts)
	if err != nil {
		return nil, err
	}
	t := follow(a.editor, runtime, session)
	a.threads.Store(t.id, t)
	return t, nil
}

func (a *agent) thread(id sdk.SessionId) (*thread, error) {
	if t, ok := a.threads.Load(id); ok {
		return t.(*thread), nil
	}
	return nil, tutti.Usagef("%w as %q is open; call session/new or session/load first", tutti.ErrNoSession, id)
}

func (a *agent) ListSessions(_ context.Context, req sdk.ListSessionsRequest) (list sdk.ListSessionsResponse, _ error) {
	runtime, err := a.runtime.In(*cmp.Or(req.Cwd, new("")))
	if err != nil {
		return list, refusal(err)
	}
	sessions, err := runtime.Sessions(req.Cwd == nil, maxListed)
	for _, s := range sessions {
		list.Sessions = append(list.Sessions, sdk.SessionInfo{
			SessionId: sdk.SessionId(s.ID), Cwd: s.Dir, Title: &s.Title, UpdatedAt: new(s.Updated.Format(time.RFC3339)),
		})
	}
	return list, refusal(err)
}

func (a *agent) CloseSession(_ context.Context, req sdk.CloseSessionRequest) (sdk.CloseSessionResponse, error) {
	return sdk.CloseSessionResponse{}, refusal(a.close(req.SessionId))
}

func (a *agent) close(id sdk.SessionId) error {
	if t, ok := a.threads.LoadAndDelete(id); ok {
		return errors.Join(t.(*thread).cancel(), t.(*thread).session.Close())
	}
	return nil
}

func (a *agent) DeleteSession(_ context.Context, req sdk.DeleteSessionRequest) (sdk.DeleteSessionResponse, error) {
	err := a.close(req.SessionId)
	if stored, missing := a.stored(req.SessionId); missing == nil {
		err = errors.Join(err, a.runtime.Delete(stored))
	} else if !errors.Is(missing, tutti.ErrNoSession) {
		err = missing
	}
	return sdk.DeleteSessionResponse{}, refusal(err)
}

// Cancel also stops what goes on between prompts: detached jobs, and the turns that they open.
func (a *agent) Cancel(_ context.Context, req sdk.CancelNotification) error {
	t, err := a.thread(req.SessionId)
	if err != nil {
		return refusal(err)
	}
	return refusal(t.cancel())
}

// refusal puts the cause in an error's message, which is all that some editors show.
func refusal(err error) error {
	const invalidParams, internal, notFound = -32602, -32603, -32002
	code := internal
	switch _, mistake := errors.AsType[tutti.UsageError](err); {
	case err == nil:
		return nil
	case errors.Is(err, tutti.ErrNoSession):
		code = notFound
	case mistake:
		code = invalidParams
	}
	return sdk.NewRequestError(code, err.Error(), nil)
}
