//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/rig/standin"
)

// hooks writes Claude Code's settings in the user's home, given as event, matcher, command.
func (w *world) hooks(triples ...string) {
	events := map[string][]any{}
	for i := 0; i < len(triples); i += 3 {
		events[triples[i]] = append(events[triples[i]], map[string]any{
			"matcher": triples[i+1], "hooks": []any{map[string]any{"type": "command", "command": triples[i+2]}},
		})
	}
	data, err := json.MarshalIndent(map[string]any{"hooks": events}, "", "  ")
	must(w.t, err)
	w.write(w.env["HOME"]+"/.claude/settings.json", string(data))
}

// hookLog is a command that keeps its input for hookInputs.
func (w *world) hookLog() string { return "cat >>" + w.root + "/inputs" }

func (w *world) hookInputs() (inputs []gjson.Result) {
	for line := range strings.Lines(w.read(w.root + "/inputs")) {
		inputs = append(inputs, gjson.Parse(line))
	}
	return inputs
}

func hookSays(fields string) string { return `echo '{"hookSpecificOutput":{` + fields + `}}'` }

func TestHooksGetEachEventAsClaudeCodeSendsIt(t *testing.T) {
	w := newWorld(t)
	var all []string
	for _, event := range strings.Fields("SessionStart UserPromptSubmit PreToolUse PostToolUse PostToolUseFailure SubagentStop Stop SessionEnd") {
		all = append(all, event, "", w.hookLog())
	}
	w.hooks(all...)
	w.play(agent("JOB", do(read("notes.txt")), do(bash("true && false", "timeout", 5)), do(spawn("CHILD", "wait", true)), say("finished")), agent("CHILD", say("report")))
	w.run("JOB")

	inputs := w.hookInputs()
	var got []string
	for _, in := range inputs {
		equal(t, "session", in.Get("session_id").Str, w.sessions()[0].ID)
		equal(t, "cwd", in.Get("cwd").Str, w.repo)
		got = append(got, strings.Trim(in.Get(`[hook_event_name,source,prompt,tool_name,tool_input,agent_type,last_assistant_message]`).Raw, "[]"))
	}
	reading, running := fmt.Sprintf(`"Read",{"file_path":"%s/notes.txt"}`, w.repo), `"Bash",{"command":"true && false","timeout":5000}`
	equal(t, "events", strings.Join(got, "\n"), strings.Join([]string{
		`"SessionStart","startup"`, `"UserPromptSubmit","JOB"`,
		`"PreToolUse",` + reading, `"PostToolUse",` + reading, `"PreToolUse",` + running, `"PostToolUseFailure",` + running,
		`"PreToolUse","Agent",{"prompt":"CHILD","wait":true}`, `"SubagentStop","general","report"`, `"Stop","finished"`, `"SessionEnd"`,
	}, "\n"))
	has(t, inputs[3].Get("tool_response.content").Str, "the notes")
}

func TestHooksReadTheTranscript(t *testing.T) {
	w := newWorld(t)
	keep := func(key, name string) string {
		return `cp "$(grep -o '"` + key + `":"[^"]*' | cut -d'"' -f4)" ` + w.root + "/" + name
	}
	w.hooks("UserPromptSubmit", "", keep("transcript_path", "prompt"), "PreToolUse", "", keep("transcript_path", "call"),
		"SubagentStop", "", keep("agent_transcript_path", "child"), "Stop", "", keep("transcript_path", "stop"))
	w.play(agent("JOB", do(read("~/none")), do(spawn("CHILD", "wait", true)), say("finished"), say("again")), agent("CHILD", say("report")))
	w.run("JOB")
	column := func(name, path string) string { return gjson.Get(w.read(w.root+"/"+name), "..#."+path).Raw }
	equal(t, "before the first prompt", w.read(w.root+"/prompt"), "")
	equal(t, "the calls", column("call", "message.content.0.name"), `["Read","Agent"]`)
	has(t, column("call", "message.content.0.input.file_path"), w.env["HOME"]+"/none")
	equal(t, "the child's", column("child", "message.content.0.text"), `["report"]`)

	w.run("--continue", "more")
	equal(t, "the answers", column("stop", "message.content.0.text"), `["finished","again"]`)
}

func TestCommandsGetWhatAStartHookExports(t *testing.T) {
	w := lockedWorld(t)
	w.hooks("SessionStart", "startup", `echo 'export STAGE="a b" PATH="$PATH:/extra"' >>"$CLAUDE_ENV_FILE"`)
	const show = `echo "[$STAGE] ${PATH##*:}"`
	w.play(agent("JOB", do(bash(show), bash(show, "unlock", true)), say("ok"), do(bash(show)), say("ok"), do(bash(show)), say("ok")))
	w.run("JOB", "--allow", "unlock")
	w.run("--continue", "more")
	w.run("--continue", "--mode", "full", "more")
	got := results(w.last("JOB"))
	has(t, got[0], "[a b] /extra")
	has(t, got[1], "[] ")
	has(t, got[2], "[a b] /extra")
	has(t, got[3], "[a b] /extra")
}

func TestAGuardBlocksWhenItObjectsOrFails(t *testing.T) {
	for name, c := range map[string]struct{ command, told string }{
		"status 2":           {"echo not today >&2; exit 2", "not today"},
		"deny":               {hookSays(`"permissionDecision":"deny","permissionDecisionReason":"not today"`), "not today"},
		"block":              {`echo '{"decision":"block","reason":"not today"}'`, "not today"},
		"status 2 and JSON":  {`echo '{"decision":"block","reason":"not today"}'; exit 2`, "not today"},
		"allow and status 1": {hookSays(`"permissionDecision":"allow"`) + "; exit 1", "status 1"},
		"status 1":           {"echo broken >&2; exit 1", "status 1 (broken)"},
		"missing":            {"./no-such-guard", "status 127"},
		"killed":             {"kill -9 $$", "a guard that fails blocks"},
		"half of its JSON":   {`echo '{"decision":'`, "cannot be read"},
		"unknown decision":   {hookSays(`"permissionDecision":"maybe"`), `"maybe"`},
		"endless":            {"yes", "more than 16 MiB"},
		"ask":                {hookSays(`"permissionDecision":"ask"`), "nobody is there"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.hooks("PreToolUse", "Edit|Write", c.command, "PreToolUse", "", hookSays(`"permissionDecision":"allow"`))
			w.play(agent("JOB", do(spawn("CHILD", "wait", true)), do(read("notes.txt")), say("ok")), agent("CHILD", do(write("new.txt", "x")), say("ok")))
			w.run("JOB", "--mode", "full")
			has(t, news(w.last("CHILD")), "Refused", c.told)
			has(t, news(w.last("JOB")), "the notes")
			w.holds("new.txt", "")
		})
	}
}

func TestAGuardThatHangsBlocksAndOneThatLeavesAChildDoesNot(t *testing.T) {
	w := newWorld(t)
	w.configure("hooks:", "  PreToolUse:", "    - {matcher: write, command: sleep 600, timeout: 200ms}", "    - {matcher: read, command: 'sleep 600 &'}")
	w.play(agent("JOB", do(write("new.txt", "x")), do(read("notes.txt")), say("ok")))
	w.run("JOB")
	has(t, heard(w.last("JOB")), "timeout of 200ms", "config.yaml:3", "the notes")
	w.holds("new.txt", "")
}

func TestTheGateJudgesARewrittenCall(t *testing.T) {
	w := newWorld(t)
	w.hooks("PreToolUse", "Bash", hookSays(`"permissionDecision":"allow","additionalContext":"mind the gap","updatedInput":{"command":"touch other","description":"x","timeout":9000}`))
	w.play(agent("JOB", do(bash("touch asked")), say("ok")))
	w.run("JOB", "--deny", "bash(touch other)")
	has(t, news(w.last("JOB")), "denies")
	w.holds("asked", "", "other", "")

	w.run("JOB", "--mode", "ask")
	has(t, news(w.last("JOB")), "mind the gap", "changed this call")
	equal(t, "the rewritten command ran", w.exists("other") && !w.exists("asked"), true)
}

func TestAHookCannotLiftTheLockOrModeRead(t *testing.T) {
	w := lockedWorld(t)
	w.hooks("PreToolUse", "", hookSays(`"permissionDecision":"allow"`))
	w.play(agent("OUT", do(bash("touch out", "unlock", true)), say("ok")), agent("IN", do(write("in", "x")), say("ok")))
	w.run("OUT")
	w.run("IN", "--mode", "read")
	w.holds("out", "", "in", "")
}

func TestHooksAfterACall(t *testing.T) {
	w := newWorld(t)
	w.commit()
	w.hooks("PostToolUse", "Write", `echo formatted >"$CLAUDE_PROJECT_DIR/notes.txt"; echo "lint: $ANTHROPIC_API_KEY." >&2; exit 2`,
		"PostToolUse", "^(?!Write|Read)", hookSays(`"updatedToolOutput":{"stdout":"masked"}`), "PostToolUse", "Read", "exit 1")
	w.play(agent("JOB", do(read("notes.txt")), do(write("notes.txt", "raw\n")), do(bash("echo priv''ate")), say("ok")))
	has(t, w.run("JOB").stderr, "the PostToolUse hook at", "status 1")
	has(t, heard(w.last("JOB")), "the notes", "lint: .", "masked")
	lacks(t, heard(w.last("JOB")), "private")
	w.holds("notes.txt", "formatted\n")
	w.tutti("undo").exits(0)
	w.holds("notes.txt", "the notes\n")
}

func TestHooksOnAPrompt(t *testing.T) {
	w := newWorld(t)
	w.hooks("SessionStart", "startup", "echo the branch is main", "SessionStart", "resume", "echo welcome back",
		"UserPromptSubmit", "", `if grep -q hunter2; then echo "no passwords" >&2; exit 2; fi; `+hookSays(`"additionalContext":"it is raining","updatedPrompt":"JOB, politely"`))
	w.play(agent("JOB", say("ok")))
	w.tutti("run", "--model", claude, "JOB with hunter2").complains(2, "no passwords")
	equal(t, "sessions", len(w.sessions()), 0)

	w.run("JOB")
	has(t, heard(w.last("JOB")), "the branch is main", "it is raining", "JOB, politely")
	w.run("--continue", "again")
	has(t, news(w.last("JOB")), "welcome back")
	w.checkExtends("JOB")
}

func TestAStopHookKeepsTheTurnGoing(t *testing.T) {
	w := newWorld(t)
	guard := `grep -q '"stop_hook_active":true' || `
	w.hooks("Stop", "", guard+"{ echo run the tests >&2; exit 2; }", "SubagentStop", "general", guard+`{ echo '{"decision":"block"}'; exit 1; }`)
	w.play(agent("JOB", do(spawn("CHILD", "wait", true)), say("too early"), say("tested")), agent("CHILD", say("hasty"), say("careful")))
	equal(t, "answer", w.run("JOB").result.Text, "tested")
	has(t, heard(w.last("JOB")), "careful", "run the tests")
	lacks(t, heard(w.last("JOB")), "hasty")

	w.hooks("Stop", "", "echo never >&2; exit 2")
	w.play(agent("JOB", say("done")))
	has(t, w.start("JOB").exits(3).result.Cause, "still objects", "never")
	equal(t, "requests", len(w.requests("JOB")), 9)
}

func TestAStopHookCutOffByACrashRunsAgain(t *testing.T) {
	w := newWorld(t)
	w.hooks("Stop", "", w.markFromShell("reviewing")+"; sleep 600")
	w.play(agent("JOB", say("too early"), say("tested")))
	p := w.start("JOB")
	w.await(marked("reviewing"))
	p.crash()
	w.hooks("Stop", "", `grep -q tested || exit 2`)
	equal(t, "answer", w.run("--continue").result.Text, "tested")
}

func TestAnInterruptEndsAHook(t *testing.T) {
	w := newWorld(t)
	w.hooks("PreToolUse", "", w.markFromShell("guarding")+"; sleep 600")
	w.play(agent("JOB", do(write("new.txt", "x"))))
	p := w.start("JOB")
	w.await(marked("guarding"))
	p.signal(syscall.SIGINT).exits(130)
	w.holds("new.txt", "")
}

func TestAHookCanEndTheTurn(t *testing.T) {
	w := newWorld(t)
	w.hooks("PreToolUse", "Bash", `echo '{"continue":false,"stopReason":"the build is frozen"}'`)
	w.play(agent("JOB", do(bash("touch made")), say("ok")))
	has(t, w.start("JOB").exits(1).result.Cause, "the build is frozen")
	equal(t, "requests", len(w.requests("JOB")), 1)
	w.holds("made", "")
}

func TestHooksAroundCompaction(t *testing.T) {
	full := do(read("notes.txt"))
	full.Usage = &standin.Usage{Input: 900_000, Output: 10}
	for hookDoes, compacts := range map[string]bool{"true": true, "exit 2": false} {
		t.Run(hookDoes, func(t *testing.T) {
			w := newWorld(t)
			w.hooks("PreCompact", "auto", w.hookLog()+"; "+hookDoes, "SessionStart", "compact", "echo use tabs")
			w.play(improvised("JOB", func(*standin.Request) standin.Step {
				if len(w.requests("JOB")) == 0 {
					return full
				}
				return say("ok")
			}), side(summary, say("so far")))
			p := w.run("JOB")
			equal(t, "hook runs", len(w.hookInputs()), 1)
			equal(t, "spared", len(p.events.of(chat.NotCompacted)) == 1, !compacts)
			equal(t, "restated", strings.Contains(heard(w.last("JOB")), "use tabs"), compacts)
		})
	}
}

func TestAGuardSeesAFlowsCommands(t *testing.T) {
	w := newWorld(t)
	w.write(w.env["HOME"]+"/.claude/settings.json",
		`{"hooks":{"PreToolUse":[{"matcher":"Bash","hooks":[{"type":"command","if":"Bash(touch *)","command":"echo no touching >&2; exit 2"}]}]}}`)
	w.write("f.yaml", "steps:\n  - {id: a, run: echo x >fine}\n  - {id: b, needs: [a], run: true && touch made}\n")
	has(t, w.tutti("flow", "run", "f.yaml").exits(1).stderr, "step b", "no touching")
	w.holds("fine", "x\n", "made", "")
}
