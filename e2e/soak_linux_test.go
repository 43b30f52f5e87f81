package e2e

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime/pprof"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/rig/disk"
	"github.com/tutti/tutti/rig/standin"
)

var (
	soaks     = flag.Uint64("soaks", 1, "how many seeds the soak runs")
	firstSoak = flag.Uint64("soak-seed", 0, "the first of them")
)

const soakAgents = 500

// player is an agent of the soak.
type player struct {
	name            string
	children        []*player
	isolated, shell bool
}

// orchestra returns a tree three deep, the lead first. Only leaves are isolated.
func orchestra(rng *rand.Rand) []*player {
	const sections, desks = 12, 40
	all := []*player{{name: "LEAD"}}
	for i := 1; i <= soakAgents; i++ {
		p, owner := &player{name: fmt.Sprintf("P%03d", i), shell: rng.IntN(6) == 0}, 0
		if i > desks {
			owner, p.isolated = 1+rng.IntN(desks), rng.IntN(15) == 0
		} else if i > sections {
			owner = 1 + rng.IntN(sections)
		}
		all[owner].children = append(all[owner].children, p)
		all = append(all, p)
	}
	return all
}

func (p *player) script(rng *rand.Rand, tallies string) standin.Conversation {
	var calls []standin.Call
	for _, child := range p.children {
		calls = append(calls, spawn(child.name, "isolate", child.isolated))
	}
	if p.shell {
		calls = append(calls, bash(fmt.Sprintf("echo >>%s/%s; sleep 0.0%d", tallies, p.name, rng.IntN(9)), "background", rng.IntN(3) > 0))
	}
	if p.isolated || rng.IntN(20) == 0 {
		calls = append(calls, write("parts/"+p.name, p.name))
	}
	steps := []standin.Step{do(append(calls, read("song"))...), say(p.name + " reports.")}
	faults := []standin.Fault{status(500, 0), status(503, 0), {Cut: true}, {End: true}, {Event: true}, {StallMS: 30}}
	for i := range steps {
		if steps[i].Chunks = 2; rng.IntN(20) == 0 {
			steps[i] = failing(steps[i], faults[rng.IntN(len(faults))])
		} else if rng.IntN(400) == 0 { // this one pauses everybody
			steps[i] = failing(steps[i], status(429, 0))
		}
	}
	return agent(p.name, steps...)
}

// TestSoak runs each seed in a process whose files are all on a small disk that only it can see.
func TestSoak(t *testing.T) {
	if small := disk.Own(t, 96); small != nil {
		soak(t, small, *firstSoak)
		return
	}
	for seed := *firstSoak; seed < *firstSoak+*soaks; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			disk.Run(t, []string{builtBinary + "=" + binaryPath}, fmt.Sprint("-soak-seed=", seed))
		})
	}
}

func soak(t *testing.T, small *disk.Disk, seed uint64) {
	w, rng := songWorld(t), rand.New(rand.NewPCG(seed, 1))
	tallies := w.elsewhere() // not on the disk, so that every run counts
	w.configure("model: "+[]string{claude, gpt, local}[seed%3], "jobs.wave: 200ms", "max_agents: 48", "sandbox.write: "+tallies)
	players := orchestra(rng)
	var script []standin.Conversation
	for _, p := range players {
		script = append(script, p.script(rng, tallies))
	}
	w.play(script...)

	warnings := w.harass(rng, small)
	w.finishLeakingNothing()
	log := w.log()
	for i, e := range log {
		equal(t, "number", e.Seq, int64(i+1))
	}
	equal(t, "answer", log.of("turn_ended", "lead").last().Outcome.Text, "LEAD reports.")
	equal(t, "jobs ended", len(log.of("job_ended")), len(log.of("job_started")))
	equal(t, "agents", len(log.of("agent_started")), len(players))
	failed := 0
	for _, p := range players {
		failed += p.check(w, log, tallies)
	}
	t.Logf("%d events, %d retries, %d agents failed for want of room", len(log), len(log.of("retry")), failed)
	w.checkOnlyReportedFilesAreLeft(log, warnings)
}

// harass runs most of the session, ending each process with a kill or a full disk.
// It returns what they complained of.
func (w *world) harass(rng *rand.Rand, small *disk.Disk) (warnings string) {
	requests := func(h *history) (n int) {
		for _, made := range h.asked {
			n += len(made)
		}
		return n
	}
	afterMore := func(p *process, more int) (made int) {
		w.note(func() { made = requests(&w.history) + more })
		ctx, cancel := context.WithTimeout(w.t.Context(), 4*patience)
		defer cancel()
		go func() { <-p.exited; cancel() }()
		w.reach(ctx, func(h *history) bool { return requests(h) >= made })
		time.Sleep(time.Duration(rng.IntN(10_000)) * time.Microsecond)
		return made
	}
	var kills, fills int
	for arg, made := "LEAD", 0; made < 3*soakAgents/2; arg = "--continue" {
		p := w.start(arg)
		made = afterMore(p, 10+rng.IntN(80))
		full := (kills+fills)%3 == 1
		if full {
			free := small.Fill(int64(rng.IntN(3) * rng.IntN(100_000)))
			afterMore(p, rng.IntN(60)) // a journal that is being reused needs no room for a while
			free()
			afterMore(p, 10)
			fills++
		} else {
			kills++
		}
		_ = p.cmd.Process.Signal(syscall.SIGKILL) // it may have stopped
		if warnings += p.wait().stderr; p.status == 0 {
			break
		} else if p.status != -1 && (!full || p.status != 1 || !strings.Contains(p.stderr, "free some space")) {
			w.t.Fatalf("exit status %d:\n%s", p.status, p.stderr)
		}
	}
	w.t.Logf("%d kills, %d full disks, of which %d stopped the run", kills, fills, strings.Count(warnings, "nothing stored is lost"))
	w.latest = nil
	return warnings
}

// finishLeakingNothing does the rest in this process, whose goroutines and open files can be seen.
func (w *world) finishLeakingNothing() {
	t := w.t
	runtime, err := tutti.Open(tutti.Options{Dir: w.repo, Environ: w.command("tutti").Env})
	must(t, err)
	stored, err := runtime.Find("")
	must(t, err)
	session, err := runtime.Start(tutti.SessionOptions{Resume: &stored, Warn: func(string) {}})
	must(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 4*patience)
	defer cancel()
	_, err = session.Run(ctx, tutti.Input{})
	must(t, errors.Join(err, ctx.Err(), session.Close(), runtime.Close()))

	leaks := func() (found []string) {
		var stacks strings.Builder
		must(t, pprof.Lookup("goroutine").WriteTo(&stacks, 1))
		found = slices.DeleteFunc(strings.Split(stacks.String(), "\n\n"), func(s string) bool { return !strings.Contains(s, "/tutti/internal/") })
		for _, fd := range glob("/proc/self/fd/*") {
			if file, _ := os.Readlink(fd); strings.HasPrefix(file, w.root) {
				found = append(found, file)
			}
		}
		return found
	}
	for end := time.Now().Add(patience / 3); len(leaks()) > 0 && time.Now().Before(end); { // nothing says that a goroutine has ended
		time.Sleep(10 * time.Millisecond)
	}
	equal(t, "goroutines and open files", strings.Join(leaks(), "\n\n"), "")
}

// check returns how many of the player's children failed. Only a full disk excuses that.
func (p *player) check(w *world, log events, tallies string) (failed int) {
	t := w.t
	atMost(t, p.name+"'s commands", len(w.read(tallies+"/"+p.name)), 1)
	if len(w.requests(p.name)) == 0 { // it got no worktree, as its owner's check sees
		return 0
	}
	var told string
	for _, req := range w.requests(p.name) { // a killed process's request may be noted after its successor's
		next := heard(req)
		if len(next) < len(told) {
			next, told = told, next
		}
		if !strings.HasPrefix(next, told) {
			t.Errorf("%s was told two stories:\n%s\n--- and:\n%s", p.name, brief(told), brief(next))
		}
		told = next
	}
	if p.shell && !w.exists(tallies+"/"+p.name) && !strings.Contains(told, "cut off") {
		has(t, told, "no space left")
	}
	started := log.of("job_started")
	for _, child := range p.children {
		job := started[slices.IndexFunc(started, func(e *event) bool { return e.JobSpec.Title == child.name })].Job
		outcome := log.of("job_ended", job).last().Outcome
		once(t, told, frame(job, string(outcome.Status)))
		if outcome.Status != tutti.Done {
			// For a ref, git does not give the reason.
			has(t, strings.Replace(strings.ToLower(fmt.Sprint(outcome)), "couldn't write", "no space left", 1), "no space left")
			failed++
			continue
		}
		once(t, told, child.name+" reports.")
		if its := heard(w.last(child.name)); child.isolated && !strings.Contains(its, "cut off") && !strings.Contains(its, "no space left") {
			w.holds("parts/"+child.name, child.name)
		}
	}
	return failed
}

// checkOnlyReportedFilesAreLeft then prunes the session, which must leave only what every home has.
func (w *world) checkOnlyReportedFilesAreLeft(log events, warnings string) {
	t := w.t
	for _, e := range log.of("job_ended") {
		warnings += fmt.Sprint(e.Outcome)
	}
	for _, tree := range w.worktrees() {
		has(t, warnings, tree)
	}
	w.tutti("prune", "--yes", log[0].Session).exits(0)
	w.checkNoWorktreeLeft()
	usual := []string{
		"repo/song", "repo/notes.txt", "repo/.gitignore", "repo/parts/[A-Z]???", "repo/.git/[A-Z]*", "repo/.git/config", "repo/.git/index",
		"repo/.git/objects/??/[0-9a-f]*", "repo/.git/refs/heads/master", "repo/.git/logs/HEAD", "repo/.git/logs/refs/heads/master", "user/.gitconfig",
		"user/.cargo/.package-cache*", // the sandbox makes it, so as to allow it
		"user/tutti/config.yaml", "user/tutti/tutti.db", "user/tutti/*.lock",
		"user/tutti/snapshots/*/HEAD", "user/tutti/snapshots/*/description", "user/tutti/snapshots/*/use",
	}
	must(t, fs.WalkDir(os.DirFS(w.root), ".", func(path string, d fs.DirEntry, err error) error {
		matches := func(pattern string) bool { found, _ := filepath.Match(pattern, path); return found }
		if err == nil && !d.IsDir() && !slices.ContainsFunc(usual, matches) {
			t.Errorf("%s is left", path)
		}
		return err
	}))
}
