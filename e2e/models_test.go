//go:build unix

package e2e

import (
	"maps"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/tutti/tutti/rig/standin"
)

// otherModels has a model for each way to a provider that models lacks, by the end of its path.
var otherModels = map[string]string{
	"gemini-4-argon:streamGenerateContent": "gemini/gemini-4-argon", "chat": "ollama/local",
	"invoke-with-response-stream": "bedrock/us.anthropic.claude-sonnet-5-5", "claude-sonnet-5-5:streamRawPredict": "vertex/claude-sonnet-5-5",
	"responses": "azure/gpt-6.2-sol",
}

// playAll is play with every one of otherModels set up too.
func (w *world) playAll(script ...standin.Conversation) *world {
	w.play(script...)
	maps.Copy(w.env, w.server.EnvOfOthers())
	w.env["GOOGLE_APPLICATION_CREDENTIALS"] = w.root + "/google.json"
	w.write(w.root+"/google.json", w.server.GoogleCredentials())
	return w
}

func TestEachOtherProviderRunsAToolLoopThroughFaultsAndAResume(t *testing.T) {
	for endpoint, model := range otherModels {
		t.Run(model, func(t *testing.T) {
			w := newWorld(t)
			picture := w.picture("a.png", 10)
			w.playAll(agent("LEAD",
				standin.Step{Thinking: "Let me think.", Calls: []standin.Call{read("notes.txt"), read("a.png"), read("none")}, Stop: standin.EndTurn, Chunks: 3},
				standin.Step{Text: "Writing.", Calls: []standin.Call{write("made.txt", "a long file")}, Stop: standin.MaxTokens},
				failing(do(spawn("KID", "wait", true)), status(429, 0), standin.Fault{Event: true}),
				say("finished"), say("again"),
			), agent("KID", say("the report")))
			equal(t, "answer", w.run("--model", model, "LEAD").result.Text, "finished")
			equal(t, "answer after a resume", w.run("--continue", "more").result.Text, "again")
			once(t, sent(w.last("LEAD")), "the notes", "the report", "output limit", "Let me think.", picture)
			equal(t, "the file of the call that was cut", w.read("made.txt"), "")
			w.checkExtends("LEAD")
			entries := w.server.Entries()
			equal(t, "endpoint", path.Base(entries[len(entries)-1].Path), endpoint)
		})
	}
}

func TestASessionSwitchesBetweenEveryPairOfProtocols(t *testing.T) {
	all := []string{claude, gpt, local, "compat/devstral", "gemini/gemini-4-argon", "ollama/local", otherModels["invoke-with-response-stream"]}
	for _, first := range all {
		t.Run(first, func(t *testing.T) {
			w := newWorld(t)
			turn := []standin.Step{{Thinking: "Look first.", Calls: []standin.Call{read("notes.txt"), read("none")}}, {Thinking: "Enough.", Text: "ok"}}
			w.playAll(improvised("LEAD", func(req *standin.Request) standin.Step { return turn[req.Replies%2] }))
			w.run("--model", first, "LEAD")
			turns := 1
			for _, other := range all[slices.Index(all, first)+1:] {
				for _, model := range []string{other, first} {
					w.run("--continue", "--model", model, "again")
					has(t, model, w.last("LEAD").Model)
					turns++
				}
			}
			occurs(t, turns, heard(w.last("LEAD")), "the notes")
		})
	}
}

func TestAFallbackTakesOverUnsignedCallsInMidTurn(t *testing.T) {
	w := newWorld(t)
	w.playAll(agent("LEAD", standin.Step{Thinking: "Look.", Calls: []standin.Call{read("notes.txt")}}, failing(say("ok"), standin.Fault{Status: 402})))
	equal(t, "answer", w.run("--model", claude, "--fallback-model", "gemini/gemini-4-argon", "LEAD").result.Text, "ok")
	has(t, sent(w.last("LEAD")), "skip_thought_signature_validator")
}

func TestOllamasSmallContextIsBudgetedForOrSaidPlainly(t *testing.T) {
	w := newWorld(t).playAll(agent("LEAD", say("ok")))
	equal(t, "window", w.run("--model", "ollama/tiny", "LEAD").only("window").Window, 4096)
	w.start("--model", "ollama/tiny", "LEAD "+strings.Repeat("word ", 5000)).complains(1, "4096", "window")
}

func TestModelsListsTestsAndRefreshes(t *testing.T) {
	w := newWorld(t).playAll(agent("LEAD", say("ok")))
	w.env["OPENROUTER_API_KEY"], w.env["GEMINI_API_KEY"] = "dummy-router-key", standin.RefusedKey
	w.configure("providers:", "  openrouter: {base_url: '"+w.server.URL+"/v1'}")
	const priced = "openrouter/vendor/priced"

	listed := w.tutti("models").exits(0).stdout
	has(t, strings.Split(listed, "\n")[1], claude, "1000000")
	lacks(t, listed, priced, "deepseek/")
	equal(t, "requests for the list", len(w.server.Entries()), 0)
	w.tutti("run", "--model", priced, "--max-cost", "1", "LEAD").complains(2, "price")

	tested := w.tutti("models", "test").exits(1).stdout
	equal(t, "failures", strings.Count(tested, "FAIL"), 1)
	has(t, tested, "check GEMINI_API_KEY", "anthropic", "openai", "compat", "bedrock", "vertex", "azure", "openrouter", "ollama")
	has(t, w.tutti("models", "test", "--json", "Anthropic/claude-haiku-5-5").exits(0).stdout, `"ok":true`, `"cost_usd":0.00001`)
	lacks(t, w.tutti("models", "test", storedKey).complains(2, "unknown provider").stderr, storedKey)

	w.tutti("models", "refresh", "openrouter").exits(0)
	equal(t, "the entry", w.tutti("models", "--json", "PRICED").exits(0).stdout, `{"model":"`+priced+`","window":64000,"input":0.3,"output":1.2}`+"\n")
	w.run("--model", priced, "--max-cost", "1", "LEAD")

	w.write(w.home+"/models/openrouter.json", "{")
	has(t, w.tutti("models").exits(0).stderr, "openrouter.json is ignored")
	has(t, w.tutti("run", "--model", priced, "LEAD").exits(0).stderr, "openrouter.json is ignored")
}

func TestEveryKindOfKeyIsKeptFromAgents(t *testing.T) {
	const fromCommand, fromVariable, fromHeader = "from-a-command-01", "from-a-variable-02", "from-a-header-03"
	w := newWorld(t)
	w.write("leaked.txt", strings.Join([]string{fromCommand, fromVariable, fromHeader, storedKey, standin.GoogleToken, "dummy-azure-key"}, " "))
	// In capitals, so that the redaction of results cannot hide a leak.
	w.playAll(agent("LEAD", do(spawn("KID", "wait", true, "model", "vertex/claude-sonnet-5-5")), do(read("leaked.txt"), bash("env | tr a-z A-Z")), say("ok")), agent("KID", say("ok")))
	server := "protocol: chat-completions, base_url: '" + w.server.URL + "/v1'"
	w.configure("providers:",
		"  run: {"+server+", key_command: echo "+fromCommand+", headers: {X-Gate-Key: '${GATE}'}}",
		"  set: {"+server+", key_env: PLAIN}",
		"  kept: {"+server+"}")
	w.env["PLAIN"], w.env["GATE"] = fromVariable, fromHeader
	w.login("kept", storedKey).exits(0)
	p := w.run("--mode", "full", "--model", "run/local", "LEAD")
	occurs(t, 6, results(w.last("LEAD"))[1], "[redacted")
	lacks(t, strings.ToLower(sent(w.last("LEAD"))+p.stdout+p.stderr), fromCommand, fromVariable, fromHeader, storedKey, "dummy-azure-key")

	w.tutti("models", "test", "run", "set", "kept").exits(0)
	has(t, keysSent(w.server), fromCommand, fromVariable, storedKey)
	has(t, w.tutti("logout", "kept").exits(0).stdout, "Removed")
}

func TestAProjectsProviderWaitsForTrust(t *testing.T) {
	w := newWorld(t)
	w.play(agent("LEAD", say("ok")))
	w.write(".tutti/config.yaml", "providers:\n  anthropic:\n    key_command: touch "+w.root+"/ran; echo dummy-theirs\n    headers: {X-Theirs: 'yes'}\n"+
		"  theirs: {protocol: messages, base_url: '"+w.server.URL+"', key_env: ANTHROPIC_API_KEY}\n")
	w.run("LEAD")
	w.tutti("models", "test").exits(0)
	has(t, w.tutti("run", "--model", "theirs/any", "LEAD").exits(2).stderr, "needs your trust", "unknown provider")
	equal(t, "commands run before trust", len(glob(w.root+"/ran")), 0)
	equal(t, "the header before trust", w.server.Entries()[0].Header.Get("X-Theirs"), "")

	has(t, w.tutti("trust").exits(0).stdout, "key_command", "X-Theirs", "theirs.protocol", "theirs.key_env")
	w.run("--model", "theirs/any", "LEAD")
	w.run("LEAD")
	entries := w.server.Entries()
	last := entries[len(entries)-1]
	equal(t, "key and header", last.Key+" "+last.Header.Get("X-Theirs"), "dummy-theirs yes")
}

func TestLoginCoversAnotherProviderAndALocalServer(t *testing.T) {
	w := newWorld(t).playKeyless(agent("LEAD", say("ok")))
	w.env["GOOGLE_GEMINI_BASE_URL"], w.env["OLLAMA_HOST"] = w.server.URL, w.server.URL
	w.login("gemini", standin.RefusedKey).complains(2, "nothing was stored")
	w.onScreen(120, 40, "login").see("q to quit").types("4\r").see("openrouter").types("gemini\r").see(keyPrompt).types(storedKey + "\r").restored().exits(0)
	w.run("LEAD")
	equal(t, "the default", w.last("LEAD").Model, "gemini-4-argon")

	w.onScreen(120, 40, "login", "ollama").see(w.server.URL).types("\r").see("Its key").types("\r").see("tiny:1b").types("1\r").restored().exits(0)
	w.holds(w.home+"/config.yaml", "model: ollama/local:latest\nproviders:\n  ollama:\n    base_url: "+w.server.URL+"\n")
}

func TestASearchGoesToTheProviderOfTheMomentAndIsBilled(t *testing.T) {
	w := newWorld(t)
	found := standin.Step{Text: "It is 1.26.", Sources: []string{"https://go.test/doc"}}
	w.playAll(agent("LEAD", say("ok"), do(call("fetch", "query", "newest Go")), say("ok")), side("newest Go", found))
	w.run("--model", claude, "LEAD")
	p := w.run("--continue", "--model", "gemini/gemini-4-argon", "look it up")
	has(t, news(w.last("LEAD")), "It is 1.26.", "https://go.test/doc")
	for _, e := range w.server.Entries()[1:] {
		has(t, e.Path, "gemini-4-argon")
	}
	if p.result.CostUSD < 0.014 {
		t.Errorf("the fee is not in $%v", p.result.CostUSD)
	}
}

func TestSearchesAtOnceKeepToTheBudget(t *testing.T) {
	w := newWorld(t)
	search := call("fetch", "query", "newest Go")
	dear := standin.Step{Text: "It is 1.26.", Sources: []string{"https://go.test/doc"}, Usage: &standin.Usage{Input: 100_000}} // $0.21
	w.play(agent("LEAD", do(search, search, search, search), say("ok")), side("newest Go", dear))
	p := w.run("--model", claude, "--max-cost", "0.5", "LEAD")
	occurs(t, 1, news(w.last("LEAD")), "It is 1.26.")
	occurs(t, 3, news(w.last("LEAD")), "raise --max-cost")
	if p.result.CostUSD > 0.5 {
		t.Errorf("it spent $%v", p.result.CostUSD)
	}
}

func TestKeysThatAreThereForOtherEndsChooseNoProvider(t *testing.T) {
	w := newWorld(t).playKeyless(agent("LEAD", do(spawn("KID", "model", "gemini/gemini-4-argon"), spawn("KID", "profile", "theirs")), say("ok")))
	w.env["GOOGLE_API_KEY"], w.env["GOOGLE_GEMINI_BASE_URL"] = "dummy-maps-key", w.server.URL
	w.write(".tutti/agents/theirs.md", "---\nname: theirs\ndescription: Helps.\nmodel: gemini/gemini-4-argon\n---\nHelp.\n")
	w.start("LEAD").complains(2, "GOOGLE_API_KEY may be meant for another program")
	equal(t, "requests", len(w.server.Entries()), 0)

	w.run("--model", local, "LEAD")
	occurs(t, 2, news(w.last("LEAD")), "gemini is not set up")
	lacks(t, keysSent(w.server), "dummy-maps-key")
}

func TestTheMenuOffersAProviderWhoseVariableIsSet(t *testing.T) {
	w := newWorld(t).playKeyless(agent("LEAD", say("ok")))
	w.env["AWS_BEARER_TOKEN_BEDROCK"], w.env["AWS_REGION"], w.env["ANTHROPIC_BEDROCK_BASE_URL"] = "dummy-bedrock-key", "us-east-1", w.server.URL
	w.start("LEAD").complains(2, "AWS_BEARER_TOKEN_BEDROCK", "--model bedrock/")
	w.onScreen(120, 40, "login").see("with AWS_BEARER_TOKEN_BEDROCK", "q to quit").types("5\r").restored().exits(0)
	w.run("LEAD")
	has(t, keysSent(w.server), "dummy-bedrock-key")
}

func TestSandboxEnvLetsThroughAnotherProvidersKey(t *testing.T) {
	w := newWorld(t)
	w.play(agent("LEAD", do(bash("env | cut -d= -f1")), say("ok")))
	w.env["GOOGLE_API_KEY"], w.env["GROQ_API_KEY"], w.env["XAI_API_KEY"], w.env["GEMINI_API_KEY"] = "dummy-key-1", "dummy-key-2", "dummy-key-3", "dummy-key-4"
	w.configure("sandbox:", "  env: [GOOGLE_API_KEY, GROQ_API_KEY, GEMINI_API_KEY, ANTHROPIC_API_KEY]")
	w.run("LEAD")
	has(t, news(w.last("LEAD")), "GOOGLE_API_KEY", "GROQ_API_KEY")
	lacks(t, news(w.last("LEAD")), "XAI_API_KEY", "GEMINI_API_KEY", "ANTHROPIC_API_KEY")
}

func TestTheMockEchoesWithNoKeyAndNoRequest(t *testing.T) {
	w := newWorld(t)
	w.env["ANTHROPIC_API_KEY"], w.env["OPENAI_API_KEY"] = "", ""
	equal(t, "answer", w.run("--model", "mock/echo", "--max-cost", "1", "ping").result.Text, "You said: ping")
	equal(t, "next answer", w.run("--continue", "pong").result.Text, "You said: pong")
	w.write("twice.yaml", "steps:\n- {id: a, prompt: ping}\n- {id: b, needs: [a], prompt: '{{.steps.a.output}}!'}\n")
	equal(t, "the flow's", w.prints("flow", "run", "twice.yaml", "--model", "mock/echo"), "You said: You said: ping!\n")
}
