package provider

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"

	"github.com/tutti/tutti/internal/chat"
)

const (
	ollamaPort = "11434"
	// ollamaFingerprint marks the replies of its copy of Chat Completions.
	ollamaFingerprint = "fp_ollama"
	// ollamaContext is asked for unless the user says otherwise. Memory grows with it.
	ollamaContext = 32_768
)

// prepareOllama reads OLLAMA_HOST as Ollama does, and OLLAMA_CONTEXT_LENGTH.
func prepareOllama(s *server) error {
	if n, _ := strconv.Atoi(s.env("OLLAMA_CONTEXT_LENGTH")); n > 0 {
		s.api.guess = func(id string) facts {
			f := guessOllama(id)
			f.window = n
			return f
		}
	}
	bare := !strings.Contains(s.rawURL, "://")
	if bare {
		s.rawURL = "http://" + s.rawURL
	}
	if u, err := url.Parse(s.rawURL); err == nil {
		host, port := u.Hostname(), u.Port()
		if host == "" || net.ParseIP(host).IsUnspecified() { // where it listens, not where it is
			host = "localhost"
		}
		if bare {
			port = cmp.Or(port, ollamaPort)
		}
		u.Host = strings.TrimSuffix(net.JoinHostPort(host, port), ":")
		u.Path = strings.TrimSuffix(strings.TrimSuffix(u.Path, "/"), "/v1")
		s.rawURL = u.String()
	}
	return nil
}

// ollamaLoad remembers the context size that Ollama loaded a model with, when
// reached as a compatible server, which cannot be told one.
type ollamaLoad struct {
	mu     sync.Mutex
	asked  bool
	window int // 0 if it would not say
}

// checkOllama returns the real window, and fails if the request exceeded it:
// Ollama then drops the oldest messages and answers as if all were well.
func (m *remote) checkOllama(ctx context.Context, used int, usage chat.Usage) (window int, err error) {
	o := &m.ollama
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.asked {
		o.window = m.askOllama(ctx)
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		o.asked = true
	}
	// Its own count is of what it kept, so it shows only a prompt cut to the brim.
	size := max(used, usage.Tokens()-usage.Output)
	if o.window == 0 || size < o.window {
		return o.window, nil
	}
	o.asked = false // the user may follow the remedy and go on
	return 0, &chat.Failure{Kind: chat.Overflow, Window: o.window, Message: fmt.Sprintf(
		"%s: the request is about %d tokens, but Ollama loaded the model with a context of %d and dropped the rest; "+
			"use the model as ollama/%s, or restart Ollama with a larger one, such as OLLAMA_CONTEXT_LENGTH=%d", m.ref, size, o.window, m.id, max(ollamaContext, 2*o.window))}
}

// askOllama returns 0 for an old version, or behind a proxy.
func (m *remote) askOllama(ctx context.Context) (window int) {
	for _, loaded := range m.ask(ctx, http.MethodGet, "../api/ps", nil).Get("models").Array() {
		if strings.EqualFold(strings.TrimSuffix(loaded.Get("name").Str, ":latest"), strings.TrimSuffix(m.id, ":latest")) {
			return int(loaded.Get("context_length").Int())
		}
	}
	return 0
}
