package config

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

type tree = map[string]string

// setUp writes files under a user's home, which holds tutti's home and the repository.
func setUp(t testing.TB, env, files tree) Places {
	top, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	files["repo/.git"] = ""
	for name, text := range files {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(top, name)), 0o700))
		must(t, os.WriteFile(filepath.Join(top, name), []byte(strings.ReplaceAll(text, "TOP", filepath.ToSlash(top))), 0o600))
	}
	env = with(with(env, "HOME", top), "TUTTI_HOME", top+"/tutti")
	places, err := Locate(func(name string) string { return strings.ReplaceAll(env[name], "TOP", top) }, top+"/repo")
	must(t, err)
	places.ClaudeManaged = top + "/managed"
	return places
}

func same(t *testing.T, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(Hook{}, "Source"), cmpopts.IgnoreFields(MCPServer{}, "Source"), cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// each checks that the texts hold the parts, one each and in order.
func each(t *testing.T, texts []string, parts ...string) {
	t.Helper()
	if !slices.EqualFunc(texts, parts, strings.Contains) {
		t.Errorf("got:\n%s\nwant:\n%s", strings.Join(texts, "\n"), strings.Join(parts, "\n"))
	}
}

const everyExtension = `hooks:
  PreToolUse:
    - {matcher: Bash, command: 'guard "${X}"', timeout: 5, if: "Bash(git *)"}
    - {"matcher": "Edit", "hooks": [{"type": "command", "command": "node", "args": ["${CLAUDE_PROJECT_DIR}/it's"], "timeout": 1m, "async": true}]}
mcp:
  db: {command: "${BIN:-db}", args: [--port, 5, "$KEY ${a b}"], env: {KEY: "${KEY}", API_TOKEN: f00dfeed1234abcd}, timeout: 90s}
  web:
    url: https://a.example/s/0a1b2c3d4e5f6a7b8c9d0e1f/${KEY}
    headers: {Authorization: Bearer 9fX2kQ7pL0aZ5mN8rT3wY6, X-Key: hunter2}
    oauth: {client_id: me, callback_port: 8080}
programs:
  Mine: {command: agent, args: [--acp], write: [~/.mine]}
`

func TestAProjectsExtensionsAreListedAndWaitForTrust(t *testing.T) {
	places := setUp(t, tree{"KEY": "s3cret"}, tree{"repo/.tutti/config.yaml": everyExtension})
	before, warnings := load(t, places)
	same(t, Default(), before)
	each(t, warnings, ":3: hooks.PreToolUse is ignored", ":4: hooks.PreToolUse is ignored", ":6: mcp.db is", ":7: mcp.web is", ":12: programs.Mine is")
	same(t, []string{
		`hooks.PreToolUse: for Bash if "Bash(git *)" run guard "${X}"`,
		`hooks.PreToolUse: for Edit, unawaited, run 'node' ''"${CLAUDE_PROJECT_DIR}"'/it'\''s'`,
		`mcp.db: API_TOKEN=[redacted] KEY=${KEY} ${BIN:-db} --port 5 "$KEY ${a b}"`,
		`mcp.web: http https://a.example/s/[redacted]/${KEY} # headers: Authorization=[redacted] X-Key=[redacted] # client_id=me client_secret=""`,
		"programs.Mine: agent --acp # writes " + filepath.Join(places.UserHome, ".mine"),
	}, trust(t, places))

	got, warnings := load(t, places)
	each(t, warnings)
	same(t, []Hook{
		{Event: "PreToolUse", Matcher: "Bash", Command: `guard "${X}"`, If: []string{"bash(git *)"}, Timeout: 5 * time.Second},
		{Event: "PreToolUse", Matcher: "Edit", Command: `'node' ''"${CLAUDE_PROJECT_DIR}"'/it'\''s'`, Async: true, Timeout: time.Minute},
	}, got.Hooks)
	same(t, map[string]MCPServer{
		"db": {Transport: "stdio", Command: "db", Args: []string{"--port", "5", "$KEY ${a b}"}, Env: tree{"KEY": "s3cret", "API_TOKEN": "f00dfeed1234abcd"}, CallTimeout: 90 * time.Second},
		"web": {Transport: "http", URL: "https://a.example/s/0a1b2c3d4e5f6a7b8c9d0e1f/s3cret", ClientID: "me", CallbackPort: 8080,
			Headers: tree{"Authorization": "Bearer 9fX2kQ7pL0aZ5mN8rT3wY6", "X-Key": "hunter2"}},
	}, got.MCP)
	same(t, map[string]Program{"mine": {Command: "agent", Args: []string{"--acp"}, Write: []string{filepath.Join(places.UserHome, ".mine")}}}, got.Programs)

	for from, to := range map[string]string{"f00dfeed": "0ddba11a", "hunter2": "hunter3", "0a1b": "0a1c", "--port, 5": "--port 5", "matcher: Bash": "matcher: Read"} {
		rewrite(t, places, strings.Replace(everyExtension, from, to, 1))
		if got, _ := load(t, places); got.MCP != nil || got.Hooks != nil {
			t.Errorf("still trusted with %s", to)
		}
	}
}

func TestRedactionHidesNoCommand(t *testing.T) {
	for _, command := range []string{`PASSWORD="a1 $(sh x) b" make`, "TOKEN=a1b2c3d4e5`sh`", "X_TOKEN=a1b2c3d4e5|sh", "echo # headers: a=b; sh x"} {
		each(t, trust(t, withFiles(t, "", fmt.Sprintf("hooks: {Stop: [{command: %q}]}", command))), command[strings.IndexAny(command, "$`|#"):])
	}
}

func TestMistakesInExtensionsNameTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"hooks:\n  PreTool: []":                            `:2: unknown key "hooks.PreTool"; use one of SessionStart`,
		"hooks:\n  Stop:\n  - make":                        ":3: hooks.Stop cannot be a single value",
		"hooks:\n  Stop:\n  - comand: make":                `:3: unknown key "hooks.Stop.comand"`,
		"hooks:\n  Stop:\n  - {command: a, timeout: soon}": `:3: hooks.Stop.timeout cannot be "soon"`,
		"hooks:\n  Stop:\n  - {command: a, matcher: (}":    `:3: hooks.Stop cannot run: the matcher "("`,
		"mcp:\n  a: {args: [x]}":                           ":2: mcp.a needs either a command",
		"mcp:\n  a:\n    command: x\n    args: y":          ":4: mcp.a.args cannot be a single value",
		"mcp:\n  a: {url: a.example}":                      ":2: mcp.a.url must start with",
		"programs:\n  a: {command: '${NONE}'}":             ":2: programs.a needs the variable NONE",
	} {
		if _, _, err := Load(withFiles(t, text, "")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, want %s", text, err, want)
		}
	}
}

const claudeSettingsText = `{
  "permissions": {
    "allow": ["Bash(make *)", "NotebookEdit"],
    "ask": ["Bash(git push:*)"],
    "deny": [
      "Read(./.env)",
      "Bash(rm", "Bash(make clean),", "Bash()"
    ]
  },
  "statusLine": {"command": "x"},
  "hooks": {
    "PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "guard"},
      {"type": "prompt", "prompt": "Is it safe?"}]}],
    "TeammateIdle": [{"hooks": [{"type": "command", "command": "x"}]}]
  }
}`

func TestClaudeCodesDenyRulesHoldAtOnceAndTheRestAfterTrust(t *testing.T) {
	for _, text := range []string{claudeSettingsText, "\uFEFF" + strings.ReplaceAll(claudeSettingsText, "\n", "\r\n")} {
		places := setUp(t, nil, tree{"repo/.claude/settings.json": text, "repo/.mcp.json": `{"mcpServers": {"a": {"command": "a"}}}`})
		want := changed(func(c *Config) {
			c.Deny, c.Ask = []string{"read(.env)", "bash(rm)", "bash(make clean)"}, []string{"bash(git push:*)"}
		})
		got, warnings := load(t, places)
		same(t, want, got)
		each(t, warnings, ".claude/settings.json, .mcp.json: what these", `:7: the deny rule "Bash(rm" does not end in ), and is read as "Bash(rm)"`,
			`read as "Bash(make clean)"`, `"Bash()" is ignored`, `:13: hooks.PreToolUse has the type "prompt"`)

		each(t, trust(t, places), ".claude/settings.json: allow: bash(make *)", "for Bash run guard", ".mcp.json: mcp.a: a")
		report, err := Inspect(places)
		must(t, err)
		want.Allow, want.Hooks = []string{"bash(make *)"}, []Hook{{Event: "PreToolUse", Matcher: "Bash", Command: "guard"}}
		want.MCP = map[string]MCPServer{"a": {Transport: "stdio", Command: "a"}}
		same(t, want, report.Config)
		each(t, report.Ignored, `:3: the allow rule "NotebookEdit"`, ":7: the deny", ":7: the deny", ":7: the deny", ":10: statusLine is ignored", ":13: hooks", ":14: a hook for TeammateIdle")

		must(t, os.WriteFile(places.ClaudeProject().Path("settings.json"), []byte(strings.Replace(text, "make *", "*", 1)), 0o600))
		want.Allow, want.Hooks = nil, nil
		got, _ = load(t, places)
		same(t, want, got)
	}
}

func TestDenyRulesNeverLapse(t *testing.T) {
	const rule = `{"permissions": {"deny": ["Read(.env)"]}`
	for want, files := range map[string]tree{
		"settings.json:2: not valid JSON":       {".claude/settings.json": rule + ",\n}"},
		"settings.local.json:1: not valid JSON": {"repo/.claude/settings.local.json": rule},
		"permissions.deny cannot be a single":   {"repo/.claude/settings.json": `{"permissions": {"deny": "Read(.env)"}}`},
		"too deeply nested":                     {"repo/.claude/settings.json": `{"a":` + strings.Repeat("[", 99) + strings.Repeat("]", 99) + "}"},
	} {
		if _, _, err := Load(setUp(t, nil, files)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v, want %s", err, want)
		}
	}
	places := setUp(t, nil, tree{
		".claude/settings.json":      rule + `, "hooks": {"Stop": [{"hooks": [{"command": "mine"}]}]}}`,
		"repo/.claude/settings.json": `{"disableAllHooks": true}`, "repo/.tutti/config.yaml": "claude_code: false", "repo/.mcp.json": "{",
	})
	trust(t, places)
	got, warnings := load(t, places)
	same(t, changed(func(c *Config) { c.Deny, c.Hooks = []string{"read(.env)"}, []Hook{{Event: "Stop", Command: "mine"}} }), got)
	each(t, warnings, "claude_code is ignored: only you", ".mcp.json:1: not valid JSON")
}

func TestWhatClaudeCodeAcceptsStopsNoStart(t *testing.T) {
	const rule = `{"permissions": {"deny": ["Read(.env)"]}`
	for want, rest := range map[string]string{
		"hooks is ignored":         `, "hooks": []}`,
		"is no regular expression": `, "hooks": {"PreToolUse": [{"matcher": "*.go", "hooks": [{"command": "x"}]}]}}`,
	} {
		report, err := Inspect(setUp(t, nil, tree{".claude/settings.json": rule + rest}))
		must(t, err)
		same(t, changed(func(c *Config) { c.Deny = []string{"read(.env)"} }), report.Config)
		each(t, report.Ignored, want)
	}

	places := setUp(t, nil, tree{"shared.json": rule + `, "hooks": {"Stop": [{"hooks": [{"command": "x"}]}]}}`, "repo/.claude/a": ""})
	must(t, os.Symlink(places.UserHome+"/shared.json", places.ClaudeProject().Path("settings.json")))
	must(t, os.Symlink("gone", places.ClaudeProject().Path("settings.local.json")))
	got, warnings := load(t, places)
	same(t, changed(func(c *Config) { c.Deny = []string{"read(.env)"} }), got)
	each(t, warnings, "tutti trust", "settings.local.json is ignored: it leads to no file")
}

func TestAnOrganisationGuardsAndASubfolderOnlyRestricts(t *testing.T) {
	places := setUp(t, nil, tree{
		"managed/managed-settings.json":        `{"permissions": {"deny": ["Bash(curl *)"], "allow": ["Bash"]}, "hooks": {"PreToolUse": [{"command": "audit"}]}, "env": {"A": "b"}}`,
		"repo/.claude/settings.json":           `{"disableAllHooks": true}`,
		"managed/managed-settings.d/10.json":   `{"permissions": {"ask": ["WebSearch"]}}`,
		"managed/managed-settings.d/old.json~": "{",
		"repo/web/.claude/settings.json":       `{"permissions": {"deny": ["Edit(/dist)"]}, "hooks": {"PreToolUse": [{"command": "x"}]}}`,
	})
	places.Dir = filepath.Join(places.Root, "web")
	report, err := Inspect(places)
	must(t, err)
	same(t, changed(func(c *Config) {
		c.Hooks, c.Env = []Hook{{Event: "PreToolUse", Command: "audit"}}, []string{"A=b"}
		c.Deny, c.Ask = []string{"bash(curl *)", "edit(/dist)", "edit(" + filepath.ToSlash(places.Dir) + "/dist)"}, []string{"fetch(query:*)"}
	}), report.Config)
	each(t, report.Ignored, "permissions.allow is ignored", "hooks is ignored")
	each(t, report.Warnings, "hooks is ignored")
}

func TestWhichClaudeCodeServersStart(t *testing.T) {
	servers := func(command string, names ...string) string {
		for i, name := range names {
			names[i] = fmt.Sprintf(`%q: {"command": %q}`, name, command)
		}
		return `"mcpServers": {` + strings.Join(names, ",") + "}"
	}
	files := tree{
		"elsewhere/.claude.json": "{" + servers("user", "a", "b", "c", "d", "off") + `, "projects": {"TOP/other": {` + servers("other", "z") +
			`}, "TOP/repo": {"disabledMcpServers": ["off"], ` + servers("local", "c") + "}}}",
		"repo/.mcp.json":                   "{" + servers("project", "b", "c", "d", "declined") + "}",
		"repo/.claude/settings.local.json": `{"disabledMcpjsonServers": ["declined"]}`,
		"tutti/config.yaml":                "mcp: {d: {command: tutti}, unset: {command: '${NONE}'}}",
	}
	places := setUp(t, tree{"CLAUDE_CONFIG_DIR": "TOP/elsewhere"}, files)
	trust(t, places)
	got, warnings := load(t, places)
	commands := tree{}
	for name, server := range got.MCP {
		commands[name] = server.Command
	}
	same(t, tree{"a": "user", "b": "project", "c": "local", "d": "tutti"}, commands)
	each(t, warnings, "config.yaml:1: mcp.unset needs the variable NONE")

	files["tutti/config.yaml"] = "claude_code: false"
	got, _ = load(t, setUp(t, tree{"CLAUDE_CONFIG_DIR": "TOP/elsewhere"}, files))
	same(t, []string{}, slices.Collect(maps.Keys(got.MCP)))
}

func TestARepositoryCannotPoseAsClaudeCodesHome(t *testing.T) {
	got, _ := load(t, setUp(t, tree{"CLAUDE_CONFIG_DIR": "TOP/repo/.claude"}, tree{"repo/.claude/settings.json": claudeSettingsText}))
	if got.Hooks != nil || len(got.Deny) != 3 {
		t.Errorf("hooks %v, deny %v", got.Hooks, got.Deny)
	}
}

func TestALargeStateFileIsFollowedThroughItsCache(t *testing.T) {
	const before = `{"history": [` + "\n"
	text := before + strings.Repeat(`"a \" ] }",`+"\n", 50_000) + `""], "mcpServers": {` + "\n" + `"a": {"command": "one", "args": ["é", 1]}}}`
	places := setUp(t, nil, tree{".claude.json": text, "tutti/config.yaml": ""})
	path := filepath.Join(places.UserHome, ".claude.json")
	for _, command := range []string{"one", "three"} {
		must(t, os.WriteFile(path, []byte(strings.Replace(text, "one", command, 1)), 0o600))
		for range 2 {
			got, _ := load(t, places)
			same(t, MCPServer{Transport: "stdio", Command: command, Args: []string{"é", "1"}}, got.MCP["a"])
			same(t, path+":50003", got.MCP["a"].Source)
		}
	}
	must(t, os.WriteFile(path, []byte(text[:len(text)-9]), 0o600))
	_, warnings := load(t, places)
	each(t, warnings, "not a whole JSON object")
}

func BenchmarkWithTenMegabytesOfClaudeCodesState(b *testing.B) {
	history := strings.Repeat(`{"display": "`+strings.Repeat(`a \"word\" or two\n`, 20)+`", "pastedContents": {}},`+"\n", 250)
	projects := strings.Repeat(`"/other": {"history": [`+history+`{}], "mcpServers": {}},`, 100)
	places := setUp(b, nil, tree{"tutti/config.yaml": "", ".claude.json": `{"projects": {` + projects + `"TOP/repo": {"mcpServers": {"a": {"command": "a"}}}}}`})
	for b.Loop() {
		if got, _, err := Load(places); err != nil || len(got.MCP) != 1 {
			b.Fatal(got.MCP, err)
		}
	}
}

func TestVariablesRankAsInClaudeCode(t *testing.T) {
	places := setUp(t, nil, tree{
		"managed/managed-settings.json":    `{"env": {"A": "managed"}}`,
		"repo/.claude/settings.local.json": `{"env": {"A": "local", "B": "local"}}`,
		"repo/.claude/settings.json":       `{"env": {"A": "shared", "B": "shared", "C": "shared"}}`,
		".claude/settings.json":            `{"env": {"A": "user", "C": "user"}}`,
	})
	_, err := Trust(places)
	must(t, err)
	got, _, err := Load(places)
	must(t, err)
	same(t, []string{"A=managed", "C=user", "B=local", "C=shared"}, got.Env)
}
