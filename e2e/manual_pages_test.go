//go:build unix

package e2e

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/front/api"
	"github.com/tutti/tutti/rig/chats"
)

// What the pages need beyond a repository and a model that says one thing.

// decodesAs checks that a JSON example has only fields of the value.
func (r *reader) decodesAs(value any) {
	r.takes("json", func(text string) {
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.DisallowUnknownFields()
		must(r.t, decoder.Decode(value))
	})
}

var _ = onPage("docs/api.md", func(r *reader) {
	r.decodesAs(new(struct{ Error api.Error }))
	r.then(func() { equal(r.t, "sessions", len(r.sessions()), 2) })
})

var _ = onPage("docs/events.md", func(r *reader) {
	r.decodesAs(new(struct {
		Type string
		tutti.Result
	}))
})

var _ = onPage("docs/chats.md", func(r *reader) {
	slack, telegram := chats.StartSlack(r.t), chats.StartTelegram(r.t)
	r.configure("slack.base_url: "+slack.URL(), "telegram.base_url: "+telegram.URL())
	r.swap("xoxb-yours", chats.SlackBotToken)
	r.swap("xapp-yours", chats.SlackAppToken)
	r.swap("123456:yours", chats.TelegramToken)
})

var _ = onPage("docs/claude-code.md", func(r *reader) {
	r.write(".claude/settings.json", `{"permissions": {"allow": ["Bash(make *)"]}}`)
	r.swap("tutti login", "tutti login anthropic <<<a-key") // login_test.go has the menu
})

var _ = onPage("docs/configuration.md", func(r *reader) {
	r.takes("text error", func(text string) {
		r.elsewhere("config.yaml", "\n\nbash:\n  timeout: 120\n", "config").complains(2, text)
	})
})

var _ = onPage("docs/editors.md", func(r *reader) {
	r.takes("json", func(text string) {
		var zed struct {
			Servers map[string]struct {
				Command string
				Args    []string
			} `json:"agent_servers"`
		}
		must(r.t, json.Unmarshal([]byte(text), &zed))
		server := zed.Servers["tutti"]
		has(r.t, r.toItsEnd(`echo '{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":1}}' >in; `+
			`coproc `+server.Command+" "+strings.Join(server.Args, " ")+`; cat in >&${COPROC[1]}; head -1 <&${COPROC[0]}`), "agentCapabilities")
	})
})

var _ = onPage("docs/extending.md", func(r *reader) {
	if _, err := exec.LookPath("python3"); err != nil {
		r.t.Skip("needs python3")
	}
	r.write("migrations/1.sql", "old\n")
	r.tutti("trust").exits(0)
	r.then(func() {
		r.play(agent("Explain parser.go", do(through(call("mcp__dice__roll", "sides", 1))), do(read("migrations/1.sql"), edit("migrations/1.sql", "old", "new")), say("ok")))
		r.editor().open().prompt("/explain parser.go").stops("end_turn")
		has(r.t, heard(r.last("Explain parser.go")), "rolled 1", "never change")
		r.holds("migrations/1.sql", "old\n")
	})
})

var _ = onPage("docs/flows.md", func(r *reader) { r.git("branch", "-M", "main") })

var _ = onPage("docs/login.md", func(r *reader) {
	r.install("pass", "echo a-key")
	r.takes("yaml keys", func(text string) { has(r.t, r.elsewhere("keys.yaml", text, "models").exits(0).stdout, "openrouter/") })
})

var _ = onPage("docs/mcp.md", func(r *reader) {
	tracker := r.guardedServer()
	tracker.server.AddPrompt(&mcp.Prompt{Name: "triage", Arguments: []*mcp.PromptArgument{{Name: "issue"}, {Name: "priority"}}},
		func(_ context.Context, req *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
			text := "Triage " + req.Params.Arguments["issue"] + " as " + req.Params.Arguments["priority"]
			return &mcp.GetPromptResult{Messages: []*mcp.PromptMessage{{Role: "user", Content: &mcp.TextContent{Text: text}}}}, nil
		})
	r.configure("mcp:", "  tracker:", "    url: "+tracker.url)
	r.install("browser", `exec curl -sL --noproxy '*' -o /dev/null "$1"`)
	r.env["BROWSER"] = "browser"
	r.install("claude", `shift 4; "$@"`) // it starts what it was given
	r.then(func() { has(r.t, heard(r.last(anyPrompt)), "Triage 1234 as very high") })
})

var _ = onPage("docs/modes.md", func(r *reader) {
	r.swap("preset=deep", "preset=deep --yes")
	r.play(agent(workValidator, judged("PASS", "")), agent(planAuthor, say("A plan.")), agent(planReviewer, say("Fine.")),
		agent(planAmender, say("A plan.")), agent(planExecutor, say("Done.")))
})

var _ = onPage("docs/openai-api.md", func(r *reader) {
	r.takes("js", func(text string) {
		node, hub := peer(r.t, "node"), r.serve()
		must(r.t, os.Symlink(filepath.Dir(node)+"/../lib/node_modules", r.root+"/node_modules"))
		r.write("client.mjs", strings.Replace(text, "http://127.0.0.1:7878", hub.url, 1)+"console.log(reply.choices[0].message.content)")
		r.env["TUTTI_TOKEN"] = hub.token
		has(r.t, r.launch(r.command(node, "client.mjs")).exits(0).stdout, manualAnswer)
	})
})

// programs_real_test.go has the real ones.
var _ = onPage("docs/programs.md", func(r *reader) {
	r.env["MY_API_KEY"] = "a-key"
	r.install("claude", prints(claudeInit, claudeResult(manualAnswer, 0)))
	r.install("codex", "cat >/dev/null\n"+prints(codexStart, codexSays(manualAnswer), codexFinish))
	r.install("gemini", "read\n"+prints(`{"id":1,"result":{"protocolVersion":1}}`)+"read\n"+prints(`{"id":2,"result":{"sessionId":"s"}}`)+"read\n"+
		prints(`{"method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"Done."}}}}`,
			`{"id":3,"result":{"stopReason":"end_turn"}}`))
})

var _ = onPage("docs/providers.md", func(r *reader) {
	maps.Copy(r.env, r.server.EnvOfOthers())
	r.write(r.env["HOME"]+"/google.json", r.server.GoogleCredentials())
	r.env["GOOGLE_APPLICATION_CREDENTIALS"] = r.env["HOME"] + "/google.json"
	r.install("gcloud", "")
	r.swap("https://my-resource.openai.azure.com", r.server.URL)
	r.swap("http://localhost:8080", r.server.URL)
})

var _ = onPage("docs/remote-agents.md", func(r *reader) {
	r.play(agent("Have a sub-agent", do(spawn("FAR", "on", "linux", "wait", true)), say("Done.")), agent("FAR", do(write("fixed", "yes")), say("Fixed.")))
	r.then(func() { r.holds("fixed", "yes") })
})

var _ = onPage("docs/teams.md", func(r *reader) { r.play(agent(ada, closing("done", "Built."))) })

var _ = onPage("docs/terminal.md", func(r *reader) {
	r.write(".tutti/flows/review.yaml", "inputs: {base: ''}\nsteps: [{id: look, prompt: 'Compare with {{.inputs.base}}'}]")
	r.write(".tutti/teams/crew.yaml", "members: {ada: general}")
	r.takes("text typed", func(lines string) {
		r.play(agent(goalSeeker, say("Fixed.")), agent("Compare with main", say("Sound.")), agent(ada, closing("done", "Built.")))
		for line := range strings.Lines(lines) {
			name := strings.Fields(strings.TrimPrefix(line[1:], "flow "))[0]
			r.ui().sends(strings.TrimSpace(line)).see("✓ "+name, " done  ").shows(whenIdle).leaves()
		}
	})
})

var _ = onPage("docs/trust.md", func(r *reader) {
	r.write(".tutti/config.yaml", "allow: bash(make *)\nproviders: {compat: {base_url: 'http://localhost:8080/v1'}}\nworktree.setup: npm ci\n")
	r.write(".claude/settings.json", `{"hooks": {"PostToolUse": [{"matcher": "Edit|Write", "hooks": [{"type": "command", "command": "make fmt"}]}]}}`)
	r.write(".mcp.json", `{"mcpServers": {"db": {"command": "npx", "args": ["db-server", "--read-only"], "env": {"DB_URL": "${DB_URL}"}}}}`)
})

var _ = onPage("docs/undo.md", func(r *reader) {
	r.play(agent("JOB", do(write("made.txt", "new")), say("Made.")))
	r.run("JOB")
})

var _ = onPage("docs/webhooks.md", func(r *reader) {
	r.swap("http://127.0.0.1:7878", r.serve().url)
	r.swap("https://ci.example.com", r.listen(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})))
	r.takes("console", func(text string) {
		_, secret, _ := strings.Cut(r.console(text), "Secret: ")
		r.env["SECRET"] = strings.Fields(secret)[0]
	})
})

var _ = onPage("examples/migrate/README.md", func(r *reader) {
	must(r.t, os.CopyFS(r.path("examples"), os.DirFS("../examples")))
	r.swap(`plant.sh" /tmp/sample`, `plant.sh" `+r.root+"/sample 2")
	r.swap("/tmp/sample", r.root+"/sample")
	r.play(migration{files: 300}.script(true, nil)...)
	r.then(func() { r.holds(sampleJob(2), migrated(2, "log_warn")) })
})
