package spec

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tutti/tutti/internal/config/userfile"
)

func mustParse(t testing.TB, source string) *Flow {
	t.Helper()
	f, err := Parse("f", "f.yaml", source)
	if err != nil {
		t.Fatalf("%.300s\n%v", source, err)
	}
	return f
}

func wantError(t *testing.T, about any, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%.200v\n got %v\nwant %s", about, err, want)
	}
}

func wantEqual[T any](t *testing.T, about any, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%v (-want +got):\n%s", about, diff)
	}
}

func TestEachMistakeIsOneFaultAtItsLine(t *testing.T) {
	const before = `inputs: {base: main}
steps:
- {id: text, run: ls}
- {id: json, prompt: p, schema: {properties: {files: {type: array}}}}
- {id: many, each: [a], prompt: p}
- id: it
  needs: [text, json, many]
  `
	for keys, want := range map[string]string{
		"prompt: p\n  retires: 1":                     `9: unknown key "retires"; did you mean "retries"?`,
		"prompt: p\n  Prompt: q":                      "9: prompt is already set at line 8",
		"output: p\n  on: gpu":                        "9: on",
		"prompt: p\n  run: ls":                        "6: this step has prompt and run",
		"cache: true":                                 "6: this step does nothing",
		"team: a":                                     "6: this step has a team but no task",
		"run: ls\n  model: a/b":                       "9: model does not apply to command steps",
		"prompt: p\n  team: a\n  revise: q":           "10: revise does not apply to team steps",
		"prompt: p\n  team: '{{.inputs.base}}'":       "9: team is not a template",
		"prompt: p\n  parallel: 2":                    "9: parallel is for the items",
		"prompt: p\n  env: {A: b}":                    "9: env is for run and check",
		"prompt: p\n  Check:":                         "9: Check has no value",
		"prompt: p\n  check:":                         "9: check has no value",
		"prompt: p\n  mode: full":                     "9: mode can only be read",
		"prompt: p\n  timeout: 30":                    `9: timeout is "30"`,
		"prompt: p\n  retries: -1":                    `9: retries is "-1"`,
		"prompt: p\n  when: .steps.text.ok":           "9: when is \".steps.text.ok\"; it must be true or false",
		"prompt: p\n  schema: {type: list}":           `9: "list" is not a type`,
		"prompt: p\n  validate: true":                 "9: validate is a prompt",
		"prompt: p\n  validate: {model: a/b}":         "9: validate has no prompt",
		"prompt: ''":                                  "8: prompt is empty",
		"prompt: {{.inputs.base}}":                    "8: ",
		"run: ls\n  env: {'A;B': c}":                  `9: "A;B" cannot name a variable`,
		"run: git diff {{.inputs.base}}":              "8: run is not a template",
		"run: ls\n  check: x {{json $.item}}":         "9: check is not a template",
		"run: {input: base}":                          "8: the input base is not a command",
		"run: {input: bsae}":                          `8: unknown input "bsae"; did you mean "base"?`,
		"prompt: |\n\n    a\n    {{.inputs.bas}}":     `11: unknown input "bas"`,
		"prompt: |\n    a\n    {{end}}":               "10: prompt is not a valid template (unexpected {{end}})",
		"prompt: '{{.input.base}}'":                   `8: unknown name "input"; did you mean "inputs"?`,
		"prompt: '{{item}}'":                          "8: item needs a dot",
		"prompt: '{{upper 1}}'":                       `8: unknown function "upper"`,
		"prompt: '{{cycle 1}}'":                       "8: cycle has the wrong number of arguments",
		"prompt: '{{.inputs.base 1}}'":                "8: .inputs.base is not a function",
		"prompt: '{{.}}'":                             "8: a lone dot",
		"prompt: '{{index .steps 1}}'":                "8: .steps needs a step",
		"prompt: '{{.steps.no-such.output}}'":         `8: unknown step "no-such"`,
		"prompt: '{{.steps.it.output}}'":              "8: step it cannot use its own result",
		"prompt: '{{.steps.text}}'":                   "8: .steps.text needs a field",
		"prompt: '{{.steps.text.outptu}}'":            `8: unknown field "outptu"; did you mean "output"?`,
		"prompt: '{{.steps.text.output.a}}'":          "8: the output of text is text",
		"prompt: '{{.steps.text.passed}}'":            "8: passed counts the items",
		"prompt: '{{.steps.json.output.file}}'":       `8: unknown field "file"; did you mean "files"?`,
		"prompt: '{{.steps.many.output.a}}'":          "8: the output of many is a list",
		"prompt: '{{.item}}'":                         "8: .item needs each",
		"prompt: '{{.output}}'":                       "8: .output is only for validate",
		"prompt: '{{.previous}}'\n  each: [a]":        "8: .previous needs the items to run in order",
		"prompt: p\n  each: [a]\n  when: '{{.item}}'": "10: when is filled in once",
		"prompt: '{{with 1}}{{.inputs.base}}{{end}}'": "8: inside with and range the dot is their value; write $.inputs.base",
		"prompt: '{{range 1}}{{$.item}}{{end}}'":      "8: .item needs each",
		`prompt: '{{template "a"}}'`:                  "8: flows lack the template action",
		`prompt: '{{define "a"}}b{{end}}'`:            "8: prompt uses define",
		`prompt: '{{define ""}}b{{end}}'`:             "8: prompt uses define",
		"run: ls\n- {id: text, run: ls}":              "9: the step at line 3 is also named text",
		"run: ls\n- {id: 1st, run: ls}":               `9: "1st" cannot name a step`,
		"run: ls\n- {run: ls}":                        "9: this step has no id",
		"run: ls\n- {id: b, needs: txet, run: ls}":    `9: unknown step "txet"; did you mean "text"?`,
		"run: ls\n- {id: b, needs: b, run: ls}":       "9: a cycle: b needs b;",

		"run: ls\n- {id: b, needs: text, output: '{{.steps.json.ok}}'}":          "9: step b uses json, which may not have run",
		"run: ls\n- {id: b, needs: c, run: x}\n- {id: c, needs: 'it,b', run: x}": "10: a cycle: c needs b needs c;",
	} {
		_, err := Parse("f", "f.yaml", before+keys)
		if wantError(t, keys, err, "f.yaml:"+want); err != nil && strings.Contains(err.Error(), "\n") {
			t.Errorf("%s: several faults:\n%v", keys, err)
		}
	}
}

func TestFaultsComeTogetherInOrder(t *testing.T) {
	_, err := Parse("f", "f", "steps:\n- {id: a, prompt: '{{.item}}'}\n- {id: b, run: x, cahce: true}\ninputs: {n: {default: x, options: [y]}}\npresets: {p: {m: 1}}\nname: f")
	var got []string
	for line := range strings.Lines(fmt.Sprint(err)) {
		got = append(got, line[:3])
	}
	wantEqual(t, err, got, []string{"f:2", "f:3", "f:4", "f:5", "f:6"})
}

func TestOtherProgramsTemplatesStayInCommands(t *testing.T) {
	const command = `go list -f '{{.Dir}} {{range .items}}{{index .Module.steps 0}}{{end}}' ./*.index`
	w, err := mustParse(t, "steps:\n- id: a\n  run: "+command).Steps[0].Work(Scope{})
	wantEqual(t, err, w.Run, command)
}

func TestSizeIsBounded(t *testing.T) {
	_, err := Parse("f", "f", strings.Repeat(" ", maxFile+1))
	wantError(t, "long", err, "larger than 4 MiB")
	source := "description: &a " + strings.Repeat("x", 100_000) + "\nsteps:\n"
	for i := range 400 {
		source += fmt.Sprintf("- {id: s%d, prompt: *a}\n", i)
	}
	_, err = Parse("f", "f", source)
	wantError(t, "aliases", err, "aliases expand to over 32 MiB")
}

// chain has each step need the one before, and use the one halfway back.
func chain(steps int) string {
	var source strings.Builder
	source.WriteString("steps:\n  - {id: s0, prompt: start}\n")
	for i := 1; i < steps; i++ {
		fmt.Fprintf(&source, "  - id: s%d\n    needs: [s%d]\n    prompt: \"Go on from {{.steps.s%d.output}}\"\n", i, i-1, i/2)
	}
	return source.String()
}

func TestLongChain(t *testing.T) {
	_, err := Parse("f", "f", strings.Replace(chain(10_000), "needs: [s9997]", "needs: [s0]", 1))
	wantEqual(t, "the chain is broken near its end", fmt.Sprint(err),
		"f:29996: step s9998 uses s4999, which may not have run; add s4999 to its needs\n"+
			"f:29999: step s9999 uses s4999, which may not have run; add s4999 to its needs")
}

func BenchmarkParse(b *testing.B) {
	for _, steps := range []int{1000, 10_000} {
		source := chain(steps)
		b.Run(fmt.Sprint(steps), func(b *testing.B) {
			for b.Loop() {
				if err := mustParse(b, source).Verify(nil, func(Role) error { return nil }, nil); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestMermaid(t *testing.T) {
	f := mustParse(t, "steps:\n- {id: end, needs: [a, a], when: true, output: x}\n- {id: a, each: [x], run: x, check: y}")
	wantEqual(t, "graph", f.Mermaid(), "flowchart TD\n    s0[/\"end\"/]\n    s1[[\"a (each, check)\"]]\n    s1 -.-> s0\n")
}

func TestSettle(t *testing.T) {
	f := mustParse(t, `
inputs: {a: 0, b: 0, c: 0, d: 0, e: 0, task: {required: true}, deep: {default: false, options: [true, false]}}
presets: {Fast: {a: preset, b: preset}}
steps: [{id: s, run: x}]`)
	type values = map[string]string
	configured := map[string]values{
		"f":   {"a": "own", "b": "own", "C": "own", "other": "x"},
		"all": {"a": "all", "b": "all", "c": "all", "d": "all", "preset": "of another flow"},
	}
	inputs, missing, err := f.Settle(values{"A": "given", "preset": "fast", "task": " \n", "deep": "Yes"}, configured)
	wantEqual(t, err, inputs, values{"a": "given", "b": "preset", "c": "own", "d": "all", "e": "0", "task": "", "deep": "true"})
	wantEqual(t, "missing", missing, []Input{{Name: "task", Required: true}})
	inputs, missing, err = f.Settle(values{"e": "", "task": "t"}, configured)
	wantEqual(t, err, []any{inputs["b"], inputs["e"], len(missing)}, []any{"own", "", 0})
	inputs, _, err = f.Settle(nil, map[string]values{"all": {"preset": "fast"}})
	wantEqual(t, err, inputs["a"], "preset")
	for want, given := range map[string]values{
		`unknown input "tsak"; did you mean "task"?`:   {"tsak": "x"},
		`unknown preset "slow"; use one of Fast`:       {"preset": "slow"},
		`unknown value "very"; use one of true, false`: {"deep": "very"},
		"the input a is also given as A":               {"a": "1", "A": "2"},
	} {
		_, _, err := f.Settle(given, nil)
		wantError(t, given, err, want)
	}
}

func TestVerify(t *testing.T) {
	f := mustParse(t, `inputs: {models: , n: , review: , team: , judge: }
steps:
- {id: plain, prompt: p}
- id: work
  needs: [plain]
  each: "{{.steps.plain.output}}"
  prompt: p
  profile: general
  model: "{{cycle .inputs.models .index}}"
  effort: "{{index (list `+"`low`"+`) .index}}"
  retries: "{{.inputs.n}}"
- {id: listed, each: [explore], profile: "{{.item}}", prompt: p, validate: {prompt: p, model: "{{.inputs.judge}}"}}
- {id: late, needs: [plain], model: "{{.steps.plain.output}}", prompt: p}
- {id: gated, needs: [plain], when: '{{and .inputs.review .steps.plain.ok}}', model: bad, prompt: p}
- {id: crew, team: {input: team}, prompt: p}
- {id: turns, needs: [plain], each: "{{.steps.plain.output}}", model: "{{cycle .inputs.models .index}}", prompt: p}`)
	var asked []Role
	verify := func(key, value string) error {
		inputs := map[string]string{"models": "a,b", "team": "core"}
		inputs[key], asked = value, nil
		refuse := func(name string) error {
			if name == "bad" {
				return errors.New("no such name")
			}
			return nil
		}
		return f.Verify(inputs, func(r Role) error { asked = append(asked, r); return refuse(r.Model) }, refuse)
	}
	if err := verify("", ""); err != nil {
		t.Fatal(err)
	}
	wantEqual(t, "roles", asked, []Role{{}, {"general", "a", "low", ""}, {Profile: "explore"}, {Model: "a"}, {Model: "b"}})
	for _, tc := range [][3]string{
		{"models", "bad", "f.yaml:9: no such name"},
		{"models", "a,b,bad", "f.yaml:16: no such name"},
		{"n", "x", `f.yaml:11: retries is "x"`},
		{"judge", "bad", "f.yaml:12: no such name"},
		{"review", "true", "f.yaml:14: no such name"},
		{"team", "bad", "no such name"},
		{"team", "", "f.yaml:15: team takes the input team, which is empty"},
	} {
		wantError(t, tc, verify(tc[0], tc[1]), tc[2])
	}
}

// FuzzFlow wants every fault placed, and no panic in any use of a flow that is accepted.
func FuzzFlow(f *testing.F) {
	f.Add("inputs: {a: {options: [x]}}\npresets: {p: {a: x}}\nsteps:\n- &s {id: a, each: [1, {b: c}], run: x, env: {A: '{{.item}}'}}\n- <<: *s\n  id: b\n  needs: a\n  schema: {type: array}")
	f.Add("steps:\n- {id: a-b, run: x}\n- id: b\n  needs: a-b\n  prompt: |\n    {{range $i, $x := lines .steps.a-b.output}}{{printf `%d` $i | slice . 1}}{{end}}\n  validate: {prompt: '{{.output}}'}")
	f.Add("lead: a\nmembers: {a: {role: r}, b: review}\nmax_turns: 3")
	f.Fuzz(func(t *testing.T, source string) {
		team, errTeam := ParseTeam("f", "f", source)
		flow, err := Parse("f", "f", source)
		for _, err := range []error{errTeam, err} {
			if _, placed := errors.AsType[*userfile.Error](err); err != nil && !placed {
				t.Fatalf("%v names no file", err)
			}
		}
		if team != nil {
			team.Mentions(source)
		}
		if flow == nil {
			return
		}
		flow.Mermaid()
		inputs, _, _ := flow.Settle(nil, nil)
		_ = flow.Verify(inputs, func(Role) error { return nil }, func(string) error { return nil })
		scope := Scope{Inputs: inputs, Step: func(string) Result { return done("a\nb") }}
		for _, s := range flow.Steps {
			_, _, _ = s.Items(scope)
			_, _ = s.Work(scope)
			_, _ = s.Validation(scope, done("c"))
		}
	})
}
