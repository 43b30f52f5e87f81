package e2e

import (
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"
)

// capped runs tutti with 512 MiB of memory, and checks that it needs little time.
// The race detector multiplies both, so there it only runs.
func (w *world) capped(input string, args ...string) *process {
	w.t.Helper()
	info, _ := debug.ReadBuildInfo()
	race, limit := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}), "524288"
	if race {
		limit = "unlimited"
	}
	cmd := w.command("bash", append([]string{"-c", "ulimit -d " + limit + ` && exec "$0" "$@"`, binaryPath}, args...)...)
	if input != "" {
		file, err := os.Open(w.path(input))
		must(w.t, err)
		defer func() { _ = file.Close() }()
		cmd.Stdin = file
	}
	p := w.launch(cmd).wait()
	if used := cmd.ProcessState.UserTime(); !race && used > 5*time.Second {
		w.t.Errorf("it took %v of processor time", used)
	}
	return p
}

// laughs is a flow sequence whose last anchor, z, stands for 9 to the 25th items.
func laughs() string {
	items := []string{"&a x"}
	for c := 'b'; c <= 'z'; c++ {
		items = append(items, fmt.Sprintf("&%c [%s]", c, strings.Repeat(fmt.Sprintf("*%c,", c-1), 9)))
	}
	return "[" + strings.Join(items, ", ") + "]"
}

func deep(levels int) string { return strings.Repeat("[", levels) + strings.Repeat("]", levels) }

func numberedItems(format string, n int) string {
	var all strings.Builder
	for i := range n {
		fmt.Fprintf(&all, format, i)
	}
	return all.String()
}

// The limits are those of docs/limits.md.
func TestInputJustPastALimitIsRefusedQuicklyWithARemedy(t *testing.T) {
	const config, flow, team, profile = ".tutti/config.yaml", ".tutti/flows/it.yaml", ".tutti/teams/it.yaml", ".tutti/agents/it.md"
	const show, check, runIt = "config", "flow validate it", "flow run it"
	x := func(n int) string { return strings.Repeat("x", n) }
	step := func(fields string) string { return "steps:\n- {id: a, " + fields + "}\n" }
	for name, c := range map[string]struct{ file, content, command, want string }{
		"settings: size":      {config, "#" + x(64<<10), show, "64 KiB; "},
		"settings: entries":   {config, "deny: [" + strings.Repeat("a,", 2500) + "]", show, "too many entries; "},
		"settings: aliases":   {config, "deny: " + laughs(), show, "deny cannot hold"},
		"settings: depth":     {config, "deny: " + deep(2400), show, "deny cannot hold"},
		"servers: depth":      {".mcp.json", `{"a":` + deep(33) + "}", show, "too deeply nested; "},
		"servers: huge depth": {".mcp.json", `{"a":` + deep(1<<20) + "}", show, "too deeply nested; "},
		"servers: size":       {".mcp.json", `{"a":"` + x(4<<20) + `"}`, show, "4096 KiB; "},
		"profile: size":       {profile, "---\nname: it\ndescription: d\n---\n" + x(32<<10), "doctor", "32 KiB; "},
		"profile: aliases":    {profile, "---\nname: it\ndescription: d\ntools: " + laughs() + "\n---\n", "doctor", "it.md:4"},
		"flow: size":          {flow, "#" + x(4<<20), check, "4 MiB; "},
		"flow: depth":         {flow, "steps: " + deep(100_000), check, "too deeply nested"},
		"flow: steps":         {flow, "steps:\n" + numberedItems("- {id: s%d, run: x}\n", 20_001), check, "20000 steps; "},
		"flow: aliases":       {flow, step("run: x, each: " + laughs()), check, "64 KiB as JSON; "},
		"flow: a schema":      {flow, step("prompt: x, schema: {enum: " + laughs() + "}"), check, "64 KiB as JSON; "},
		"flow: items":         {flow, step("run: x, each: [" + strings.Repeat("a,", 10_001) + "]"), runIt, "the most is 10000; "},
		"template: size":      {flow, step("prompt: '{{1}}" + x(1<<20) + "'"), check, "1 MiB; "},
		"template: depth":     {flow, step("prompt: '{{" + strings.Repeat("(", 400_000) + "}}'"), check, "it.yaml:2"},
		"template: blocks":    {flow, step("prompt: '" + strings.Repeat("{{if 1}}", 20_001) + "'"), check, "20000 actions"},
		"template: open ends": {flow, step("prompt: '" + strings.Repeat("{{if 1}}", 20_000) + "'"), check, "it.yaml:2"},
		"template: loops":     {flow, step("prompt: '{{range 99999}}{{range 99999}}{{end}}{{end}}'"), runIt, "too much work; "},
		"template: doubling":  {flow, step(`prompt: '{{$a := "x"}}` + strings.Repeat(`{{$a := printf "%s%s" $a $a}}`, 40) + "'"), runIt, "too much work; "},
		"team: members":       {team, "lead: m0\nmembers:\n" + numberedItems("  m%d: general\n", 101), "team list", "100"},
		"schema: size":        {"s.json", `{"title":"` + x(64<<10) + `"}`, "run --schema s.json go", "64 KiB; "},
		"schema: depth":       {"s.json", strings.Repeat(`{"not":`, 8000) + "{}" + strings.Repeat("}", 8000), "run --schema s.json go", "64 deep; "},
		"prompt: endless":     {"", "", "run </dev/zero", "16 MiB; "},
		"rpc: endless line":   {"in", x(96<<20+1) + "\n", "rpc <in", "96 MiB; "},
		"rpc: depth":          {"in", `{"id":1,"method":` + deep(1<<20) + "}\n", "rpc <in", "depth"},
		"mcp: line":           {"in", x(10<<20+1) + "\n", "mcp <in", "10 MiB; "},
		"acp: line":           {"in", x(10<<20+1) + "\n", "acp <in", "10 MiB; "},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			if c.file != "" {
				w.write(c.file, c.content)
			}
			command, input, _ := strings.Cut(c.command, " <")
			p := w.capped(input, strings.Fields(command)...)
			said := p.stderr + p.stdout
			has(t, said, c.want)
			lacks(t, said, "out of memory", "goroutine ")
			atMost(t, "the bytes of the answer", len(said), 10_000)
		})
	}
}
