//go:build unix

package e2e

import (
	"bufio"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/spf13/cobra"
	"mvdan.cc/sh/v3/syntax"

	"github.com/tutti/tutti/internal/front/cli"
	"github.com/tutti/tutti/rig/screen"
)

// reader follows one page from top to bottom, in a repository that holds a small Go module.
// docs/testing.md says what each label of an example means.
type reader struct {
	*world
	page page
	// swaps are pairs of old and new text, for commands.
	swaps  []string
	takers map[string]func(text string)
	// stopHub ends the hub that the page started last, if any.
	stopHub func()
	// afterwards runs at the page's end, last first.
	afterwards []func()
}

// Unless the page has a script, the model gives one answer to any prompt.
const anyPrompt, manualAnswer = " ", "Here is the answer."

var preparations = map[string][]func(*reader){}

// onPage prepares the world for a page's examples. Call it as 'var _ = onPage(…)'.
func onPage(name string, prepare func(*reader)) string { //nolint:unparam // a declaration needs a value
	preparations[name] = append(preparations[name], prepare)
	return name
}

// swap puts something of the test's in place of a text in the commands.
func (r *reader) swap(old, with string) { r.swaps = append(r.swaps, old, with) }

// takes tests the examples that have a label, in place of anything else.
func (r *reader) takes(label string, test func(text string)) { r.takers[label] = test }

// then runs a check once the page has been followed.
func (r *reader) then(check func()) { r.afterwards = append(r.afterwards, check) }

var goSettings = sync.OnceValues(exec.Command("go", "env", "GOCACHE", "GOFLAGS").Output)

func newReader(t *testing.T, p page) *reader {
	r := &reader{world: newWorld(t), page: p, takers: map[string]func(string){}, stopHub: func() {}}
	r.write("go.mod", "module example.com/project\n\ngo 1.26\n")
	r.write("parser.go", "package project\n")
	r.commit()
	r.play(agent(anyPrompt, say(manualAnswer)))

	settings, err := goSettings()
	must(t, err)
	r.env["GOCACHE"], r.env["GOFLAGS"], _ = strings.Cut(strings.TrimSpace(string(settings)), "\n")
	r.env["GOPROXY"], r.env["TERM"] = "off", "xterm-256color"
	r.write(r.env["HOME"]+"/.config/go/telemetry/mode", "off")

	// Nothing may reach a real service, or an agent that a person is logged in to.
	outside := r.listen(http.HandlerFunc(func(rw http.ResponseWriter, req *http.Request) {
		t.Errorf("%s: a request for %s, which the test did not set up", p.name, req.Host)
		rw.WriteHeader(http.StatusForbidden)
	}))
	r.env["HTTPS_PROXY"], r.env["HTTP_PROXY"], r.env["https_proxy"], r.env["http_proxy"], r.env["no_proxy"] = outside, outside, outside, outside, "127.0.0.1"
	r.env["PATH"] = r.root + "/bin:" + filepath.Dir(binaryPath) + ":" + r.env["PATH"]
	for _, name := range []string{"claude", "codex", "gemini"} {
		r.install(name, "exit 127")
	}
	return r
}

// install puts a shell script first on the PATH.
func (r *reader) install(name, script string) {
	r.write(r.root+"/bin/"+name, "#!/bin/bash\n"+script)
	must(r.t, os.Chmod(r.root+"/bin/"+name, 0o700))
}

func (r *reader) follow() {
	for _, e := range r.page.examples {
		if e.file() != "" {
			r.write(e.file(), e.text)
		}
	}
	for _, prepare := range preparations[r.page.name] {
		prepare(r)
	}
	for _, e := range r.page.examples {
		r.t.Logf("%s:%d", r.page.name, e.line)
		r.try(e)
	}
	for _, check := range slices.Backward(r.afterwards) {
		check()
	}
}

func (r *reader) try(e example) {
	switch taker := r.takers[e.label]; {
	case taker != nil:
		taker(e.text)
	case e.file() != "":
		r.loadFile(e.file())
	case e.label == "sh":
		r.shell(e.text)
	case e.label == "console":
		r.console(e.text)
	case e.label == "sh slow":
		checkUnrun(r.t, e.text)
	case e.label == "sh install":
		has(r.t, r.source(".ci/install"), "example "+r.page.name+" ")
	case e.label == "yaml":
		r.elsewhere("config.yaml", e.text, "config").exits(0)
	case e.label == "go":
		has(r.t, strings.Join(strings.Fields(r.source("example_test.go")), " "), strings.Join(strings.Fields(e.text), " "))
	case e.label == "text" && !regexp.MustCompile(`(?m)^(\$|tutti) `).MatchString(e.text):
	default:
		r.t.Errorf("%s:%d: nothing tests this block with the label %q; see docs/testing.md", r.page.name, e.line, e.label)
	}
}

// source reads a file of the project.
func (w *world) source(name string) string {
	data, err := os.ReadFile("../" + name)
	must(w.t, err)
	return string(data)
}

// elsewhere runs a command in another home, which holds only one file.
func (r *reader) elsewhere(name, content string, args ...string) *process {
	home := r.t.TempDir()
	must(r.t, os.WriteFile(filepath.Join(home, name), []byte(content), 0o600))
	cmd := r.command(binaryPath, args...)
	cmd.Env = append(cmd.Env, "TUTTI_HOME="+home)
	return r.launch(cmd)
}

// loadFile has tutti read a file that the page saved, unless another example uses it.
func (r *reader) loadFile(name string) {
	if regexp.MustCompile(`^\.tutti/((flows|teams|agents|skills|commands)/|config\.yaml)`).MatchString(name) {
		report := r.tutti("doctor").exits(0).stdout
		if found := regexp.MustCompile(`(?m)^(skip |warn +(files|session) ).*`).FindString(report); found != "" {
			r.t.Errorf("%s: %s", name, found)
		}
	} else if !slices.ContainsFunc(r.page.examples, func(e example) bool { return strings.Contains(e.text, name) }) {
		r.t.Errorf("tutti does not load %s, and no example names it", name)
	}
}

// console runs each line that starts with "$ ". It must print the lines that follow.
// It returns what the last one printed.
func (r *reader) console(text string) (printed string) {
	for _, part := range strings.Split("\n"+text, "\n$ ")[1:] {
		command, expected, _ := strings.Cut(part, "\n")
		printed = strings.Join(strings.Fields(r.shell(command)), " ")
		for line := range strings.Lines(strings.NewReplacer(r.swaps...).Replace(expected)) {
			pattern := strings.ReplaceAll(regexp.QuoteMeta(strings.Join(strings.Fields(line), " ")), "…", ".*")
			if !regexp.MustCompile(pattern).MatchString(printed) {
				r.t.Errorf("%s: no %q in: %s", command, line, brief(printed))
			}
		}
	}
	return printed
}

var anyAddress = regexp.MustCompile(`\w+://\S*|\blocalhost\b|\b\d+(\.\d+){3}\b`)

// shell runs the commands in turn, and returns what they printed.
func (r *reader) shell(text string) (printed string) {
	for _, statement := range statements(r.t, text) {
		var source strings.Builder
		statement.Background = false
		must(r.t, syntax.NewPrinter().Print(&source, statement))
		line, unswapped := strings.NewReplacer(r.swaps...).Replace(strings.TrimSpace(source.String())), source.String()
		for i := 0; i < len(r.swaps); i += 2 {
			unswapped = strings.ReplaceAll(unswapped, r.swaps[i], "")
		}
		if address := anyAddress.FindString(unswapped); address != "" {
			r.t.Fatalf("%s: %s is not the test's; start a hub first, or swap it in onPage", line, address)
		}
		switch cmd, args := tuttiCommand(words(statement)); {
		case cmd == nil || slices.Contains(args, "--help") || slices.Contains(args, "--version"):
			printed += r.toItsEnd(line)
		case cmd.CommandPath() == "tutti":
			r.visit(line, strings.HasSuffix(line, `"`))
		case cmd.CommandPath() == "tutti serve":
			printed += r.startHub(line)
		case cmd.CommandPath() == "tutti worker":
			greeting, _ := r.leaveRunning(line, "joined the hub")
			printed += greeting
		default:
			printed += r.toItsEnd(line)
		}
	}
	return printed
}

// toItsEnd keeps the variables that a command sets, and the directory that it leaves the shell in.
func (r *reader) toItsEnd(line string) string {
	r.t.Log("$ " + line)
	p := r.launch(r.command("bash", "-ae", "-o", "pipefail", "-c", line+"\nenv -0 >'"+r.root+"/environment'")).exits(0)
	for pair := range strings.SplitSeq(strings.Trim(r.read(r.root+"/environment"), "\x00"), "\x00") {
		name, value, _ := strings.Cut(pair, "=")
		r.env[name] = value
	}
	r.repo = r.env["PWD"]
	return p.stdout + p.stderr
}

// visit opens the terminal UI, and leaves it.
func (r *reader) visit(line string, prompted bool) {
	term := r.attach(r.command("bash", "-c", line), screen.Options{Cols: 80, Rows: 24}).opened()
	if prompted {
		term.see(manualAnswer)
	}
	term.shows(whenIdle).leaves()
}

// startHub gives it a free port, and has later commands use that.
func (r *reader) startHub(line string) (printed string) {
	if r.stopHub(); !strings.Contains(line, "--addr") {
		line += " --addr 127.0.0.1:7878"
	}
	printed, r.stopHub = r.leaveRunning(strings.Replace(line, ":7878", ":0", 1), "og in")
	_, rest, _ := strings.Cut(printed, "The hub is at ")
	r.swaps = append([]string{"http://127.0.0.1:7878", strings.Fields(rest)[0]}, r.swaps...) // ahead of an earlier hub's
	return printed
}

// leaveRunning returns once a server has printed a line that holds ready. It must run to the page's end.
func (r *reader) leaveRunning(line, ready string) (printed string, stop func()) {
	r.t.Log("$ " + line)
	output, input, err := os.Pipe()
	must(r.t, err)
	p := &process{t: r.t, cmd: r.command("bash", "-c", line), exited: make(chan struct{})}
	p.cmd.Stdout, p.cmd.Stderr = input, input
	must(r.t, p.cmd.Start())
	must(r.t, input.Close())
	greeting := make(chan string, 1)
	greet := sync.OnceFunc(func() { greeting <- p.stderr })
	go func() {
		defer close(p.exited)
		for lines := bufio.NewScanner(output); lines.Scan(); {
			if p.stderr += lines.Text() + "\n"; strings.Contains(lines.Text(), ready) {
				greet()
			}
		}
		_, _ = output.Close(), p.cmd.Wait() // the status says it
		p.status = p.cmd.ProcessState.ExitCode()
	}()
	select {
	case printed = <-greeting:
	case <-p.exited:
		r.t.Fatalf("it exited with %d:\n%s", p.status, p.stderr)
	case <-time.After(patience):
		r.t.Fatalf("it was not ready after %v", patience)
	}
	stop = func() {
		_ = p.cmd.Process.Signal(syscall.SIGTERM) // if it has gone, its status says why
		p.exits(0)
	}
	r.then(stop)
	return printed, stop
}

func statements(t *testing.T, text string) []*syntax.Stmt {
	t.Helper()
	script, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	must(t, err)
	return script.Stmts
}

// words returns those of a simple command, as they are written.
func words(statement *syntax.Stmt) (found []string) {
	if call, ok := statement.Cmd.(*syntax.CallExpr); ok {
		for _, word := range call.Args {
			var text strings.Builder
			_ = syntax.NewPrinter().Print(&text, word) // a builder takes every write
			found = append(found, text.String())
		}
	}
	return found
}

var commandsMu sync.Mutex // cobra's trees share state

// tuttiCommand returns the command that the words name, if they are tutti's, and the rest of them.
func tuttiCommand(words []string) (*cobra.Command, []string) {
	if len(words) == 0 || words[0] != "tutti" {
		return nil, nil
	}
	commandsMu.Lock()
	defer commandsMu.Unlock()
	root := cli.Command()
	root.InitDefaultCompletionCmd()
	root.InitDefaultVersionFlag()
	cmd, rest, _ := root.Find(words[1:]) // it leaves what it does not know in the rest
	cmd.InitDefaultHelpFlag()
	return cmd, rest
}

// checkUnrun is for commands that take too long: what a 'go test' names must be there.
func checkUnrun(t *testing.T, text string) {
	for _, statement := range statements(t, text) {
		args := words(statement)
		at := slices.IndexFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "./") || strings.HasPrefix(arg, ".ci/") })
		if at < 0 {
			continue
		}
		dir := "../" + strings.TrimSuffix(args[at], "...")
		_, err := os.Stat(dir)
		must(t, err)
		for i := 1; i < len(args) && args[0] == "go"; i++ {
			if pattern, _, _ := strings.Cut(strings.Trim(args[i], `'"`), "/"); (args[i-1] == "-run" || args[i-1] == "-bench") && pattern != "^$" {
				if !slices.ContainsFunc(testsIn(t, dir), regexp.MustCompile(pattern).MatchString) {
					t.Errorf("%s has no test that fits %s", args[at], args[i])
				}
			}
		}
	}
}

func testsIn(t *testing.T, dir string) (names []string) {
	for _, path := range glob(dir + "/*_test.go") {
		source, err := os.ReadFile(path)
		must(t, err)
		for _, found := range regexp.MustCompile(`(?m)^func ((Test|Benchmark|Fuzz|Example)\w*)`).FindAllStringSubmatch(string(source), -1) {
			names = append(names, found[1])
		}
	}
	return names
}
