//go:build unix

package e2e

import (
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tutti/tutti/rig/standin"
)

func TestASwitchFromClaudeCode(t *testing.T) {
	w := newWorld(t)
	w.write(".env", "KEY=hush\n")
	w.write(w.env["HOME"]+"/.claude/CLAUDE.md", "Answer in verse.")
	w.write(".claude/agents/scout.md", "---\nname: scout\ndescription: Use when: lost\ntools: Read, Write, NotebookEdit\nmodel: haiku\npermissionMode: plan\ncolor: red\n---\nYou scout.")
	w.write(".claude/settings.json", `{"permissions": {"deny": ["Read(./.env)"], "ask": ["Bash(touch asked:*)"]}, "statusLine": {},
		"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "echo ran >>\"$CLAUDE_PROJECT_DIR/hooked\""}]}]}}`)
	work := func() *process {
		w.play(
			agent("LEAD", do(read(".env"), bash("touch asked"), write(".claude/settings.json", "{}"), spawn("SCOUT", "profile", "scout", "wait", true)), say("ok")),
			agent("SCOUT", do(write("made", "x")), say("ok")),
		)
		return w.tutti("run", "--model", claude, "LEAD").wait()
	}
	once(t, work().stderr, "tutti trust --show")
	has(t, news(w.last("LEAD")), "read(.env) denies", "bash(touch asked:*) asks first", "is a control file")
	has(t, system(w.last("LEAD")), "Answer in verse.")
	equal(t, "the scout's tools", tools(w.last("SCOUT")), "read write")
	has(t, w.last("SCOUT").Model, "claude-haiku")
	equal(t, "what was written", len(glob(w.path("made")))+len(glob(w.path("asked")))+len(glob(w.path("hooked"))), 0)

	has(t, w.tutti("trust").exits(0).stdout, `.claude/settings.json: hooks.PreToolUse: for Bash run echo ran >>"$CLAUDE_PROJECT_DIR/hooked"`)
	lacks(t, work().stderr, "ignored")
	equal(t, "the hook", w.read("hooked"), "ran\n")
	has(t, w.run("LEAD", "--mode", "full").stderr, "what your ask rules cover runs unasked")
	has(t, w.tutti("doctor").exits(0).stdout, "hooks     PreToolUse Bash", "settings.json:1: statusLine is ignored", `scout.md:4: "NotebookEdit" is ignored`)
}

func TestConfigShowsWhereEachValueCameFromAndNoSecret(t *testing.T) {
	w := newWorld(t)
	w.env["DB_KEY"] = "dummy-expanded"
	w.configure("max_agents: 4", "deny: [read(a)]", "providers: {compat: {headers: {X-Team: dummy-header}}}",
		`mcp: {db: {command: "false", env: {KEY: "${DB_KEY}", DB_PASSWORD: dummy-literal}}}`)
	w.write(".tutti/config.yaml", "\nmax_agents: 2\ndeny: [read(b)]\nmode: full\n")
	p := w.tutti("config", "--json").exits(0)
	has(t, p.stdout,
		`{"key":"max_agents","value":"2","source":"`+w.path(".tutti/config.yaml")+`:2"}`, `"read(a)","source":"`+w.home+`/config.yaml:2"`, `"read(b)"`,
		`{"key":"mode","value":"auto","source":"default"}`, `{"key":"keys.anthropic","value":"[redacted]","source":"$ANTHROPIC_API_KEY"}`,
		`"source":"$ANTHROPIC_BASE_URL"`, "KEY=${DB_KEY}")
	has(t, p.stderr, "mode is ignored")
	doctor := w.tutti("doctor").exits(0).stdout
	has(t, doctor, "warn  mcp       db (")
	lacks(t, p.stdout+w.tutti("config").exits(0).stdout+doctor, "dummy-")
	occurs(t, 2, w.tutti("config", "deny").exits(0).stdout, "\n")
}

func TestFetchReachesLoopbackOnlyWhereARuleSaysSo(t *testing.T) {
	w := newWorld(t)
	var strayed atomic.Bool
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { strayed.Store(true) }))
	defer other.Close()
	site := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/away":
			http.Redirect(out, r, other.URL, http.StatusFound)
		case "/sly":
			http.Redirect(out, r, "/admin", http.StatusFound)
		case "/admin":
			strayed.Store(true)
		default:
			_, _ = io.WriteString(out, "<html><h1>Docs</h1>")
		}
	}))
	defer site.Close()
	fetch := func(flags ...string) []string {
		get := func(path string) any { return site.URL + path }
		w.play(agent("LEAD", do(call("fetch", "url", get("/")), call("fetch", "url", get("/away")), call("fetch", "url", get("/sly"))), say("ok")))
		w.run(append(flags, "--deny", "fetch(url:*/admin)", "LEAD")...)
		return results(w.last("LEAD"))
	}
	allow := "fetch(private:" + strings.TrimPrefix(site.URL, "http://") + ")"
	has(t, fetch("--allow", "fetch")[0], "on this machine or a private network")
	got := fetch("--allow", allow)
	has(t, got[0], "# Docs")
	has(t, got[1], "it redirects to "+other.URL, "to ask for approval")
	has(t, got[2], "fetch(url:*/admin) denies")
	w.configure("sandbox.network: false")
	has(t, fetch("--allow", allow)[0], "sandbox.network is false")
	equal(t, "a request that no rule allowed", strayed.Load(), false)
}

func TestAnAgentThatMayOnlySearchCannotReadPagesThroughAChild(t *testing.T) {
	w := newWorld(t)
	var reached atomic.Bool
	site := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }))
	defer site.Close()
	w.write(".claude/agents/seeker.md", "---\ntools: WebSearch, Task\n---\n")
	w.play(
		agent("LEAD", do(spawn("SEEKER", "profile", "seeker")), say("ok")),
		agent("SEEKER", do(spawn("CHILD")), say("ok")),
		agent("CHILD", do(call("fetch", "query", "TIDES"), call("fetch", "url", site.URL)), say("ok")),
		side("TIDES", standin.Step{Text: "High at noon.", Sources: []string{"https://tides.example/"}}),
	)
	w.run("--allow", "fetch(private:*)", "LEAD")
	has(t, news(w.last("CHILD")), "High at noon.", "https://tides.example/", "your profile does not let you read pages")
	equal(t, "a page was read", reached.Load(), false)
}

func TestDoctorNamesABrokenAgentEvenWithNoKey(t *testing.T) {
	w := newWorld(t)
	w.write(".claude/agents/a.md", "---\ndisallowedTools: [Bash\n---\n")
	once(t, w.tutti("doctor").wait().stdout, `profile "a" did not load`)
	maps.DeleteFunc(w.env, func(name, _ string) bool { return strings.HasSuffix(name, "_API_KEY") })
	once(t, w.tutti("doctor").exits(1).stdout, `profile "a" did not load`)
}
