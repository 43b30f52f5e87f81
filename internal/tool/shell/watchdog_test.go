//go:build unix

package shell

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// TestVictim is the process that the other tests kill. It prints a line once
// its command has.
func TestVictim(t *testing.T) {
	dir := os.Getenv("VICTIM_DIR")
	if dir == "" {
		t.Skip("runs only as a child of another test")
	}
	f := newFixture(t)
	f.env.Dir, f.env.Log = dir, filepath.Join(dir, "log")
	f.run(input{Command: holdLifeline + "sleep 600 &"})
	for range batch {
		f.run(input{Command: "true"})
	}
	f.env.Progress = func() { fmt.Println("printed") }
	f.run(input{Command: holdLifeline + os.Getenv("VICTIM_COMMAND")})
}

func TestCommandsDieWithUs(t *testing.T) {
	for _, tc := range []struct{ why, command string }{
		{"a pipeline and an earlier leftover", "echo up; sleep 600 | cat"},
		{"a command that ignores TERM", "trap '' TERM; echo up; sleep 600"},
	} {
		t.Run(tc.why, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			wantAllDead := f.lifeline()
			victim := exec.Command(os.Args[0], "-test.run=^TestVictim$")
			victim.Env = []string{"PATH=" + os.Getenv("PATH"), "TMPDIR=" + t.TempDir(), "VICTIM_DIR=" + f.env.Dir, "VICTIM_COMMAND=" + tc.command}
			victim.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
			stdout, err := victim.StdoutPipe()
			if err == nil {
				err = victim.Start()
			}
			if err != nil {
				t.Fatal(err)
			}
			if line, err := bufio.NewReader(stdout).ReadString('\n'); line != "printed\n" {
				t.Errorf("the victim said %q, %v", line, err)
			}
			if err := syscall.Kill(-victim.Process.Pid, syscall.SIGKILL); err != nil {
				t.Fatal(err)
			}
			_ = victim.Wait() // killed
			wantAllDead()
			if logged := Output(filepath.Join(f.env.Dir, "log"), 100); logged != "up\n" {
				t.Errorf("the log holds %q", logged)
			}
		})
	}
}

// sleeper starts a process group that no Shell knows.
func sleeper(t *testing.T) *exec.Cmd {
	command := exec.Command("sleep", "600")
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	return command
}

// wantSignal kills the sleeper, and checks which signal it died of first.
func wantSignal(t *testing.T, sleeper *exec.Cmd, want syscall.Signal) {
	t.Helper()
	_ = sleeper.Process.Kill() // it may be dead
	_ = sleeper.Wait()
	if got := sleeper.ProcessState.Sys().(syscall.WaitStatus).Signal(); got != want {
		t.Errorf("%v, want %v", got, want)
	}
}

func TestWatchdogSparesForgottenGroups(t *testing.T) {
	w, err := startWatchdog()
	if err != nil {
		t.Fatal(err)
	}
	stranger := sleeper(t)
	for range 10000 { // more than a pipe holds
		send(w.list.writer, "+ %d", stranger.Process.Pid)
		w.remember(stranger.Process.Pid)
		w.forget(stranger.Process.Pid)
	}
	w.close()
	wantSignal(t, stranger, syscall.SIGKILL)
}

func TestRecycledIDIsNotSignalled(t *testing.T) {
	stranger := sleeper(t)
	(&group{id: stranger.Process.Pid, reaped: true}).signal(syscall.SIGTERM)
	wantSignal(t, stranger, syscall.SIGKILL)
}

func TestKilledWatchdogIsReplaced(t *testing.T) {
	f := newFixture(t)
	wantAllDead := f.lifeline()
	f.run(input{Command: holdLifeline + "sleep 600 &"})
	killed := watchdogPID(t)
	if killed == 0 {
		t.Fatal("no watchdog")
	}
	if err := syscall.Kill(killed, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	for pid := killed; pid == killed || pid == 0; pid = watchdogPID(t) {
		f.run(input{Command: "true"})
	}
	f.launcher.close() // as our death would
	wantAllDead()
}

// watchdogPID finds the watchdog among this process's children, or returns 0.
func watchdogPID(t *testing.T) int {
	if _, err := exec.LookPath("pgrep"); err != nil {
		t.Skip(err)
	}
	found, _ := exec.Command("pgrep", "-P", strconv.Itoa(os.Getpid()), "-x", "sh").Output()
	pid, _ := strconv.Atoi(strings.TrimSpace(string(found)))
	return pid
}
