package provider

import (
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tutti/tutti/internal/chat"
)

func TestErrorsAreClassified(t *testing.T) {
	for _, tc := range []struct {
		status int // 0 sends the body as an event
		body   string
		kind   chat.FailureKind
		window int
		says   string
	}{
		{429, `{"type":"error","error":{"type":"rate_limit_error","message":"m","details":{"error_code":"enforced_spend_limit_reached"}}}`, chat.Billing, 0, "spend limit"},
		{400, `{"error":{"type":"invalid_request_error","message":"Your credit balance is too low to access the API."}}`, chat.Billing, 0, "add credit"},
		{400, `{"error":{"type":"invalid_request_error","message":"You have reached your specified API usage limits."}}`, chat.Billing, 0, ""},
		{402, `{"error":{"code":402,"message":"Insufficient credits"}}`, chat.Billing, 0, ""},
		{0, `{"type":"error","error":{"type":"insufficient_quota","code":"project_spend_limit_exceeded"}}`, chat.Billing, 0, ""},
		{429, `{"error":{"type":"rate_limit_error","details":{"error_code":"ramp_limit_exceeded"}}}`, chat.RateLimited, 0, "providers.compat.requests_per_minute"},
		{0, `{"error":{"code":429,"message":"Provider returned error","metadata":{"raw":"slow down"}}}`, chat.RateLimited, 0, "slow down"},
		{200, `{"error":{"code":"rate_limit_exceeded"}}`, chat.RateLimited, 0, ""},
		{0, `{"error":{"type":"overloaded_error","message":"Overloaded"}}`, chat.Overloaded, 0, "--fallback-model"},
		{503, `{"error":{"code":"server_is_overloaded"}}`, chat.Overloaded, 0, ""},
		{502, "<html>\n<b>Bad\x1b gateway</b>" + strings.Repeat("x", 5000), chat.ServerError, 0, "<html> <b>Bad gateway"},
		{408, ``, chat.ServerError, 0, "HTTP 408"},
		{0, `{"error":"llama runner process has terminated"}`, chat.ServerError, 0, "has terminated"},
		{0, `{"choices":[{"finish_reason":"error","error":{"code":502,"message":"upstream"}}]}`, chat.ServerError, 0, "upstream"},
		{0, `{"error":{"code":"invalid_prompt","message":"No."}}`, chat.Rejected, 0, ""},
		{401, `{"error":{"message":"Incorrect API key provided: ` + testKey + `"}}`, chat.Unauthorized, 0, "provided: [key]; check OPENAI_API_KEY"},
		{404, `{"type":"error","error":{"type":"not_found_error","message":"model: claude-nope"}}`, chat.UnknownModel, 0, "--model"},
		{400, `{"error":{"code":"model_not_found","message":"m"}}`, chat.UnknownModel, 0, ""},
		{404, `{"error":{"message":"model \"qwen\" not found, try pulling it first"}}`, chat.UnknownModel, 0, "try pulling"},
		{404, `404 page not found`, chat.Rejected, 0, "http://model.test/v1/chat/completions did not answer as this API does"},
		{200, `<!doctype html><title>Welcome</title>`, chat.Rejected, 0, "check OPENAI_BASE_URL"},
		{400, `{"error":{"message":"prompt is too long: 250000 tokens > 200000 maximum"}}`, chat.Overflow, 200_000, `models."compat/qwen".window`},
		{400, `{"error":{"message":"input length and max_tokens exceed context limit: 190000 + 32000 > 200000"}}`, chat.Overflow, 200_000, ""},
		{400, `{"object":"error","message":"This model's maximum context length is 8192 tokens. However, you requested 9000"}`, chat.Overflow, 8192, ""},
		{400, `{"error":{"code":400,"type":"exceed_context_size_error","message":"m","n_prompt_tokens":5000,"n_ctx":4096}}`, chat.Overflow, 4096, ""},
		{400, `[{"error":{"message":"The input token count (9) exceeds the maximum number of tokens allowed (8)."}}]`, chat.Overflow, 8, ""},
		{0, `{"error":{"code":"context_length_exceeded","message":"Your input exceeds the context window of this model."}}`, chat.Overflow, 0, ""},
		{413, `{"error":{"type":"request_too_large"}}`, chat.Overflow, 0, ""},
		{400, `{"error":{"type":"invalid_request_error","message":"tools.0.name: too long"}}`, chat.Rejected, 0, "tools.0.name"},
	} {
		synctest.Test(t, func(t *testing.T) {
			handler := func(w http.ResponseWriter, _ *http.Request) {
				w.WriteHeader(tc.status)
				_, _ = io.WriteString(w, tc.body)
			}
			if tc.status == 0 {
				handler = streaming(tc.body)
			}
			f := newAgent(t, inMemory(t, Options{Patience: time.Second}, http.HandlerFunc(handler)), compatRef).fail(tc.kind, tc.says)
			if f.Window != tc.window || f.Status != tc.status || len(f.Message) > 1000 || strings.Contains(f.Message, testKey) {
				t.Errorf("%d %s: got %+v", tc.status, tc.body, f)
			}
		})
	}
}

func TestAResetThatIsNotInRetryAfterCounts(t *testing.T) {
	const inFiveHours = "946702800000" // by synctest's clock
	for _, tc := range []struct {
		header http.Header
		body   string
		says   string
	}{
		{nil, `{"error":{"message":"Rate limit reached on tokens per day. Please try again in 3h12m5.2s. Visit us."}}`, "(in 3h12m5s)"},
		{nil, `{"error":{"message":"m","metadata":{"headers":{"X-RateLimit-Remaining":"0","X-RateLimit-Reset":"` + inFiveHours + `"}}}}`, "(in 5h0m0s)"},
		{http.Header{"X-Ratelimit-Remaining": {"0"}, "X-Ratelimit-Reset": {inFiveHours}}, `{}`, "(in 5h0m0s)"},
		{http.Header{"X-Ratelimit-Remaining": {"7"}, "X-Ratelimit-Reset": {inFiveHours}}, `{}`, "gave up after"},
		{http.Header{"X-Ratelimit-Remaining": {"0"}, "X-Ratelimit-Reset": {"30"}}, `{}`, "gave up after"},
		{http.Header{"Retry-After": {"7200"}}, `{"error":{"message":"Try again in 1s."}}`, "(in 2h0m0s)"},
	} {
		synctest.Test(t, func(t *testing.T) {
			r := inMemory(t, Options{Patience: time.Minute}, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				maps.Copy(w.Header(), tc.header)
				w.WriteHeader(http.StatusTooManyRequests)
				_, _ = io.WriteString(w, tc.body)
			}))
			newAgent(t, r, compatRef).fail(chat.RateLimited, tc.says)
		})
	}
}

func TestRedirectIsNotFollowed(t *testing.T) {
	r := inMemory(t, Options{}, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Host != "model.test" {
			t.Errorf("a request went to %s", r.Host)
		}
		http.Redirect(w, r, "http://other.test/v1/messages", http.StatusTemporaryRedirect)
	}))
	newAgent(t, r, claudeRef).fail(chat.Rejected, "redirects to http://other.test", "check ANTHROPIC_BASE_URL")
}

func TestUnreachableServer(t *testing.T) {
	gone, untrusted := httptest.NewServer(nil), httptest.NewUnstartedServer(nil)
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	gone.Close()
	for url, retryable := range map[string]bool{gone.URL: true, untrusted.URL: false} {
		withPassword := strings.Replace(url, "://", "://user:hunter2@", 1)
		r := New(Options{Getenv: env(nil), Patience: time.Millisecond, Providers: map[string]Endpoint{"compat": {BaseURL: withPassword}}})
		f := newAgent(t, r, compatRef).fail(chat.Unreachable, "cannot reach "+url, "providers.compat.base_url")
		if f.Retryable != retryable || strings.Contains(f.Message, "hunter2") {
			t.Errorf("got %+v", f)
		}
		r.Close()
	}
}
