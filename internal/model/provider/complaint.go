package provider

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tutti/tutti/internal/chat"
)

// complaint is an error in the terms that all the protocols share.
type complaint struct {
	status  int // 0 if an event gave none
	message string
	codes   string // every type and code, joined
	detail  gjson.Result
}

func parseComplaint(status int, body string) complaint {
	if !gjson.Valid(body) {
		return complaint{status: status, message: body}
	}
	root := gjson.Parse(body)
	detail := root
	for _, path := range []string{"error", "0.error"} {
		if e := root.Get(path); e.Type != gjson.Null {
			detail = e
		}
	}
	c := complaint{status: status, detail: detail, message: cmp.Or(detail.Get("message").Str, detail.Str, root.Get("detail").Str, root.Get("Message").Str, body)}
	c.codes = detail.Get("type").Str + " " + detail.Get("code").Str + " " + detail.Get("details.error_code").Str + " " + detail.Get("details.#.reason").Raw
	if upstream := detail.Get("metadata.raw").Str; upstream != "" { // OpenRouter's own message says little
		c.message += ": " + upstream
	}
	if status == http.StatusOK && root.Get("error").Type != gjson.Null {
		c.status = 0
	}
	if code := int(detail.Get("code").Int()); c.status == 0 && code >= 400 && code < 600 {
		c.status = code
	}
	return c
}

func (c complaint) kind() chat.FailureKind {
	message := strings.ToLower(c.message)
	says := func(phrases ...string) bool { return containsAny(message, phrases...) }
	coded := func(codes ...string) bool { return containsAny(c.codes, codes...) }
	switch {
	case c.status == http.StatusPaymentRequired, c.isDailyQuota(), coded("insufficient_quota", "spend_limit", "billing_", "credit_balance"),
		says("credit balance is too low", "specified api usage limits", "specified workspace api usage limits"):
		return chat.Billing
	case c.status == http.StatusTooManyRequests, coded("rate_limit", "ramp_limit", "slow_down", "throttlingException"):
		return chat.RateLimited
	case c.status == http.StatusRequestEntityTooLarge, coded("context_length_exceeded", "exceed_context_size", "request_too_large"),
		says("prompt is too long", "input is too long", "exceeds the context window", "maximum context length", "exceed context limit",
			"exceeds the available context size", "exceeds the maximum number of tokens", "exceeds the context length", "longer than the context length",
			"maximum prompt length", "context length of only", "greater than the context length", "context size has been exceeded", ">= n_ctx"):
		return chat.Overflow
	case says("bound to a different conversation", "invalid `signature`", "blocks in the latest assistant message cannot be modified",
		"encrypted content for item", "item with id", "provided without its required", "thought_signature", "thought signature"), coded("invalid_encrypted_content"):
		return chat.StaleThinking
	case coded("model_not_found"), coded("invalid_model", "DeploymentNotFound"), says("not a valid model", "model not exist", "model identifier is invalid"),
		c.status == http.StatusNotFound && c.detail.Exists() && says("model"):
		return chat.UnknownModel
	case c.status == http.StatusUnauthorized, c.status == http.StatusForbidden, coded("authentication_error", "permission_error", "invalid_api_key", "API_KEY_INVALID"),
		says("incorrect api key"):
		return chat.Unauthorized
	case c.status == 529, c.status == http.StatusServiceUnavailable, coded("overloaded", "serviceUnavailableException"):
		return chat.Overloaded
	case c.status >= 500, c.status == http.StatusRequestTimeout, c.status == http.StatusConflict, coded("tool_use_failed"),
		c.status == 0 && !coded("invalid_", "_policy", "validationException"):
		return chat.ServerError
	}
	return chat.Rejected
}

// exceedsRate recognises a request that no wait lets through, as Groq and OpenAI word it.
func (c complaint) exceedsRate() bool { return strings.HasPrefix(c.message, "Request too large for") }

// isDailyQuota recognises a limit of Google's that no wait of minutes lifts.
func (c complaint) isDailyQuota() bool {
	return strings.Contains(c.detail.Get("details.#.violations.#.quotaId").Raw, "PerDay")
}

var statedDelay = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)try again in ((?:[\d.]+(?:h|ms|m|s))+)\b`)
})

// liftsAt returns when a rate limit ends, by what a server says in place of
// Retry-After, or the zero time. Headers such as x-ratelimit-reset-tokens are no
// use: they tell when an allowance is full again, long after a request would pass.
func (c complaint) liftsAt(header http.Header, now time.Time) time.Time {
	if match := statedDelay().FindStringSubmatch(c.message); match != nil { // OpenAI's and Groq's
		if delay, err := time.ParseDuration(match[1]); err == nil {
			return now.Add(delay)
		}
	}
	stated := func(name string) string { // OpenRouter's, which it may put in the body
		return cmp.Or(header.Get(name), c.detail.Get("metadata.headers."+name).String())
	}
	if ms, err := strconv.ParseInt(stated("X-RateLimit-Reset"), 10, 64); err == nil && stated("X-RateLimit-Remaining") == "0" && ms > now.UnixMilli() {
		return time.UnixMilli(ms)
	}
	return time.Time{}
}

var statedWindow = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(?:tokens >|\+ \d+ >|(?:context|prompt) length (?:is|of(?: only)?)|context size \(|n_ctx[ :]+\(?|tokens allowed \(?|model with) ?(\d+)`)
})

// window returns the context size that an overflow states, or 0.
func (c complaint) window() int {
	if n := c.detail.Get("n_ctx").Int(); n > 0 { // llama.cpp
		return int(n)
	}
	var n int
	if match := statedWindow().FindStringSubmatch(c.message); match != nil {
		n, _ = strconv.Atoi(match[1])
	}
	return n
}

func containsAny(s string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(s, part) })
}
