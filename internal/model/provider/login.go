package provider

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/tutti/tutti/internal/chat"
)

const (
	// loginPatience leaves a person time to unlock a password manager.
	loginPatience = time.Minute
	maxLoginText  = 64 << 10
	// renewEarly keeps credentials from running out on their way to the server.
	renewEarly = time.Minute
)

// login authorizes requests with credentials that are fetched when first needed.
type login interface {
	authorize(*http.Request) error
	// refused forgets the credentials, unless they are newer than the request that was sent.
	refused(ctx context.Context, sent time.Time)
	remedy() string
}

// renewable holds credentials until they run out or are refused. Agents that
// need them at once wait for one fetch.
type renewable[T any] struct {
	turn            chan struct{} // a mutex whose waiters can be cancelled
	value           T
	fetched, expiry time.Time
}

func newRenewable[T any]() *renewable[T] { return &renewable[T]{turn: make(chan struct{}, 1)} }

// get takes a fetch whose expiry is zero if it is not known.
func (r *renewable[T]) get(ctx context.Context, fetch func(context.Context) (T, time.Time, error)) (value T, err error) {
	if err := acquire(ctx, r.turn); err != nil {
		return value, err
	}
	defer func() { <-r.turn }()
	if !r.fetched.IsZero() && (r.expiry.IsZero() || time.Until(r.expiry) > renewEarly) {
		return r.value, nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, loginPatience, fmt.Errorf("no answer in %v", loginPatience))
	defer cancel()
	value, expiry, err := fetch(ctx)
	if err == nil {
		r.value, r.fetched, r.expiry = value, time.Now(), expiry
	}
	return value, err
}

func (r *renewable[T]) refused(ctx context.Context, sent time.Time) {
	if acquire(ctx, r.turn) != nil {
		return
	}
	defer func() { <-r.turn }()
	if !r.fetched.After(sent) {
		r.fetched = time.Time{}
	}
}

func (s *server) noLogin(err error) *setback {
	return &setback{
		Failure: chat.Failure{Kind: chat.Unauthorized, Message: s.name + ": no credentials: " + s.quote(err.Error())},
		remedy:  s.login.remedy(),
	}
}

// keyCommand is the login of a provider whose key is what a command prints.
type keyCommand struct {
	*renewable[string]
	server *server
}

// keysByCommand lets all the sessions of a process share one run of a command,
// which may ask a person for a fingerprint.
var keysByCommand sync.Map

func commandLogin(s *server) login {
	shared, _ := keysByCommand.LoadOrStore(s.settings.KeyCommand, newRenewable[string]())
	return keyCommand{shared.(*renewable[string]), s}
}

func (c keyCommand) authorize(req *http.Request) error {
	key, err := c.get(req.Context(), c.fetch)
	if err == nil {
		c.server.putKey(req.Header, key)
	}
	return err
}

func (c keyCommand) fetch(ctx context.Context) (string, time.Time, error) {
	out, err := c.server.output(ctx, "sh", "-c", c.server.settings.KeyCommand)
	// As with pass, lines after the first are notes.
	key, _, _ := strings.Cut(strings.TrimSpace(strings.TrimPrefix(out, "\ufeff")), "\n")
	key = strings.TrimSpace(key)
	switch {
	case err != nil:
		err = fmt.Errorf("the key command failed: %w", err)
	case !IsKey(key):
		err = errors.New("the key command printed no key, which is one word of plain characters")
	default:
		fetched.add(c.server.name+" key", key)
	}
	return key, time.Time{}, err
}

func (c keyCommand) remedy() string { return "check providers." + c.server.name + ".key_command" }

// IsKey reports whether text is one word of ASCII, as a header needs.
func IsKey(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' })
}

// output runs a program that prints credentials. It runs in the user's home, where
// no agent has put a file of the name that it looks for. An error quotes only stderr.
func (s *server) output(ctx context.Context, program string, args ...string) (string, error) {
	var stdout, stderr bounded
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env = s.env("HOME", "USERPROFILE"), s.opts.Environ
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &stdout, &stderr, 100*time.Millisecond
	err := cmd.Run()
	switch said := strings.TrimSpace(stderr.text.String()); {
	case err == nil, errors.Is(err, exec.ErrWaitDelay): // it has left a daemon behind
		return stdout.text.String(), nil
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case said != "":
		for line := range strings.FieldsSeq(stdout.text.String()) {
			said = strings.ReplaceAll(said, line, "[output]")
		}
		return "", fmt.Errorf("%w: %s", err, said)
	}
	return "", err
}

// bounded keeps the start of what is written to it.
type bounded struct{ text bytes.Buffer }

func (b *bounded) Write(p []byte) (int, error) {
	b.text.Write(p[:min(len(p), maxLoginText-b.text.Len())])
	return len(p), nil
}
