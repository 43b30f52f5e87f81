package provider

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/model"
)

const (
	listPatience = 10 * time.Second
	maxListBody  = 16 << 20
)

// List asks a provider for the ids of its models, once, which costs nothing and
// so serves to check a key. Once a request was made, the error is a
// *chat.Failure, of kind Unauthorized only if the key itself was refused.
func (r *Registry) List(ctx context.Context, name string) (ids []string, err error) {
	models, err := r.list(ctx, name)
	for _, m := range models {
		ids = append(ids, m.ID)
	}
	return ids, err
}

func (r *Registry) list(ctx context.Context, name string) (models []listed, err error) {
	s, err := newServer(name, &r.opts)
	if err != nil {
		return nil, err
	}
	s.header.Set("Accept", "application/json")
	asker := &remote{registry: r, server: s, ref: name, endpoint: below(*s.base, s.api.list.path)}
	switch name {
	case "bedrock": // which lists at a host of its own
		asker.endpoint.Host = strings.Replace(asker.endpoint.Host, "bedrock-runtime.", "bedrock.", 1)
	case "vertex": // this path names no project to count it against
		s.header.Set("X-Goog-User-Project", s.project)
	}
	status, header, body, failed := asker.exchange(ctx, http.MethodGet, asker.endpoint, nil)
	if failed != nil {
		return nil, failed.final("")
	}
	entries := gjson.Get(body, s.api.list.entries) // null, from an Ollama with no models
	if status != http.StatusOK || !entries.Exists() {
		return nil, asker.unlisted(status, header, body)
	}
	for _, entry := range entries.Array() {
		id := entry.Get(s.api.list.id).String()
		if strings.HasPrefix(id, "publishers/") || s.api.name == geminiAPI.name {
			id = path.Base(id)
		}
		methods := entry.Get("supportedGenerationMethods")
		if id != "" && (!methods.Exists() || slices.ContainsFunc(methods.Array(), func(m gjson.Result) bool { return m.Str == "generateContent" })) {
			models = append(models, listed{id, described(entry)})
		}
	}
	return models, nil
}

// exchange makes one small request, whose answer is not a stream.
func (m *remote) exchange(ctx context.Context, method string, to *url.URL, body net.Buffers) (status int, header http.Header, text string, failed *setback) {
	req, failed := m.server.request(ctx, method, to, body)
	if failed != nil {
		return 0, nil, "", failed
	}
	ctx, cancel := context.WithTimeoutCause(ctx, listPatience, fmt.Errorf("no answer in %v", listPatience))
	defer cancel()
	resp, err := m.registry.opts.Transport.RoundTrip(req.WithContext(ctx)) // which follows no redirect
	if err != nil {
		return 0, nil, "", m.broken(ctx, chat.Unreachable, err)
	}
	defer func() { _ = resp.Body.Close() }()
	data, err := io.ReadAll(io.LimitReader(resp.Body, maxListBody))
	if err != nil {
		return 0, nil, "", m.broken(ctx, chat.Unreachable, err)
	}
	return resp.StatusCode, resp.Header, string(data), nil
}

// unlisted explains an answer that holds no list.
func (m *remote) unlisted(status int, header http.Header, body string) *chat.Failure {
	if strings.HasPrefix(strings.TrimSpace(body), "<") { // a web page, as from a proxy, says nothing of the key
		return &chat.Failure{Kind: chat.Rejected, Status: status, Message: fmt.Sprintf(
			"%s: %s answered with a web page (HTTP %d); check the network and %s", m.ref, shown(m.endpoint), status, m.server.urlSource)}
	}
	s := m.refusal(status, header, body)
	switch {
	case s.Kind == chat.Unauthorized && containsAny(strings.ToLower(body), "missing scopes", "not authorized to perform", "serviceusage.services.use"):
		s.Kind, s.remedy = chat.Rejected, "a restricted key may still be good for requests"
	case s.Kind == chat.UnknownModel:
		s.Kind, s.remedy = chat.Rejected, "check "+m.server.urlSource
		s.Message = fmt.Sprintf("%s: there is no list of models at %s (HTTP %d)", m.ref, shown(m.endpoint), status)
	case s.Retryable:
		s.remedy = "try later"
	}
	return s.final("")
}

// Try sends a model the least request, with few retries, and returns what that cost.
func (r *Registry) Try(ctx context.Context, ref string) (chat.Usage, error) {
	m, err := r.remote(choice{ref: ref})
	if err != nil {
		return chat.Usage{}, err
	}
	req := model.Request{Messages: []chat.Message{chat.Say(chat.User, "Say ok.")}, MaxOutput: model.MinOutput, HasFallback: true}
	reply, err := m.Converse(&chat.Prompt{}, "").Reply(ctx, req)
	return reply.Usage, err
}
