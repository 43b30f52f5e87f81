//go:build unix

package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tutti/tutti/rig/screen"
)

// replies waits for a flow's nth question on a terminal, and types a line.
func (term *terminal) replies(n int, line string) *terminal {
	term.t.Helper()
	term.until("the next question", func(s screen.Screen) bool { return strings.Count(s.Text(), "Your answer") >= n })
	time.Sleep(readingPause)
	return term.types(line + "\n")
}

func TestAnApprovalWithNobodyThereHaltsUntilAResumeWithYes(t *testing.T) {
	w := newWorld(t)
	w.steps(`id: plan, prompt: PLAN, revise: true`, `id: gate, needs: [plan], approve: "Ship it?"`, `id: ship, needs: [gate], approve: true, run: echo shipped`)
	w.play(agent("PLAN", say("the plan")))
	w.startIt().failsWith("step plan", "--yes", "not finished: gate, ship")
	w.resumeIt().failsWith("step plan", "--yes")
	w.resumeIt("--yes").gives("shipped")
	w.requested("PLAN", 1)
}

func TestContinueOnErrorDoesNotStandInForAnApproval(t *testing.T) {
	w := newWorld(t)
	w.steps(`id: a, approve: true, continue_on_error: true, run: touch a`, `id: b, needs: [a], run: touch b`)
	w.startIt().failsWith("nobody is there")
	w.holds("a", "", "b", "")
}

func TestAPersonRevisesStopsAndIsAskedAgain(t *testing.T) {
	w := newWorld(t)
	w.define("it", `
inputs: {goal: {required: true, description: what for}}
steps:
- {id: plan, prompt: "PLAN {{.inputs.goal}}", revise: "Good plan?"}
- {id: ship, needs: [plan], approve: "Ship {{.steps.plan.output}}?", run: echo x >>shipped}`)
	w.play(agent("PLAN a bridge", say("draft one"), say("draft two")))
	w.onScreen(120, 40, "flow", "run", "it").see("what for").replies(1, "a bridge").
		see("Good plan?", "draft one").replies(2, "make it shorter").see("draft two").replies(3, "stop").exits(1)
	has(t, news(w.last("PLAN a bridge")), "make it shorter")
	has(t, w.tutti("flow", "runs").exits(0).stdout, "abandoned")
	w.onScreen(120, 40, "flow", "resume").see("draft two").replies(1, "1").see("Ship draft two?").replies(2, "maybe").exits(1)
	w.holds("shipped", "")
	w.onScreen(120, 40, "flow", "resume").see("Ship draft two?").replies(1, "yes").exits(0)
	w.holds("shipped", "x\n")
	w.requested("PLAN a bridge", 2)
}

func TestAFlowsCommandsGoThroughTheGate(t *testing.T) {
	for name, c := range map[string]struct {
		step  string
		flags []string
	}{
		"a denied command":        {`run: touch made`, []string{"--deny", "bash(touch *)", "--mode", "full"}},
		"a denied check":          {`run: "true", check: touch made`, []string{"--deny", "bash(touch *)"}},
		"a denied file in env":    {`run: 'cp "$F" made', env: {F: notes.txt}`, []string{"--deny", "read(notes.txt)"}},
		"a denied program in env": {`run: '"$P" made', env: {P: touch}`, []string{"--deny", "bash(touch *)"}},
		"a denied value in env":   {`run: 'touch "$F"', env: {F: made}`, []string{"--deny", "bash(touch made)"}},
		"mode read":               {`run: touch made`, []string{"--mode", "read"}},
		"mode ask despite --yes":  {`run: touch made, retries: 3`, []string{"--mode", "ask", "--yes"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := lockedWorld(t)
			w.steps("id: a, " + c.step)
			p := w.startIt(c.flags...).failsWith("step a", "refused")
			equal(t, "refusals", len(p.result.Refused), 1)
			w.holds("made", "")
		})
	}
}

func TestARefusedCheckKeepsTheAgentsWorkForAResumeThatAllowsIt(t *testing.T) {
	w := lockedWorld(t)
	w.steps(`id: a, prompt: WORK, check: 'touch "$F"', env: {F: made}`)
	w.play(agent("WORK", say("worked")))
	w.startIt("--mode", "ask").failsWith("needs approval")
	w.resumeIt("--allow", "bash(touch *)", "--allow", "bash(export F)").gives("worked")
	w.requested("WORK", 1)
}

func TestAPersonAnswersTheGateForAFlowsCommands(t *testing.T) {
	w := lockedWorld(t)
	w.steps(`id: a, each: [1, 2, 3], run: echo x >>runs`, `id: b, needs: [a], run: echo y >>runs`)
	term := &attendedRun{terminal: w.onScreen(300, 24, "flow", "run", "it", "--mode", "ask")}
	term.answer("s\n").see("$ echo y") // a request that the answer covers may show for a frame
	term.answer("n\n").exits(1)
	has(t, term.text(), "a person said no")
	w.holds("runs", "x\nx\nx\n")
}

func TestAFlowsCommandsAreLockedInAndSeeNoKey(t *testing.T) {
	w := lockedWorld(t)
	out := w.elsewhere()
	w.write("build.sh", "touch "+out+"/made\necho \"key=$ANTHROPIC_API_KEY\"\n")
	w.steps(`id: a, run: sh build.sh, check: sh build.sh`)
	w.startIt().gives("key=")
	w.holds(out+"/made", "")
	w.steps(`id: a, run: touch made, cwd: ` + out)
	w.startIt().failsWith("cwd")
	w.holds(out+"/made", "")
}

func TestInputsAndOutputsStayText(t *testing.T) {
	const value = "it's \"$(touch made)\" `touch made`; touch made #\n{{.inputs.other}} {{fail \"x\"}} $HOME \\ * <é>"
	w := newWorld(t)
	w.define("it", `
inputs: {task: {required: true}, other: leaked}
steps:
- {id: a, run: 'printf %s "$V"', env: {V: "{{.inputs.task}}"}}
- {id: b, needs: [a], prompt: "ECHO {{.steps.a.output}}"}
- {id: c, needs: [b], each: ["{{.steps.b.output}}"], run: 'printf %s "$V"', check: 'test -n "$V"', env: {V: "{{.item}}"}}
- {id: d, needs: [c], output: "{{index .steps.c.output 0}}"}`)
	w.play(agent("ECHO", say(value)))
	w.startIt(value).gives(value)
	has(t, heard(w.last("ECHO")), value)
	w.holds("made", "")
}

func TestABadFileIsRefusedBeforeAnythingRuns(t *testing.T) {
	w := newWorld(t)
	w.configure("model: " + claude)
	for step, want := range map[string]string{
		`id: b, needs: [b], run: x`:                "b",
		`id: b, needs: [ghost], run: x`:            "ghost",
		`id: b, run: x, retry: 2`:                  "retry",
		`id: a, run: x`:                            "a",
		`id: b, prompt: "{{.steps.a.output"`:       "prompt",
		`id: b, prompt: "{{.steps.a.output}}"`:     "need",
		`id: b, prompt: "{{.inputs.ghost}}"`:       "ghost",
		`id: b, prompt: x, profile: ghost`:         "ghost",
		`id: b, prompt: x, team: ghost`:            "ghost",
		`id: b, prompt: x, schema: {type: ghost}`:  "ghost",
		`id: b, prompt: x, timeout: soon`:          "soon",
		`id: b, needs: [a], run: "echo {{.item}}"`: "env",
	} {
		w.steps(`id: a, run: touch made`, step)
		w.tutti("flow", "run", "it").complains(2, "it.yaml:3", want)
		w.tutti("flow", "validate", "it").complains(2, "it.yaml:3", want)
	}
	for _, role := range []string{"model: ghost/x", "effort: ghost"} {
		w.steps(`id: a, run: touch made`, `id: b, prompt: x, `+role)
		w.tutti("flow", "run", "it").complains(2, "it.yaml:3", "ghost")
	}
	w.define("it", "inputs: {must: {required: true}}\nsteps: [{id: a, run: touch made}]")
	w.tutti("flow", "run", "it").complains(2, "--input must=")
	w.tutti("flow", "run", "it", "-i", "must=1", "-i", "ghost=1").complains(2, "ghost")
	w.tutti("flow", "run", "it", "some words").complains(2, "flow it takes no task")
	w.tutti("flow", "run", "ghost").complains(2, "ghost")
	w.tutti("flow", "resume").complains(2, "no flow")
	w.holds("made", "")
	equal(t, "sessions", len(w.sessions()), 0)
}

func TestAFlowOfCommandsNeedsNoKey(t *testing.T) {
	w := newWorld(t)
	for name := range w.server.Env() {
		w.env[name] = ""
	}
	w.steps(`id: a, run: cat later, cache: true`)
	w.startIt().failsWith("later")
	w.write("later", "there\n")
	w.resumeIt().gives("there")
	w.steps(`id: a, run: touch made`, `id: b, prompt: x`)
	w.tutti("flow", "run", "it").complains(2, "it.yaml:3", "tutti login")
	w.holds("made", "")
}

func TestAnInputComesFromTheFlagThePresetTheConfigurationOrTheDefault(t *testing.T) {
	w := newWorld(t)
	w.configure("flows:", "  it: {a: own, b: own, c: own}", "  all: {a: all, b: all, c: all, d: all}")
	w.define("it", `
inputs: {a: default, b: default, c: default, d: default, e: default, show: {command: true, default: "false"}}
presets: {set: {a: preset, b: preset}}
steps:
- {id: x, run: {input: show}, env: {ALL: "{{.inputs.a}} {{.inputs.b}} {{.inputs.c}} {{.inputs.d}} {{.inputs.e}}"}}`)
	w.startIt("-i", "a=flag", "-i", "preset=set", "-i", "show=echo $ALL").gives("flag preset own all default")
}

func TestFlowsAreListedShownAndValidated(t *testing.T) {
	w := newWorld(t)
	const source = "description: The project's own\nsteps:\n- {id: first, run: cat later} # kept\n- {id: second, needs: [first], output: over}\n"
	w.write(".tutti/flows/it.yaml", source)
	w.write(".tutti/flows/goal.yaml", source)
	w.define("broken", "steps: 3")
	list := w.tutti("flow", "list").exits(0)
	has(t, list.stdout, "fanout", "goal", "mission", "plan")
	once(t, list.stdout, "The project's own")
	has(t, list.stderr, "broken.yaml:1", "goal.yaml")
	equal(t, "the file", w.tutti("flow", "show", "it").exits(0).stdout, source)
	has(t, w.tutti("flow", "show", "it", "--mermaid").exits(0).stdout, "flowchart", "first", "-->", "second")
	occurs(t, 5, w.tutti("flow", "validate", "it", "fanout", "goal", "mission", "plan").exits(0).stdout, ": valid")

	session := w.startIt().exits(1).result.Session
	has(t, w.tutti("flow", "runs").exits(0).stdout, session, "failed")
	w.write("later", "x")
	p := w.resumeIt(session).gives("over")
	runs := w.tutti("flow", "runs").exits(0).stdout
	once(t, runs, session, "done")
	lacks(t, runs, "failed")

	lines := strings.Split(strings.TrimSpace(p.stdout), "\n")
	equal(t, "lines that are events", len(p.events), len(lines)-1)
	checkResultLine(t, lines[len(lines)-1], "done")
	for i, e := range p.events {
		equal(t, "session and number", fmt.Sprint(e.Session, e.Seq), fmt.Sprint(session, p.events[0].Seq+int64(i)))
	}
}
