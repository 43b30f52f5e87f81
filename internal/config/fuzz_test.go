package config

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/tutti/tutti/internal/config/userfile"
)

// FuzzSettings checks that a mistake names its place,
// and that a project which is not trusted gains no rights.
func FuzzSettings(f *testing.F) {
	f.Add(everyKey)
	f.Add("mode: full\nallow: [bash]\nmcp: {a: {command: x, env: {K: '${V:-d}'}}}\nhooks: {Stop: [{hooks: [{type: command, command: x}]}]}\n")
	f.Add("hub: {daily_cost: $5}\nflows: {a: {b: c}}\nsandbox.write: &a [/x]\nsandbox.read: *a\n")
	home := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		parse := func(text string, by author) (Config, error) {
			l := &loader{config: Default(), places: Places{Home: home, Root: home, Dir: home, UserHome: home}}
			fields, err := userfile.ParseYAML("f", text)
			if err == nil {
				err = l.applyFile(&file{path: "f", fields: fields, apply: (*loader).apply}, by)
			}
			if _, placed := errors.AsType[*userfile.Error](err); err != nil && !placed {
				t.Fatalf("%v names no file", err)
			}
			return l.config, err
		}
		_, _ = parse(text, user)
		got, err := parse(text, anyProject)
		if err == nil && (got.Mode == "full" || len(got.Allow)+len(got.Hooks)+len(got.Sandbox.Write)+len(got.Sandbox.Read) > 0 || got.Worktree.Setup != "") {
			t.Errorf("an untrusted project got %+v", got)
		}
	})
}

// FuzzClaudeFiles gives a project Claude Code's settings and servers, clean and as Windows saves them.
func FuzzClaudeFiles(f *testing.F) {
	f.Add(`{"permissions":{"allow":["Bash(ls:*)"],"deny":["Read(./.env)"],"defaultMode":"bypassPermissions"},` + "\n" +
		`"hooks":{"Stop":[{"matcher":"a|b","hooks":[{"type":"command","command":"x","timeout":5}]}]},"env":{"A":"b"}}`)
	f.Add(`{"mcpServers":{"a":{"command":"x","args":["${A:-b}"]},` + "\n" + `"b":{"type":"http","url":"https://x.invalid","headers":{"A":"b"}}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		places := withFiles(t, "", "")
		load := func(text string) (Config, error) {
			for _, name := range []string{".claude/settings.json", ".mcp.json"} {
				must(t, userfile.Write(places.Root+"/"+name, text, false))
			}
			cfg, _, err := Load(places)
			return cfg, err
		}
		clean, err := load(text)
		if clean.Mode == "full" || len(clean.Allow)+len(clean.Hooks) > 0 {
			t.Errorf("an untrusted project got %+v", clean)
		}
		if strings.ContainsAny(text, "\r\uFEFF") || strings.ToValidUTF8(text, "") != text {
			return
		}
		if saved, again := load("\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n")); (err == nil) != (again == nil) || !reflect.DeepEqual(saved.Deny, clean.Deny) {
			t.Errorf("with a BOM and CRLF: %v, %v; without: %v, %v", saved.Deny, again, clean.Deny, err)
		}
	})
}

// FuzzSaveServer checks that an edit is either refused, or read back.
func FuzzSaveServer(f *testing.F) {
	f.Add("# mine\nmodel: a/b # old\nproviders: {compat: {max_concurrent: 2}}\n")
	f.Add("providers:\n  compat:\n    base_url: 'http://x.invalid'\n")
	f.Fuzz(func(t *testing.T, text string) {
		const ref, url = "compat/new", "http://new.invalid/v1"
		places := withFiles(t, text, "")
		if SaveServer(places, ref, url) != nil {
			return
		}
		if cfg, _, err := Load(places); err != nil || cfg.Model != ref || cfg.Providers["compat"].BaseURL != url {
			t.Errorf("read back %q and %+v: %v", cfg.Model, cfg.Providers, err)
		}
	})
}
