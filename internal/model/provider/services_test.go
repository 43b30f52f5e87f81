package provider

import (
	"fmt"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/rig/standin"
)

// intercepted returns the request for a reply, which goes nowhere.
func intercepted(t *testing.T, opts Options, ref string, vars ...string) (sent *http.Request) {
	set := map[string]string{}
	for i := 0; i < len(vars); i += 2 {
		set[vars[i]] = vars[i+1]
	}
	opts.Getenv, opts.Transport = env(set), roundTripFunc(func(req *http.Request) (*http.Response, error) {
		sent = req
		return &http.Response{StatusCode: http.StatusBadRequest, Body: http.NoBody}, nil
	})
	newAgent(t, New(opts), ref).fail(chat.Rejected)
	return sent
}

func TestEachProvidersAddressAndKey(t *testing.T) {
	const vertexModels = "/v1/projects/p/locations/"
	token := []string{Stored + "vertex", "t", "GOOGLE_CLOUD_PROJECT", "p"}
	for _, tc := range []struct {
		ref         string
		vars        []string
		url, header string
	}{
		{"gemini/a b?", []string{"GOOGLE_API_KEY", "k"}, "https://generativelanguage.googleapis.com/v1beta/models/a%20b%3F:streamGenerateContent?alt=sse", "X-Goog-Api-Key: k"},
		{"gemini/a", []string{"GOOGLE_API_KEY", "maps", Stored + "gemini", "k"}, "https://generativelanguage.googleapis.com/v1beta/models/a:streamGenerateContent?alt=sse", "X-Goog-Api-Key: k"},
		{"bedrock/arn:aws:bedrock/x", []string{"AWS_BEARER_TOKEN_BEDROCK", "k", "AWS_REGION", "eu-west-1"}, "https://bedrock-runtime.eu-west-1.amazonaws.com/model/arn:aws:bedrock%2Fx/invoke-with-response-stream", "Authorization: Bearer k"},
		{"vertex/claude-x@1", token, "https://aiplatform.googleapis.com" + vertexModels + "global/publishers/anthropic/models/claude-x@1:streamRawPredict", "Anthropic-Version: "},
		{"vertex/claude-x", append(token, "CLOUD_ML_REGION", "eu"), "https://aiplatform.eu.rep.googleapis.com" + vertexModels + "eu/publishers/anthropic/models/claude-x:streamRawPredict", "X-Api-Key: "},
		{"vertex/gemini-x", append(token, "CLOUD_ML_REGION", "us-east5"), "https://us-east5-aiplatform.googleapis.com" + vertexModels + "us-east5/publishers/google/models/gemini-x:streamGenerateContent?alt=sse", "Authorization: Bearer t"},
		{azureRef, []string{"AZURE_OPENAI_API_KEY", "k", "AZURE_OPENAI_ENDPOINT", "https://r.test/"}, "https://r.test/openai/v1/responses", "Api-Key: k"},
		{azureRef, []string{"AZURE_OPENAI_API_KEY", "eyJk", "AZURE_OPENAI_ENDPOINT", "https://r.test/openai/deployments/d/chat/completions?api-version=1"}, "https://r.test/openai/v1/responses", "Authorization: Bearer eyJk"},
		{"openrouter/a/b", []string{"OPENROUTER_API_KEY", "k"}, "https://openrouter.ai/api/v1/chat/completions", "Authorization: Bearer k"},
		{"deepseek/a", []string{"DEEPSEEK_API_KEY", "k"}, "https://api.deepseek.com/v1/chat/completions", "Authorization: Bearer k"},
		{"groq/a", []string{"GROQ_API_KEY", "k"}, "https://api.groq.com/openai/v1/chat/completions", "Authorization: Bearer k"},
		{"mistral/a", []string{"MISTRAL_API_KEY", "k"}, "https://api.mistral.ai/v1/chat/completions", "Authorization: Bearer k"},
		{"xai/a", []string{"XAI_API_KEY", "k"}, "https://api.x.ai/v1/chat/completions", "Authorization: Bearer k"},
		{"llamacpp/a", []string{"OPENAI_API_KEY", "k"}, "http://localhost:8080/v1/chat/completions", "Authorization: "},
		{"vllm/a", nil, "http://localhost:8000/v1/chat/completions", "Authorization: "},
		{"lmstudio/a", nil, "http://localhost:1234/v1/chat/completions", "Authorization: "},
		{ollamaRef, nil, "http://localhost:11434/api/chat", "Authorization: "},
		{ollamaRef, []string{"OLLAMA_HOST", "0.0.0.0"}, "http://localhost:11434/api/chat", "Authorization: "},
		{ollamaRef, []string{"OLLAMA_HOST", "[::1]:9"}, "http://[::1]:9/api/chat", "Authorization: "},
		{ollamaRef, []string{"OLLAMA_HOST", "https://o.test/v1/", "OLLAMA_API_KEY", "k"}, "https://o.test/api/chat", "Authorization: Bearer k"},
		{"mine/a", []string{"MINE", "k", "TEAM", "t", "GEMINI_API_KEY", "other"}, "https://g.test/x/v1beta/models/a:streamGenerateContent?v=1&alt=sse", "X-Goog-Api-Key: k"},
		{"mine/a", []string{"MINE", "k", "TEAM", "t"}, "https://g.test/x/v1beta/models/a:streamGenerateContent?v=1&alt=sse", "X-Team: team t for $5"},
	} {
		own := Endpoint{Protocol: "gemini", BaseURL: "https://g.test/x?v=1", KeyEnv: "MINE", Headers: map[string]string{"X-Team": "team ${TEAM} for $5"}}
		sent := intercepted(t, Options{Providers: map[string]Endpoint{"mine": own}}, tc.ref, tc.vars...)
		if name, want, _ := strings.Cut(tc.header, ": "); sent.URL.String() != tc.url || sent.Header.Get(name) != want {
			t.Errorf("%s: got %s with %v\nwant %s with %s", tc.ref, sent.URL, sent.Header, tc.url, tc.header)
		}
	}
}

func TestWhatAProviderStillNeedsIsNamed(t *testing.T) {
	for ref, says := range map[string]string{
		"bedrock/a": "set AWS_REGION", "vertex/a": "set ANTHROPIC_VERTEX_PROJECT_ID", "azure/a": "set AZURE_OPENAI_ENDPOINT", "groq/a": "set GROQ_API_KEY",
		"keyed/a": "set MINE", "headed/a": "needs TEAM", "limited/a": `unknown provider "limited"`, "test/a": "unknown provider", "codex/a": "installed program", "mock/a": "mock/echo",
	} {
		_, err := New(Options{Getenv: env(nil), Providers: map[string]Endpoint{
			"keyed":   {Protocol: "messages", BaseURL: "http://a.test", KeyEnv: "MINE"},
			"headed":  {Protocol: "messages", BaseURL: "http://a.test", Headers: map[string]string{"X-Team": "${TEAM}"}},
			"limited": {MaxConcurrent: 1}, "test": {Protocol: "messages", BaseURL: "http://a.test"},
		}}).Model(ref)
		wantPhrases(t, fmt.Sprint(err), says)
	}
}

// presets plays a script for the providers of Chat Completions, at effort max.
func presets(t *testing.T, script ...standin.Conversation) *recording {
	opts := Options{Effort: "max", Providers: map[string]Endpoint{}, Getenv: env(testEnv())}
	for _, name := range []string{"openrouter", "deepseek", "groq", "mistral", "xai", "vllm"} {
		opts.Providers[name] = Endpoint{BaseURL: "http://model.test/v1", KeyEnv: "OPENAI_API_KEY"}
	}
	return play(t, opts, script...)
}

func TestEachProviderGetsWhatItTakes(t *testing.T) {
	for ref, want := range map[string]map[string]string{
		"openrouter/anthropic/claude-x": {"transforms": "[]", "cache_control.type": `"ephemeral"`},
		"openrouter/vendor/x":           {"transforms": "[]", "cache_control": ""},
		"deepseek/any":                  {"reasoning_effort": `"max"`, "messages.2.reasoning_content": `""`},
		"groq/kimi":                     {"reasoning_effort": ""},
		"groq/openai/gpt-oss-120b":      {"reasoning_effort": `"high"`},
		"xai/grok-4.3":                  {"reasoning_effort": ""},
		"mistral/devstral":              {"reasoning_effort": "", "stream_options": ""},
		geminiRef:                       {"generationConfig": `{"thinkingConfig":{"includeThoughts":true,"thinkingLevel":"HIGH"}}`},
		"gemini/gemini-2.5-pro":         {"generationConfig.thinkingConfig": `{"includeThoughts":true,"thinkingBudget":16384}`},
		"gemini/gemma-4":                {"generationConfig": ""},
		ollamaRef:                       {"options": `{"num_ctx":32768}`, "truncate": "false", "shift": "false", "think": ""},
		"ollama/gpt-oss:20b":            {"think": `"high"`},
		bedrockRef:                      {"anthropic_version": `"2026-10-21"`, "cache_control": "", "messages.2.content.0.cache_control.type": `"ephemeral"`},
		"bedrock/us.anthropic.claude-haiku-4-5-20251001-v1:0": {"anthropic_version": `"bedrock-2023-05-31"`, "thinking.type": `"enabled"`, "tools.0.eager_input_streaming": ""},
		"vertex/claude-opus-4-6":                              {"anthropic_version": `"vertex-2023-10-16"`, "stream": "true"},
		"vertex/gemini-3.8-flash":                             {"contents.0.role": `"user"`, "contents.1.parts.#.functionCall.id": "[]", "contents.2.parts.0.functionResponse.id": ""},
	} {
		server := presets(t, steps(standin.Step{Calls: []standin.Call{readCall}}))
		a := newAgent(t, server.Registry, ref)
		a.step()
		a.step()
		for path, value := range want {
			if got := gjson.Get(server.lastBody(), path).Raw; got != value {
				t.Errorf("%s: %s is %q, want %q", ref, path, got, value)
			}
		}
	}
}

func TestEachProvidersStreamIsRead(t *testing.T) {
	const end = `"choices":[{"delta":{"content":"ok"},"finish_reason":"stop"}]`
	for _, tc := range []struct {
		ref, event string
		want       chat.Usage
	}{
		{"openrouter/x", `{` + end + `,"usage":{"prompt_tokens":5,"completion_tokens":2,"cost":0.25}}`, chat.Usage{Input: 5, Output: 2, CostUSD: 0.25}},
		{"groq/x", `{` + end + `,"x_groq":{"usage":{"prompt_tokens":5,"completion_tokens":2,"cost":9}}}`, chat.Usage{Input: 5, Output: 2, Unpriced: true}},
		{"xai/x", `{` + end + `,"usage":{"prompt_tokens":5,"completion_tokens":2,"total_tokens":17}}`, chat.Usage{Input: 5, Output: 12, Unpriced: true}},
		{"mistral/x", `{"choices":[{"delta":{"content":[{"type":"thinking","thinking":[{"text":"hm"}]},{"type":"text","text":"ok"}]},"finish_reason":"stop"}]}`, chat.Usage{Unpriced: true}},
	} {
		name, _, _ := strings.Cut(tc.ref, "/")
		r := inMemory(t, Options{Providers: map[string]Endpoint{name: {BaseURL: "http://model.test", KeyEnv: "OPENAI_API_KEY"}}}, streaming(tc.event))
		if got := newAgent(t, r, tc.ref).step(); got.Usage != tc.want || got.Message.Text() != "ok" {
			t.Errorf("%s: got %+v", tc.ref, got)
		}
	}
}

func TestEachProvidersRefusalsAreUnderstood(t *testing.T) {
	for _, tc := range []struct {
		status int
		body   string
		kind   chat.FailureKind
		window int
	}{
		{400, `{"error":{"code":400,"message":"API key not valid.","details":[{"reason":"API_KEY_INVALID"}]}}`, chat.Unauthorized, 0},
		{429, `{"error":{"code":429,"details":[{"violations":[{"quotaId":"GenerateRequestsPerDayPerProject"}]},{"retryDelay":"3s"}]}}`, chat.Billing, 0},
		{400, `{"error":{"message":"Function call is missing a thought_signature in functionCall parts."}}`, chat.StaleThinking, 0},
		{400, `{"message":"The provided model identifier is invalid."}`, chat.UnknownModel, 0},
		{404, `{"error":{"code":"DeploymentNotFound","message":"The API deployment for this resource does not exist."}}`, chat.UnknownModel, 0},
		{404, `{"error":"model 'qwen' not found"}`, chat.UnknownModel, 0},
		{400, `{"error":"{\"error\":{\"message\":\"request (2622 tokens) exceeds the available context size (512 tokens)\"}}"}`, chat.Overflow, 512},
		{400, `{"code":"Client specified an invalid argument","error":"Incorrect API key provided: xa***"}`, chat.Unauthorized, 0},
		{400, `{"error":"This model's maximum prompt length is 131072 but the request contains 140000 tokens."}`, chat.Overflow, 131_072},
		{400, `{"message":"Prompt contains 40000 tokens, too large for model with 32768 maximum context length"}`, chat.Overflow, 32_768},
		{400, `{"error":"Trying to keep the first 5000 tokens. However, the model is loaded with context length of only 4096 tokens"}`, chat.Overflow, 4096},
		{400, `{"error":"Cannot truncate prompt with n_keep (15028) >= n_ctx (7424)"}`, chat.Overflow, 7424},
		{200, `{"error":{"message":"Context size has been exceeded."}}`, chat.Overflow, 0},
		{400, `{"error":{"message":"Failed to call a function.","type":"invalid_request_error","code":"tool_use_failed"}}`, chat.ServerError, 0},
	} {
		if c := parseComplaint(tc.status, tc.body); c.kind() != tc.kind || c.window() != tc.window {
			t.Errorf("%s: got %s, window %d", tc.body, c.kind(), c.window())
		}
	}
}

func TestARequestAboveTheMinutesLimitIsNeitherRetriedNorCompacted(t *testing.T) {
	for _, status := range []int{413, 429} { // Groq's, and OpenAI's
		body := `{"error":{"message":"Request too large for model x on tokens per minute (TPM): Limit 8000, Requested 14810","type":"tokens","code":"rate_limit_exceeded"}}`
		a := newAgent(t, play(t, Options{}, faulty(standin.Fault{Status: status, Body: []byte(body)})).Registry, compatRef)
		a.fail(chat.RateLimited, "Limit 8000", "window below it")
	}
}

func TestTheUsersHeaderWinsOverACommandsKey(t *testing.T) {
	own := Endpoint{Protocol: "messages", BaseURL: "https://g.test", KeyCommand: "echo upstream-key", Headers: map[string]string{"Authorization": "Basic gateway"}}
	if h := intercepted(t, Options{Providers: map[string]Endpoint{"mine": own}}, "mine/a").Header; h.Get("Authorization") != "Basic gateway" || h.Get("X-Api-Key") != "upstream-key" {
		t.Errorf("got %v", h)
	}
}

func TestGeminisStatedDelayIsObeyed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limited := standin.Fault{Status: 429, Body: []byte(`{"error":{"code":429,"details":[{"violations":[{"quotaId":"PerMinute"}]},{"retryDelay":"37.5s"}]}}`)}
		a, start := newAgent(t, play(t, Options{}, faulty(limited)).Registry, geminiRef), time.Now()
		a.step()
		wantElapsed(t, start, 37500*time.Millisecond, 38*time.Second)
	})
}

func TestGeminisSignedPartsGoBackAsTheyCame(t *testing.T) {
	var body []byte
	a := newAgent(t, inMemory(t, Options{}, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body = readAll(r)
		streaming(`{"candidates":[{"content":{"parts":[{"text":"o"},{"text":"né "},{"text":"two","thoughtSignature":"A"},{"text":" three"}]}}]}`,
			`{"candidates":[{"content":{"parts":[{"text":"","thoughtSignature":"B"}]},"finishReason":"STOP"}]}`)(w, r)
	})), geminiRef)
	if got := a.step().Message.Text(); got != "oné two three" {
		t.Errorf("the text is %q", got)
	}
	a.Messages = append(throughJSON(t, a.Messages), chat.Say(chat.User, "More."))
	a.step()
	wantPhrases(t, string(body), `[{"text":"oné "},{"text":"two","thoughtSignature":"A"},{"text":" three"},{"text":"","thoughtSignature":"B"}]`)
}

func TestGeminisContinuationMakesOneReplyAndBillsBothRequests(t *testing.T) {
	step := standin.Step{Text: "first last!", Stop: standin.Continuation, Calls: []standin.Call{readCall}, Usage: &standin.Usage{Input: 1000, Output: 100}}
	server := play(t, Options{}, steps(step))
	a := newAgent(t, server.Registry, geminiRef)
	a.MaxOutput = 500
	got := a.step()
	if u := got.Usage; got.Message.Text() != step.Text || got.Stop != chat.Finished || u.Input != 1000 || u.Output != 200 || math.Abs(u.CostUSD-0.006) > 1e-9 {
		t.Errorf("got %+v", got)
	}
	wantPhrases(t, server.lastBody(), `"maxOutputTokens":400`)
	a = newAgent(t, server.Registry, geminiRef)
	if a.MaxOutput = 100; a.step().Stop != chat.Cut {
		t.Error("the reply went on beyond its limit")
	}
}

func TestGeminisMalformedCallIsAskedForAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newAgent(t, play(t, Options{}, faulty(standin.Fault{Stop: "MALFORMED_FUNCTION_CALL"})).Registry, geminiRef)
		if got := a.step(); got.Stop != chat.Finished || len(a.eventsOf(chat.Retrying)) != 1 {
			t.Errorf("got %+v after %v", got, a.eventsOf(chat.Retrying))
		}
	})
}

func TestACloudsModelsTakeTheirMakersFacts(t *testing.T) {
	r := play(t, Options{}).Registry
	for ref, want := range map[string]float64{
		"bedrock/global.anthropic.claude-opus-4-6-v1": 25, "bedrock/us.anthropic.claude-haiku-4-5-20251001-v1:0": 5.5,
		"vertex/claude-sonnet-4-5@20250929": 15, "vertex/gemini-3.8-flash": 3.75, azureRef: 10, ollamaRef: 0,
	} {
		m, _ := r.Model(ref)
		if rates, priced := m.Rates(0); !priced || math.Abs(rates.Output*million-want) > 1e-9 {
			t.Errorf("%s: got %+v, %v", ref, rates, priced)
		}
	}
}

func TestSibling(t *testing.T) {
	for _, tc := range [][3]string{
		{claudeRef, "opus", "anthropic/claude-opus-5-6"}, {bedrockRef, "haiku", "bedrock/us.anthropic.claude-haiku-5-5"},
		{vertexRef, "claude-opus-4-6", "vertex/claude-opus-4-6"}, {gptRef, "opus", gptRef}, {claudeRef, "inherit", claudeRef},
	} {
		if got := Sibling(tc[0], tc[1]); got != tc[2] {
			t.Errorf("%v: got %s", tc, got)
		}
	}
}

func TestARefreshedListGivesPricesUntilItBreaksOrTheServerChanges(t *testing.T) {
	const ref = "openrouter/vendor/priced"
	var warned string
	opts := Options{Cache: t.TempDir(), Warn: func(w string) { warned = w }, Models: map[string]Info{ref: {Output: new(7.0)}}}
	at := func(url string) *Registry {
		opts.Providers = map[string]Endpoint{"openrouter": {BaseURL: url, KeyEnv: "OPENAI_API_KEY"}}
		return play(t, opts).Registry
	}
	describe := func(r *Registry) string {
		m, _ := r.Model(ref)
		_, priced := m.Rates(0)
		offers, err := r.Offers()
		return fmt.Sprint(m.Window(), priced, offers, err)
	}
	if ids, err := at("http://model.test/v1").Refresh(t.Context(), "openrouter"); len(ids) != 2 || err != nil {
		t.Fatal(ids, err)
	}
	wantPhrases(t, describe(at("http://model.test/v1")), "64000 true", "{"+ref+" 64000 0.3 7 true}", "{openrouter/openrouter/auto 2000000 0 0 false}")
	wantPhrases(t, describe(at("http://other.test/v1")), "128000 false", "<nil>")
	for _, text := range []string{`{"address":"x","mod`, `{}`, `{"address":"x","models":[{"id":"a","input":-1}]}`} {
		warned = ""
		if err := os.WriteFile(filepath.Join(opts.Cache, "openrouter.json"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		wantPhrases(t, describe(at("http://model.test/v1")), "128000 false", "openrouter.json is ignored")
		wantPhrases(t, warned, "tutti models refresh openrouter")
	}
}

func TestEachProviderListsItsModels(t *testing.T) {
	r := play(t, Options{}).Registry
	for name, want := range map[string]string{
		"gemini": "[gemini-9]", "ollama": "[local:latest tiny:1b]", "bedrock": "[us.anthropic.claude-opus-5-5]", "vertex": "[claude-opus-5-5]", "azure": "[local local-large:70b]",
	} {
		if ids, err := r.List(t.Context(), name); fmt.Sprint(ids) != want {
			t.Errorf("%s: got %v, %v", name, ids, err)
		}
	}
}

func TestSearchReportsSourcesAndItsFee(t *testing.T) {
	found := standin.Step{Text: "It is 1.26.", Sources: []string{"https://go.test/a", "https://go.test/a"}, Usage: &standin.Usage{Input: 1000}}
	for ref, cost := range map[string]float64{claudeRef: 0.012, gptRef: 0.012, geminiRef: 0.016, vertexRef: 0.012} {
		r := play(t, Options{}, standin.Conversation{Side: true, Steps: []standin.Step{found, {Text: "From memory."}}}).Registry
		got, err := r.Search(t.Context(), ref, "newest Go", granted)
		if got.Text != "It is 1.26.\n\nSources:\n- A page https://go.test/a" || math.Abs(got.Usage.CostUSD-cost) > 1e-4 {
			t.Errorf("%s: got %+v, %v", ref, got, err)
		}
		if got, err := r.Search(t.Context(), ref, "again", granted); err == nil || got.Usage.CostUSD == 0 {
			t.Errorf("%s, with no search made: got %+v, %v", ref, got, err)
		}
	}
	for _, ref := range []string{bedrockRef, ollamaRef, compatRef, "claude/opus"} {
		_, err := play(t, Options{}).Search(t.Context(), ref, "newest Go", granted)
		wantPhrases(t, fmt.Sprint(err), "has no web search")
	}
}

func granted(float64) error { return nil }

func TestGeminiBillsEachQueryOnlySince3(t *testing.T) {
	const event = `{"candidates":[{"content":{"parts":[{"text":"ok"}]},"groundingMetadata":{"webSearchQueries":["a","b","c"]},"finishReason":"STOP"}]}`
	for ref, want := range map[string]float64{geminiRef: 0.042, "gemini/gemini-2.5-flash": 0.035} {
		var reserved float64
		got, err := inMemory(t, Options{}, streaming(event)).Search(t.Context(), ref, "newest Go", func(usd float64) error { reserved = usd; return nil })
		if math.Abs(got.Usage.CostUSD-want) > 1e-3 || reserved < want {
			t.Errorf("%s: got %+v, %v, with $%v reserved", ref, got, err, reserved)
		}
	}
}

func TestASearchIsNotPaidForTwice(t *testing.T) {
	const event = `{"candidates":[{"content":{"parts":[{"text":"It is"}]}}],"usageMetadata":{"promptTokenCount":1000}}`
	got, err := inMemory(t, Options{}, streaming(event)).Search(t.Context(), geminiRef, "newest Go", granted)
	if wantPhrases(t, fmt.Sprint(err), "broke off"); got.Usage.Input != 1000 {
		t.Errorf("got %+v", got)
	}
}
