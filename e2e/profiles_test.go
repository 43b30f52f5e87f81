//go:build unix

package e2e

import (
	"strings"
	"testing"

	"github.com/tutti/tutti/rig/standin"
)

func (w *world) profile(name, frontMatter string) {
	w.write(w.home+"/agents/"+name+".md", "---\ndescription: The "+name+" profile\n"+frontMatter+"\n---\nYou play the role of "+name+".\n")
}

func TestBuiltInProfilesHaveTheirTools(t *testing.T) {
	w := newWorld(t)
	w.play(
		agent("LEAD", do(spawn("GENERAL"), spawn("EXPLORE", "profile", "explore"), spawn("REVIEW", "profile", "review")), say("ok")),
		agent("GENERAL", say("ok")), agent("REVIEW", say("ok")),
		agent("EXPLORE", do(write("made.txt", "x"), bash("echo x >made.txt")), say("ok")),
	)
	w.run("LEAD")
	equal(t, "lead", tools(w.last("LEAD")), "agent bash edit fetch glob grep jobs read recall remember todo write")
	equal(t, "general", tools(w.last("GENERAL")), tools(w.last("LEAD")))
	equal(t, "general's prompt", system(w.last("GENERAL")), system(w.last("LEAD")))
	equal(t, "explore", tools(w.last("EXPLORE")), "glob grep read")
	equal(t, "review", tools(w.last("REVIEW")), "bash glob grep read")
	occurs(t, 2, news(w.last("EXPLORE")), "no tool")
	equal(t, "what explore wrote", w.read("made.txt"), "")
}

func TestAProfilesToolsAreAbsentEmptyOrNamed(t *testing.T) {
	w := newWorld(t)
	w.profile("absent", "")
	w.profile("empty", "tools: []")
	w.profile("named", "tools: [read, bash]")
	w.play(
		agent("LEAD", do(spawn("ABSENT", "profile", "absent"), spawn("EMPTY", "profile", "empty"), spawn("NAMED", "profile", "named")), say("ok")),
		agent("ABSENT", say("ok")), agent("NAMED", say("ok")), side("EMPTY", say("a report with no tools")),
	)
	w.run("LEAD")
	equal(t, "absent", tools(w.last("ABSENT")), tools(w.last("LEAD")))
	equal(t, "empty", tools(w.last("EMPTY")), "")
	equal(t, "named", tools(w.last("NAMED")), "bash read")
	has(t, system(w.last("NAMED")), "You play the role of named.")
	has(t, string(w.last("LEAD").Tools.Raw), "The named profile")
	once(t, heard(w.last("LEAD")), "a report with no tools")
}

func TestAChildIsNeverWiderThanItsOwner(t *testing.T) {
	w := newWorld(t)
	w.profile("narrow", "tools: [read, agent]")
	attempt := do(bash("echo x >made.txt"))
	w.play(
		agent("LEAD", do(spawn("NARROW", "profile", "narrow")), say("ok")),
		agent("NARROW", do(spawn("GENERAL"), spawn("REVIEW", "profile", "review")), say("ok")),
		agent("GENERAL", attempt, say("ok")), agent("REVIEW", attempt, say("ok")),
	)
	w.run("LEAD")
	equal(t, "general", tools(w.last("GENERAL")), "agent read")
	equal(t, "review", tools(w.last("REVIEW")), "read")
	equal(t, "what they wrote", w.read("made.txt"), "")
}

func TestAChildsModelComesFromTheCallTheProfileOrItsOwner(t *testing.T) {
	w := newWorld(t)
	w.profile("other", "model: "+gpt)
	w.play(
		agent("LEAD", do(spawn("PROFILED", "profile", "other"), spawn("CALLED", "profile", "other", "model", local)), say("ok")),
		agent("PROFILED", do(spawn("HEIR")), say("ok")), agent("CALLED", say("ok")), agent("HEIR", say("ok")),
	)
	w.run("LEAD")
	for marker, model := range map[string]string{"LEAD": claude, "PROFILED": gpt, "CALLED": local, "HEIR": gpt} {
		_, id, _ := strings.Cut(model, "/")
		equal(t, marker, w.last(marker).Model, id)
	}
}

func TestAChildWorksInItsOwnDirectory(t *testing.T) {
	w := newWorld(t)
	w.write("sub/notes.txt", "the inner notes")
	w.write("sub/AGENTS.md", "Inner rules.")
	w.play(
		agent("LEAD", do(spawn("KID", "cwd", "sub")), say("ok")),
		agent("KID", do(read("notes.txt"), bash("pwd"), write("made.txt", "x")), say("ok")),
	)
	w.run("LEAD")
	has(t, news(w.last("KID")), "the inner notes", w.path("sub"))
	has(t, system(w.last("KID")), "Inner rules.")
	equal(t, "its file", w.read("sub/made.txt"), "x")
}

func TestABadSpawnStartsNothingAndTellsTheModelWhy(t *testing.T) {
	w := newWorld(t)
	w.profile("broken", "tools: [read, telepathy]")
	cases := []struct {
		call standin.Call
		want []string
	}{
		{spawn("KID", "profile", "wizard"), []string{"wizard", "explore"}},
		{spawn("KID", "profile", "broken"), []string{"telepathy"}},
		{spawn("KID", "model", "nowhere/model"), []string{"nowhere", "anthropic"}},
		{spawn("KID", "cwd", "missing"), []string{"cwd", "missing"}},
		{spawn("KID", "cwd", "notes.txt"), []string{"cwd", "notes.txt"}},
		{spawn("KID", "schema", map[string]any{"type": 7}), []string{"schema"}},
		{spawn(" "), []string{"task"}},
		{jobs("send", "id", "j9", "text", "hello"), []string{"j9", "list"}},
	}
	var calls []standin.Call
	for _, c := range cases {
		calls = append(calls, c.call)
	}
	w.play(agent("LEAD", do(calls...), say("ok")))
	equal(t, "jobs", len(w.run("LEAD").events.of("job_started")), 0)
	for i, c := range cases {
		has(t, results(w.last("LEAD"))[i], c.want...)
	}
}

func TestShowTakesAnAgentWhoseProfileIsCalledShell(t *testing.T) {
	w := newWorld(t)
	w.write(".tutti/agents/shell.md", "---\ndescription: Writes scripts\n---\n")
	w.play(agent("LEAD", do(spawn("KID", "profile", "shell", "wait", true)), say("ok")), agent("KID", say("Scripted.")))
	w.run("LEAD")
	has(t, w.tutti("show", "--agent", "j1").exits(0).stdout, "Scripted.")
}
