//go:build unix

package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/tutti/tutti/rig/standin"
)

func TestWrongUsageGetsOneMessageAndStartsNothing(t *testing.T) {
	for line, want := range map[string][]string{
		"run --frobnicate LEAD":               {"--frobnicate", "--help"},
		"rnu LEAD":                            {"rnu"},
		"run":                                 {"prompt"},
		"run --model nowhere/x LEAD":          {"nowhere", "anthropic"},
		"run --model sonnet LEAD":             {"sonnet", "PROVIDER/ID"},
		"run --fallback-model nowhere/x LEAD": {"fallback", "nowhere"},
		"run --mode wild LEAD":                {"wild", "auto"},
		"run --effort huge LEAD":              {"huge", "high"},
		"run --max-agents 0 LEAD":             {"--max-agents", "1 or more"},
		"run --max-steps many LEAD":           {"--max-steps", "many"},
		"run --timeout 30 LEAD":               {"--timeout", "unit"},
		"run --schema missing.json LEAD":      {"--schema", "missing.json"},
		"run --schema notes.txt LEAD":         {"schema", "JSON"},
		"run --image missing.png LEAD":        {"--image", "missing.png"},
		"run --image notes.txt LEAD":          {"notes.txt", "PNG"},
		"run --continue":                      {"session", "tutti run"},
		"run --resume nosuch":                 {"nosuch", "tutti sessions"},
		"run --continue --resume nosuch":      {"--continue", "--resume"},
		"show":                                {"session", "tutti run"},
		"show nosuch":                         {"nosuch", "tutti sessions"},
	} {
		t.Run(line, func(t *testing.T) {
			w := newWorld(t)
			w.configure("model: " + claude)
			equal(t, "output", w.tutti(strings.Fields(line)...).complains(2, want...).stdout, "")
			equal(t, "requests", len(w.server.Entries()), 0)
			equal(t, "sessions", len(w.sessions("--all")), 0)
		})
	}
}

func TestWithNoKeyTheMessageNamesTheVariable(t *testing.T) {
	w := newWorld(t)
	w.play(agent("LEAD", say("ok")))
	w.run("LEAD")
	before := w.log().String()
	w.env["ANTHROPIC_API_KEY"], w.env["OPENAI_API_KEY"] = "", ""
	w.tutti("run", "LEAD").complains(2, "ANTHROPIC_API_KEY", "OPENAI_API_KEY")
	w.tutti("run", "--model", gpt, "LEAD").complains(2, "OPENAI_API_KEY")
	w.tutti("run", "--continue", "go on").complains(2, "ANTHROPIC_API_KEY")
	equal(t, "the log", w.log().String(), before)
	w.run("--model", local, "LEAD")
}

func TestWithNoModelNamedTuttiPicksByTheKeyAndSaysWhich(t *testing.T) {
	w := newWorld(t)
	w.play(agent("LEAD", say("ok")))
	has(t, w.run("LEAD").stderr, claude)
	w.env["ANTHROPIC_API_KEY"] = ""
	has(t, w.run("LEAD").stderr, gpt)
}

func TestAKeyOrModelThatTheProviderRejectsIsAConfigurationError(t *testing.T) {
	for name, c := range map[string]struct {
		fault standin.Fault
		want  string
	}{
		"key":   {standin.Fault{Status: 401, Body: providerError("authentication_error", "invalid key dummy-anthropic-key")}, "ANTHROPIC_API_KEY"},
		"model": {standin.Fault{Status: 404, Body: providerError("not_found_error", "model: claude-typo")}, "--model"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.play(agent("LEAD", failing(say("finished"), c.fault)))
			p := w.start("--model", "anthropic/claude-typo", "LEAD").complains(2, c.want)
			lacks(t, p.stdout+p.stderr, "dummy-anthropic-key")
			equal(t, "requests", len(w.requests("LEAD")), 1)
			equal(t, "answer", w.run("--continue", "--model", claude).result.Text, "finished")
		})
	}
}

func providerError(kind, message string) json.RawMessage {
	return json.RawMessage(`{"type":"error","error":{"type":"` + kind + `","message":"` + message + `"}}`)
}

func TestBrokenConfigurationNamesFileAndLineAndHidesNoSession(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"bad YAML":         {"model: [unclosed", "]"},
		"an unknown key":   {"max_agnets: 2", "max_agnets"},
		"a wrong type":     {"max_agents: many", "whole number"},
		"no unit":          {"bash.timeout: 120", "unit"},
		"a wrong provider": {"providers: {nowhere: {max_concurrent: 1}}", "nowhere"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.play(agent("LEAD", say("the answer")))
			w.run("LEAD")
			w.configure("max_depth: 2", c.text)
			w.tutti("run", "LEAD").complains(2, w.home+"/config.yaml:2", c.want)
			has(t, w.tutti("show").exits(0).stdout, "the answer")
			equal(t, "requests", len(w.requests("LEAD")), 1)
		})
	}
}

func TestMalformedToolArgumentsGetAnErrorAndTheTurnGoesOn(t *testing.T) {
	raw := func(tool, arguments string) standin.Call {
		quoted, _ := json.Marshal(arguments)
		return standin.Call{Name: tool, Arguments: quoted}
	}
	cases := []struct {
		call standin.Call
		want string
	}{
		{raw("write", `{"path":"made.txt","content":`), "JSON"},
		{raw("bash", `["touch made.txt"]`), "object"},
		{call("write", "path", "made.txt"), "content"},
		{call("read", "path", []int{1}), "path"},
		{jobs("explode"), "wait"},
		{call("telepathy"), "telepathy"},
	}
	for protocol, model := range models {
		t.Run(protocol, func(t *testing.T) {
			w := newWorld(t)
			var calls []standin.Call
			for _, c := range cases {
				calls = append(calls, c.call)
			}
			w.play(agent("LEAD", do(append(calls, read("notes.txt"))...), say("ok")))
			ended := w.run("--model", model, "LEAD").events.of("call_result")
			for i, c := range cases {
				has(t, results(w.last("LEAD"))[i], c.want)
			}
			for _, e := range ended {
				equal(t, e.Result.Text+" is a failure", e.Result.Failed, !strings.Contains(e.Result.Text, "the notes"))
			}
			w.run("--continue", "go on")
			w.checkExtends("LEAD")
		})
	}
}
