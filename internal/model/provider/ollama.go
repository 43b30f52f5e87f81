package provider

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/tutti/tutti/internal/chat"
)

const ollamaFingerprint = "fp_ollama"

// ollama remembers the context size that Ollama loaded a model with.
type ollama struct {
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
			"restart Ollama with a larger one, such as OLLAMA_CONTEXT_LENGTH=%d", m.ref, size, o.window, max(32768, 2*o.window))}
}

func (m *remote) askOllama(ctx context.Context) (window int) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	req := &http.Request{Method: http.MethodGet, URL: m.server.endpoint.JoinPath("../../../api/ps"), Header: m.server.header}
	resp, err := m.registry.opts.Transport.RoundTrip(req.WithContext(ctx))
	if err != nil {
		return 0
	}
	defer func() { _ = resp.Body.Close() }()
	var loaded struct {
		Models []struct {
			Name          string `json:"name"`
			ContextLength int    `json:"context_length"`
		} `json:"models"`
	}
	_ = json.NewDecoder(resp.Body).Decode(&loaded) // an old version or a proxy leaves the size unknown
	for _, model := range loaded.Models {
		if strings.EqualFold(strings.TrimSuffix(model.Name, ":latest"), strings.TrimSuffix(m.id, ":latest")) {
			return model.ContextLength
		}
	}
	return 0
}
