//go:build unix

package shell

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/tool"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// patience bounds waits that should end at once; commands that must be killed
// sleep far longer.
const patience = 20 * time.Second

// fixture is a Shell with the setting of one call.
type fixture struct {
	*Shell
	t       *testing.T
	env     tool.Env
	printed chan struct{}
}

func newFixture(t *testing.T, environ ...string) *fixture {
	f := &fixture{t: t, printed: make(chan struct{}, 1)}
	f.env = tool.Env{Dir: t.TempDir(), MaxOutput: 4096, Log: filepath.Join(t.TempDir(), "log"), Progress: func() {
		select {
		case f.printed <- struct{}{}:
		default:
		}
	}}
	f.env.Environ = slices.Concat(environ, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()})
	f.Shell = New(Options{})
	f.grace = 200 * time.Millisecond
	t.Cleanup(f.Close)
	return f
}

func (f *fixture) call(ctx context.Context, in input) (tool.Result, error) {
	args, err := json.Marshal(in)
	if err != nil {
		return tool.Result{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return f.Tool().Run(ctx, &f.env, string(args))
}

func (f *fixture) run(in input) tool.Result {
	f.t.Helper()
	result, err := f.call(f.t.Context(), in)
	if err != nil {
		f.t.Fatal(err)
	}
	return result
}

// untilPrinted ends when a command has printed something.
func (f *fixture) untilPrinted() context.Context {
	ctx, cancel := context.WithCancel(f.t.Context())
	go func() {
		defer cancel()
		select {
		case <-f.printed:
		case <-ctx.Done():
		}
	}()
	return ctx
}

// fifo makes a FIFO through which a test and a command wait for each other.
func (f *fixture) fifo(name string) string {
	path := filepath.Join(f.env.Dir, name)
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		f.t.Fatal(err)
	}
	return path
}

// holdLifeline starts a command whose processes all keep the lifeline open.
const holdLifeline = "exec 9>lifeline; "

// lifeline returns a check that those processes have died, reaped or not.
func (f *fixture) lifeline() (wantAllDead func()) {
	reader, err := os.OpenFile(f.fifo("lifeline"), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		f.t.Fatal(err)
	}
	f.t.Cleanup(func() { discard(reader) })
	return func() {
		f.t.Helper()
		_ = reader.SetReadDeadline(time.Now().Add(patience))
		if _, err := io.ReadAll(reader); err != nil {
			f.t.Fatalf("a process survived: %v", err)
		}
	}
}

func wantContains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("missing %q in:\n%s", part, text)
		}
	}
}

func TestResults(t *testing.T) {
	t.Setenv("INHERITED", "secret")
	for _, tc := range []struct {
		why, command, want string
		failed             bool
	}{
		{"both streams, in order", "echo a; echo b >&2; echo c", "a\nb\nc\n", false},
		{"silence is said", "true", "(no output)", false},
		{"exit status", "printf oops; exit 3", "oops\n[exit status 3]", true},
		{"death by signal", "kill -9 $$", "[signal: killed]", true},
		{"stdin is empty", "cat; echo read", "read\n", false},
		{"no terminal", "(: </dev/tty) 2>/dev/null || echo none", "none\n", false},
		{"only the given environment", `echo "$GIVEN,$INHERITED,$PAGER"`, "yes,,cat\n", false},
		{"no arguments", `echo "$0 $#"`, "bash 0\n", false},
		{"line numbers are the command's", "echo $LINENO\necho $LINENO", "1\n2\n", false},
		{"quoting is untouched", "cat <<'E'\n\\n \\\\ \\' \"$x\" `é` !\x01\nE", "\\n \\\\ \\' \"$x\" `é` !\x01\n", false},
		{"the watchdog's pipe is closed", "(: >&3) 2>/dev/null || echo closed", "closed\n", false},
		{"invalid UTF-8", `printf 'a\xffb'`, "a\uFFFDb", false},
	} {
		t.Run(tc.why, func(t *testing.T) {
			got := newFixture(t, "GIVEN=yes", "PAGER=less").run(input{Command: tc.command, Unlock: true})
			if got.Text != tc.want || got.Failed != tc.failed || got.Job != nil {
				t.Errorf("got %+v, want %q, failed %v", got, tc.want, tc.failed)
			}
		})
	}
}

func TestSyntaxErrorShowsOnlyTheCommand(t *testing.T) {
	got := newFixture(t).run(input{Command: "echo )"})
	wantContains(t, got.Text, "syntax error", "`echo )'", "exit status")
}

func TestCallsThatCannotStart(t *testing.T) {
	f := newFixture(t)
	refused := func(in input, want string) {
		t.Helper()
		if _, err := f.call(t.Context(), in); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	refused(input{Command: " "}, "empty")
	refused(input{Command: "a\x00"}, "NUL")
	refused(input{Command: "true", Timeout: -1}, "negative")
	refused(input{Command: strings.Repeat("#", 4<<20)}, "script file")
	f.env.Dir = filepath.Join(f.env.Dir, "gone")
	refused(input{Command: "true"}, "working directory is gone")
	f.env.Dir = t.TempDir()
	f.Close()
	refused(input{Command: "true"}, "closing")
}

func TestGitCommitOpensNoEditor(t *testing.T) {
	got := newFixture(t, "GIT_EDITOR=sleep 600 #").run(input{
		Command: "git init -q && git -c user.name=n -c user.email=n@example.com commit --allow-empty",
	})
	wantContains(t, got.Text, "empty commit message", "exit status 1")
}

func TestReturnsWhileGrandchildHoldsThePipe(t *testing.T) {
	f := newFixture(t)
	wantAllDead := f.lifeline()
	got := f.run(input{Command: holdLifeline + "(while :; do echo x; sleep 1; done) & seq 30000; echo ok"})
	if got.Failed {
		t.Errorf("failed: %s", got.Text)
	}
	wantContains(t, got.Text, "\nok\n")
	f.Close()
	wantAllDead()
}

func TestLeftoverLivesOnAndIsDrained(t *testing.T) {
	f := newFixture(t)
	f.fifo("go")
	f.fifo("back")
	f.run(input{Command: "(cat go; head -c 1000000 /dev/zero && echo alive >back) &"})
	if got := f.run(input{Command: "echo >go; cat back"}); got.Text != "alive\n" {
		t.Errorf("got %q", got.Text)
	}
}

func TestCloseEndsLeftoverWithoutThePipe(t *testing.T) {
	f := newFixture(t)
	wantAllDead := f.lifeline()
	f.run(input{Command: holdLifeline + "trap '' TERM; sleep 600 >/dev/null 2>&1 &"})
	f.Close()
	wantAllDead()
}

func TestTimeoutKillsTheGroup(t *testing.T) {
	f := newFixture(t)
	wantAllDead := f.lifeline()
	got := f.run(input{Command: holdLifeline + "(while :; do echo x; sleep 1; done) | cat", Timeout: 0.5})
	if !got.Failed || got.Job != nil {
		t.Errorf("got %+v", got)
	}
	wantContains(t, got.Text, "x\n", "timed out after 500ms")
	wantAllDead()
}

func TestInterrupt(t *testing.T) {
	for _, tc := range []struct{ why, command, want, needs string }{
		{"may have had effects", "touch a; echo up; sleep 600", "up\n", "sleep"},
		{"TERM comes first", "trap 'echo tidied; exit' TERM; (echo up; sleep 600) & wait", "tidied\n", "sleep"},
		{"KILL follows", "trap '' TERM; echo up; sleep 600", "up\n", "sleep"},
		{"a child with a group of its own", "timeout 600 sh -c 'echo up; sleep 600'", "up\n", "timeout"},
	} {
		t.Run(tc.why, func(t *testing.T) {
			if _, err := exec.LookPath(tc.needs); err != nil {
				t.Skip(err)
			}
			f := newFixture(t)
			wantAllDead := f.lifeline()
			got, err := f.call(f.untilPrinted(), input{Command: holdLifeline + tc.command})
			if err != nil || !got.Failed {
				t.Errorf("got %+v, %v", got, err)
			}
			wantContains(t, got.Text, tc.want, "interrupted", "started", "may have had effects")
			wantAllDead()
		})
	}
}

func TestSlowCommandBecomesAJob(t *testing.T) {
	const wait = 100 * time.Millisecond
	for _, tc := range []struct {
		why      string
		timeout  float64
		deadline time.Duration
	}{
		{"no timeout", 0, 0},
		{"a long timeout", 3600, time.Hour - 2*wait},
		{"an absurd timeout", 1e300, 365*24*time.Hour - 2*wait},
	} {
		t.Run(tc.why, func(t *testing.T) {
			f := newFixture(t)
			f.timeout, f.longestWait = wait, 2*wait
			gate := f.fifo("gate")
			got := f.run(input{Command: "echo once; cat gate; exit 4", Timeout: tc.timeout})
			if got.Job == nil || got.Failed || got.Stored != nil || got.Job.Deadline != tc.deadline {
				t.Fatalf("got %+v with job %+v", got, got.Job)
			}
			wantContains(t, got.Text, "still running")
			if err := os.WriteFile(gate, []byte("late\n"), 0); err != nil {
				t.Fatal(err)
			}
			if end := got.Job.Run(t.Context()); end.Status != chat.Failed || end.Cause != "exit status 4" || end.Text != "once\nlate\n" {
				t.Errorf("got %+v", end)
			}
		})
	}
}

func TestBackgroundStartsOnlyInRun(t *testing.T) {
	f := newFixture(t)
	const command = "echo ran >>runs; cat runs"
	dropped := f.run(input{Command: command, Background: true}).Job
	job := f.run(input{Command: command, Detach: true, Timeout: 7}).Job
	if dropped.Detached || !job.Detached || job.Deadline != 7*time.Second || job.Kind != chat.ShellJob || job.Title != command {
		t.Errorf("got %+v and %+v", dropped, job)
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	wantContains(t, dropped.Run(ended).Cause, "did not start")
	if end := job.Run(t.Context()); end.Status != chat.Done || end.Text != "ran\n" {
		t.Errorf("got %+v", end)
	}
}

func TestStoppedJobReturnsOutputSoFar(t *testing.T) {
	f := newFixture(t)
	wantAllDead := f.lifeline()
	job := f.run(input{Command: holdLifeline + "echo up; sleep 600", Background: true}).Job
	if end := job.Run(f.untilPrinted()); end.Status == chat.Done || end.Text != "up\n" {
		t.Errorf("got %+v", end)
	}
	wantAllDead()
}

func TestManyAtOnceLeakNoFile(t *testing.T) {
	openFiles := func() int {
		entries, _ := os.ReadDir("/dev/fd")
		return len(entries)
	}
	f := newFixture(t)
	before := openFiles()
	var calls sync.WaitGroup
	for range 3 * batch {
		calls.Go(func() {
			if got, err := f.call(t.Context(), input{Command: "echo hi"}); got.Text != "hi\n" {
				t.Errorf("got %+v, %v", got, err)
			}
		})
	}
	calls.Wait()
	f.Close()
	if after := openFiles(); after > before {
		t.Errorf("%d files open, %d before", after, before)
	}
}

func TestSpecIsSmall(t *testing.T) {
	spec, err := json.Marshal(newFixture(t).Tool().ToolSpec)
	if err != nil || len(spec) > 950 {
		t.Errorf("%d bytes, %v: %s", len(spec), err, spec)
	}
}
