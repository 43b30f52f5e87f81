package provider

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/tutti/tutti/internal/chat"
)

// setback is a failed attempt. Its Message is the cause alone; the remedy is
// added only if no further attempt follows.
type setback struct {
	chat.Failure
	remedy string
	sent   time.Time // when the request was, if the server answered it
}

// orFallBack ends a remedy. A request that has a fallback goes without it.
const orFallBack = " or pass --fallback-model"

func (s *setback) final(note string) *chat.Failure {
	f := s.Failure
	for _, part := range []string{note, s.remedy} {
		if part != "" {
			f.Message += "; " + part
		}
	}
	return &f
}

// broken describes an attempt that the server neither finished nor refused.
func (m *remote) broken(request context.Context, kind chat.FailureKind, err error) *setback {
	s := &setback{Failure: chat.Failure{Kind: kind, Retryable: true}}
	cause := "the reply broke off: " + m.server.quote(err.Error())
	switch {
	case errors.Is(context.Cause(request), errStalled):
		s.Kind, s.remedy = chat.Stalled, "for a slow model, raise requests.stall"
		cause = fmt.Sprintf("no content for %v", m.server.stall())
	case m.registry.open.Err() != nil:
		s.Kind, s.Retryable, cause = chat.Unreachable, false, "the connections were closed"
	case kind == chat.Unreachable:
		_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
		_, plain := errors.AsType[tls.RecordHeaderError](err)
		s.Retryable, s.remedy = !untrusted && !plain, "check the network and "+m.server.urlSource
		cause = "cannot reach " + shown(m.endpoint) + ": " + m.server.quote(err.Error())
	}
	s.Message = m.ref + ": " + cause
	return s
}

// refusal describes an error response or, with status 0, an error event.
func (m *remote) refusal(status int, header http.Header, body string) *setback {
	c := parseComplaint(status, body)
	s := &setback{Failure: chat.Failure{Kind: c.kind(), Status: status}}
	var cause string
	switch s.Kind {
	case chat.Billing:
		cause, s.remedy = "the account cannot pay for the request", "add credit or raise the spend limit with the provider"
		if c.isDailyQuota() {
			cause, s.remedy = "the day's quota is used up", "try tomorrow, or raise the quota with the provider"
		}
	case chat.Unauthorized:
		cause, s.remedy = "access was denied", m.server.keyRemedy()
	case chat.UnknownModel:
		cause, s.remedy = "the server has no such model", "check the id given to --model"
		if m.api.name == ollamaAPI.name {
			s.remedy = "check the id, or run 'ollama pull " + m.id + "'"
		}
	case chat.Overflow:
		s.Window = c.window()
		cause, s.remedy = "the request does not fit the context window", m.windowRemedy()
	case chat.StaleThinking:
		cause = "earlier thinking no longer fits the conversation"
	case chat.RateLimited:
		cause, s.Retryable = "rate limited", true
		s.remedy = "try later, lower --max-agents or set providers." + m.server.name + ".requests_per_minute"
		if c.exceedsRate() {
			cause, s.Retryable = "the request is larger than the account may send in a minute", false
			s.remedy = fmt.Sprintf("raise that limit with the provider, or set models.%q.window below it", m.ref)
		}
	case chat.Overloaded:
		cause, s.Retryable, s.remedy = "the server is overloaded", true, "try later, raise requests.patience"+orFallBack
	case chat.ServerError:
		cause, s.Retryable, s.remedy = "the server failed", true, "try later"+orFallBack
	default:
		cause = "the request was rejected"
		if c.status < 400 || c.status == http.StatusNotFound || c.status == http.StatusMethodNotAllowed {
			cause, s.remedy = shown(m.endpoint)+" did not answer as this API does", "check "+m.server.urlSource
		}
		if target, _, _ := strings.Cut(header.Get("Location"), "?"); target != "" {
			c.message = "it redirects to " + target
		}
	}
	s.Message = m.ref + ": " + cause
	if status != 0 {
		s.Message += fmt.Sprintf(" (HTTP %d)", status)
	}
	if said := m.server.quote(c.message); said != "" {
		s.Message += ": " + said
	}
	if should, err := strconv.ParseBool(header.Get("X-Should-Retry")); err == nil && s.Kind != chat.Billing && s.Kind != chat.Overflow {
		s.Retryable = should
	}
	s.ResetAt = resetTime(header, time.Now())
	if delay, err := time.ParseDuration(c.detail.Get("details.#(retryDelay).retryDelay").Str); err == nil && s.Retryable { // Google's
		s.ResetAt = time.Now().Add(delay)
	}
	if s.ResetAt.IsZero() && s.Kind == chat.RateLimited && s.Retryable {
		s.ResetAt = c.liftsAt(header, time.Now())
	}
	return s
}

// resetTime returns when the server said to come back, or the zero time.
func resetTime(header http.Header, now time.Time) time.Time {
	after := func(name string, unit time.Duration) (time.Time, bool) {
		const longest = float64(math.MaxInt64 / 2)
		n, err := strconv.ParseFloat(header.Get(name), 64)
		return now.Add(time.Duration(min(n*float64(unit), longest))), err == nil && n >= 0
	}
	if t, ok := after("Retry-After-Ms", time.Millisecond); ok {
		return t
	}
	if t, ok := after("Retry-After", time.Second); ok {
		return t
	}
	t, _ := http.ParseTime(header.Get("Retry-After"))
	return t
}
