//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tutti/tutti/rig/screen"
)

func TestWhatIsCompleted(t *testing.T) {
	w := crewWorld(t)
	w.write(".tutti/flows/fine.yaml", "description: \"one\\nfiend\\t\\e[2J\"\nsteps: [{id: a, output: b}]")
	w.write(".tutti/skills/s/SKILL.md", "---\nname: release\ndescription: Cuts one\n---\nDo it.")
	w.write(".tutti/agents/p.md", "---\nname: e$(touch started)\n---\nDo it.")
	w.play(agent("JOB", say("ok")))
	session := w.run("JOB").result.Session
	w.tutti("schedule", "add", "--at", "1h", "later").exits(0)
	w.tutti("serve", "token", "monitor").exits(0)
	w.configure("mcp: {db: {command: touch, args: [started]}}")
	requests := len(w.server.Entries())

	for line, want := range map[string]string{
		"show ": session + "\tJOB", "--resume ": session, "sessions delete ": session, "sessions delete " + session + " ": "", "show x ": "",
		"run --model anthropic/claude-sonnet-5-6": "anthropic/claude-sonnet-5-6", "run ": "", "serve --mode ": "read\nask\nauto\nfull",
		"flow run fi": "fine\tone fiend \\x1b[2J\n:", "flow run goal --input che": "check=\t", "schedule add --flow goal --input ta": "task=\t",
		"team run ": "crew\tBuilds things", "skills show ": "release\tCuts one", "recall --agent e": "explore\t", "config jobs.w": "jobs.wave",
		"login mcp ": "db\n:", "logout gr": "groq", "schedule pause ": "\tlater", "serve revoke ": "\tmonitor",
	} {
		got := w.tutti(strings.Split("__complete "+line, " ")...).exits(0).stdout
		if !strings.Contains(got, want) || want == "" && got[0] != ':' || strings.Contains(got, "$(") {
			t.Errorf("tutti %s<Tab> offers %q, want %q", line, got, want)
		}
	}
	equal(t, "a program was started", w.exists("started"), false)
	equal(t, "requests", len(w.server.Entries()), requests)
}

func TestTabCompletesInEachShell(t *testing.T) {
	for name, shell := range map[string]struct{ flags, before string }{
		"bash": {"--norc", ". /usr/share/bash-completion/bash_completion; "},
		"zsh":  {"-f", "autoload compinit; compinit -u -D; "},
		"fish": {"--no-config", ""},
	} {
		t.Run(name, func(t *testing.T) {
			peer(t, "zsh")
			w := newWorld(t)
			w.play(agent("JOB", say("ok")))
			session := w.run("JOB").result.Session
			w.write("mine.yaml", "")
			w.env["PATH"] = filepath.Dir(binaryPath) + ":" + w.env["PATH"] + ":" + os.Getenv("TUTTI_PEERS") + "/bin"

			_, row, _ := strings.Cut(w.source("docs/install.md"), "\n| "+name)
			setUp := strings.ReplaceAll(strings.Split(strings.SplitN(row, " | ", 2)[1], "`")[1], `\|`, "|")
			term := w.attach(w.command("env", name, shell.flags), screen.Options{Cols: 200, Rows: 24, Legacy: true})
			term.sends(shell.before + setUp + "; echo loaded'.'").see("loaded.")
			for typed, want := range map[string]string{
				"tutti sho": "tutti show", "tutti undo ": session, "tutti run --mode fu": "--mode full", "tutti --model=openai/gpt-6.2-so": "=openai/gpt-6.2-sol",
				"tutti flow run fano": "run fanout", "tutti flow run ./mi": "./mine.yaml", "tutti flow run goal -i che": "-i check=",
			} {
				term.types(typed+"\t").until(want, func(s screen.Screen) bool { return strings.Contains(s.Rows[s.Cursor.Y], want) })
				term.press("ctrl+u")
			}
			term.sends("exit").exits(0)
		})
	}
}

func TestBothWaysToAskForTheVersionAgree(t *testing.T) {
	w := newWorld(t)
	printed := w.tutti("version").exits(0).stdout
	has(t, printed, "tutti version (devel) ")
	equal(t, "--version", w.tutti("--version").exits(0).stdout, printed)
}
