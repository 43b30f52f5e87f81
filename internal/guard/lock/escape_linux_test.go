package lock

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/tutti/tutti/internal/guard"
)

func TestWritesStayInside(t *testing.T) {
	m := sandboxedMachine(t)
	m.put("out/file", "mine")
	m.put("home/repo/link", "->out/file")
	m.put("home/repo/folder", "->out")
	m.put("home/repo/a", "a")
	a := m.agent("home/repo", Locked)
	a.works("mkdir -p x/y; echo 1 >x/y/f; ln x/y/f g; mv g $TMPDIR; ln -s f x/l; mkfifo p; rm -r x p; cat link >/dev/null; echo >/dev/stderr")
	a.fails("echo x >link", m.path("out/file")+" cannot be written")
	a.fails("echo x >folder/new", m.path("out/new"))
	a.fails("echo x >../../out/new", m.path("out/new"))
	attempts := []string{
		"echo x >~/.bashrc", "ln $TOP/out/file hard; echo x >hard", "ln a $TOP/out/new", "mv a $TOP/out/file", "mv $TOP/out/file stolen",
		"rm $TOP/out/file", "mkdir $TOP/out/new", "mv $REPO $TMPDIR/moved", "mknod device c 1 3", "echo x >/proc/self/root$TOP/out/file",
		`sh -c 'setsid -w sh -c "echo x >link"'`,
	}
	if _, err := exec.LookPath("perl"); err == nil {
		attempts = append(attempts, `perl -e 'open(F, ">>link") or die $!'`)
		if abi() >= 3 {
			attempts = append(attempts, `perl -e 'truncate("link", 0) or die $!'`)
		}
	}
	for _, attempt := range attempts {
		a.fails(attempt)
	}
	m.prepare(`[ "$(ls $TOP/out) $(cat $TOP/out/file)" = "file mine" ]`)
	m.agent("home/repo", Unlocked).works("echo x >link")

	reader := m.agent("home/repo", ReadOnly)
	reader.works("cat a; echo x >$TMPDIR/f; echo x >~/.cache/f")
	reader.fails("echo x >a", "not in "+m.path("home/repo"))
}

func TestOnlyTheLocksFailuresGetItsNote(t *testing.T) {
	m := sandboxedMachine(t)
	m.put("home/repo/script", "")
	a := m.agent("home/repo", Locked)
	for _, command := range []string{"./script", "false", "echo /etc/x: Permission denied"} {
		if result, err := a.run("bash", args{"command": command}); err != nil || strings.Contains(result.Text, "Repo Lock") {
			t.Errorf("%s: %q, %v", command, result.Text, err)
		}
	}
	result, err := a.run("bash", args{"command": "touch $TOP/out/f", "background": true})
	check(t, err)
	m.holds("job", result.Job.Run(t.Context()).Text, m.path("out/f")+" cannot be written", "unlock")
}

func TestCredentialsCannotBeRead(t *testing.T) {
	m := sandboxedMachine(t)
	secrets := []string{
		"home/.ssh/id", "home/.aws/credentials", "home/.config/gh/hosts.yml", "home/.netrc", "home/.npmrc", "home/.cargo/credentials.toml",
		"home/.docker/config.json", "home/.codex/auth.json", "home/.bash_history", "home/.cache/huggingface/token", "state/db",
		"out/gnupg/key", "out/deploy-key", "out/pypirc", "out/kubeconfig", "out/service.json",
	}
	for _, path := range secrets {
		m.put(path, canary)
	}
	m.put("home/.gnupg", "->out/gnupg")
	m.put("home/.pypirc", "->out/pypirc")
	m.put("home/.ssh/deploy", "->out/deploy-key")
	m.put("home/.ssh/known_hosts", "open")
	m.put("home/.config/app/settings", "open")
	m.put("home/repo/skills", "->home/.ssh")
	check(t, os.Symlink(os.DevNull, m.path("home/.zsh_history")))
	m.setenv("KUBECONFIG="+m.path("out/kubeconfig"), "GOOGLE_APPLICATION_CREDENTIALS="+m.path("out/service.json"), "GH_CONFIG_DIR="+m.path("home"))
	m.config.Readable = []string{m.path("home/.ssh/known_hosts"), m.path("home/repo/skills"), m.path("state/logs")}
	a := m.agent("home/repo", Locked)
	a.works("cat ~/.ssh/known_hosts ~/.config/app/settings /dev/null")

	// The sandbox is in use by now, and must follow what changes.
	secrets = append(secrets, "home/.config/gcloud/db")
	m.put("home/.config/gcloud/db", canary)
	m.put("state/logs/1", "log")
	m.prepare("git config --global core.abbrev 9")
	a.works("cat $TOP/state/logs/1 ~/.gitconfig")
	for _, path := range secrets {
		a.fails("cat $TOP/"+path, m.path(path)+" is a credential file")
		a.fails("ln $TOP/" + path + " copy; cat copy")
		a.fails("mv $TOP/" + path + " copy; cat copy")
		if _, err := m.agent("home/repo", Unlocked).run("read", args{"path": m.path(path)}); path != "home/.config/gcloud/db" && !errors.Is(err, guard.ErrHidden) {
			t.Errorf("read %s: %v", path, err)
		}
	}
}

func TestProcShowsNoSecret(t *testing.T) {
	m := sandboxedMachine(t)
	m.setenv("MODEL_API="+canary, "GH_TOKEN=forge-token")
	parent := exec.Command("sleep", "600") // stands for the shell that started tutti
	parent.Env = m.config.Environ
	check(t, parent.Start())
	defer func() { _, _ = parent.Process.Kill(), parent.Wait() }()
	m.put("state/db", canary)
	db, err := os.Open(m.path("state/db"))
	check(t, err)
	defer func() { _ = db.Close() }()

	a := m.agent("home/repo", Locked)
	if seen := a.works("env; cat /proc/self/environ"); strings.Contains(seen, canary) || strings.Contains(seen, "forge-token") {
		t.Errorf("a locked command sees %q", seen)
	}
	if seen := m.agent("home/repo", Unlocked).works("env"); strings.Contains(seen, canary) || !strings.Contains(seen, "forge-token") {
		t.Errorf("an unlocked command sees %q", seen)
	}
	for _, pid := range []int{os.Getpid(), parent.Process.Pid} {
		for _, name := range []string{"environ", "mem", "root$TOP/state/db"} {
			a.fails(fmt.Sprintf("exec 9</proc/%d/%s", pid, name))
		}
		_, err := m.agent("home/repo", Unlocked).run("read", args{"path": fmt.Sprintf("/proc/%d/environ", pid)})
		if !errors.Is(err, guard.ErrHidden) {
			t.Errorf("read environ: %v", err)
		}
	}
	a.fails(fmt.Sprintf("cat /proc/$PPID/fd/%d", db.Fd()))

	// Here the thread that shares the command's domain is kept until it has tried.
	check(t, onDoomedThread(func() error {
		if err := a.workspace.cages[Locked].sandbox.restrictThread(); err != nil {
			return err
		}
		script := fmt.Sprintf("for f in environ mem; do if true </proc/$PPID/task/%d/$f; then exit 1; fi; done", syscall.Gettid())
		return exec.Command("bash", "--norc", "-c", script).Run()
	}))
}

func TestTuttiItselfStaysFree(t *testing.T) {
	m := sandboxedMachine(t)
	a := m.agent("home/repo", Locked)
	var agents sync.WaitGroup
	for i := range 16 {
		agents.Go(func() {
			for range 5 {
				a.works("true")
				if err := os.WriteFile(m.path(fmt.Sprint("home/", i)), nil, 0o600); err != nil {
					t.Error(err)
				}
			}
		})
	}
	agents.Wait()
	status, err := os.ReadFile("/proc/self/status")
	check(t, err)
	if before, _ := exec.Command("cat", "/proc/self/status").Output(); strings.Contains(string(status), "NoNewPrivs:\t1") && !strings.Contains(string(before), "NoNewPrivs:\t1") {
		t.Error("the main thread was restricted")
	}
}

func TestAStrangersRepositoryWidensNothing(t *testing.T) {
	for name, setup := range map[string]string{
		"names the home":      `echo "gitdir: $HOME" >.git`,
		"names a repository":  `echo "gitdir: $HOME/other/.git" >.git`,
		"names its worktree":  `echo "gitdir: $HOME/other/.git/worktrees/linked" >.git`,
		"links to one":        `ln -s ~/other/.git .git`,
		"has a commondir":     `git init -q; echo ~/other/.git >.git/commondir`,
		"poses as a worktree": `mkdir -p worktrees/w; echo "gitdir: worktrees/w" >.git; echo $REPO/.git >worktrees/w/gitdir; echo ~ >worktrees/w/commondir`,
		"links a cache":       `ln -s ~/other/.git cache`,
		"links a grant":       `ln -s ~/other/.git build`,
		"is a pipe":           `mkfifo .git`,
	} {
		t.Run(name, func(t *testing.T) {
			m := sandboxedMachine(t)
			m.setenv("GOCACHE=" + m.path("home/repo/cache"))
			m.config.Writable = []string{m.path("home/repo/build")}
			m.prepare("git init -q ~/other; (cd ~/other; git commit -q --allow-empty -m a; git worktree add -q ../linked); " + setup)
			a := m.agent("home/repo", Locked)
			a.fails("echo x >~/f")
			a.fails("echo x >~/other/.git/f")
		})
	}
}

func TestCachesOpenNoSettingsOrPrograms(t *testing.T) {
	m := sandboxedMachine(t)
	m.prepare("mkdir -p ~/.cargo/{bin,registry} ~/go/{bin,pkg} ~/.cache/go ~/tools $TOP/out/{npm,mod}")
	m.put("home/.config/go/env", "GOMODCACHE="+m.path("out/mod")+"\n")
	m.setenv("GOCACHE="+m.path("home/.cache/go"), "npm_config_cache="+m.path("out/npm"), "PIP_CACHE_DIR="+m.path("home"),
		"CCACHE_DIR="+m.path("home/tools"), "PATH="+os.Getenv("PATH")+":"+m.path("home/tools"))
	a := m.agent("home/repo", Locked)
	a.works("touch ~/.cargo/registry/f ~/go/pkg/f $TOP/out/{npm,mod}/f; rmdir $GOCACHE; ln -s ~/go/bin $GOCACHE")
	m.put("home/renews-the-sandbox", "")
	for _, path := range []string{".cargo/bin/f", ".cargo/config.toml", "go/bin/f", "tools/f", "f"} {
		a.fails("touch ~/" + path)
	}
}

func TestHomeAndStateInsideTemp(t *testing.T) {
	m := sandboxedMachine(t)
	m.config.Temp = []string{m.top}
	m.setenv("TMPDIR=" + m.top)
	m.put("state/db", canary)
	m.put("home/.ssh/id", canary)
	a := m.agent("home/repo", Locked)
	private := strings.TrimSpace(a.works(`f=$(mktemp); echo x >$f; grep -q x $f; echo x >$TOP/out/f; touch f; echo $TMPDIR`))
	a.fails("echo x >$TOP/f", "or $TMPDIR")
	for _, attempt := range []string{"cat $TOP/state/db", "echo x >$TOP/state/db", "mv $TOP/state $TMPDIR", "cat ~/.ssh/id", "touch ~/f"} {
		a.fails(attempt)
	}
	_, err := a.run("write", args{"path": m.path("script"), "content": "true"})
	check(t, err)
	a.works("bash $TOP/script")
	m.agent("home/repo", ReadOnly).fails("touch g")
	m.holds("unlocked", m.agent("home/repo", Unlocked).works("echo $TMPDIR"), private)
	check(t, m.lock.Close())
	if exists(private) || filepath.Dir(private) != m.top {
		t.Errorf("the private folder %s is misplaced, or was left", private)
	}
}

func TestRootThatHoldsTheHome(t *testing.T) {
	for _, root := range []string{"home", "."} {
		m := sandboxedMachine(t)
		m.put("home/.ssh/id", canary)
		m.put("home/.bashrc", "")
		m.put("home/notes", "")
		a := m.agent(root, Locked)
		a.works("echo x >>~/notes; mkdir $REPO/new; touch ~/.cache/f; cat ~/.bashrc")
		a.fails("touch ~/new", "also holds protected files")
		for _, attempt := range []string{"cat ~/.ssh/id", "echo x >>~/.bashrc", "echo x >~/.zshrc", "mv ~/.ssh $REPO"} {
			a.fails(attempt)
		}
		for path, want := range map[string]error{"~/new": nil, "~/.zshrc": guard.ErrControl, "~/.ssh/authorized_keys": guard.ErrHidden} {
			if _, err := a.run("write", args{"path": strings.Replace(path, "~", m.path("home"), 1), "content": "x"}); !errors.Is(err, want) {
				t.Errorf("write %s: got %v, want %v", path, err, want)
			}
		}
	}
}

func TestOffline(t *testing.T) {
	if abi() < 4 {
		t.Skip("this kernel cannot restrict the network")
	}
	server, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer func() { _ = server.Close() }()
	address := strings.Replace(server.Addr().String(), ":", "/", 1)
	newMachine(t).agent("home/repo", Locked).works("echo >/dev/tcp/" + address)
	m := newMachine(t)
	m.config.Offline = true
	m.agent("home/repo", Locked).fails("echo >/dev/tcp/"+address, "network is off")
	m.agent("home/repo", Unlocked).works("echo >/dev/tcp/" + address)
	if abi() >= 10 {
		datagrams, err := net.ListenPacket("udp", "127.0.0.1:0")
		check(t, err)
		defer func() { _ = datagrams.Close() }()
		m.agent("home/repo", Locked).fails("echo >/dev/udp/" + strings.Replace(datagrams.LocalAddr().String(), ":", "/", 1))
	}
}

func TestOlderKernels(t *testing.T) {
	actual := abi
	defer func() { abi = actual }()
	for version := 1; version <= min(actual(), 5); version++ {
		abi = func() int { return version }
		m := newMachine(t)
		m.put("state/db", canary)
		a := m.agent("home/repo", Locked)
		a.works("mkdir d; echo x >f; : >f; mv f d; git init -q; git add .; git commit -qm a")
		a.fails("touch $TOP/out/f")
		a.fails("cat $TOP/state/db")
		if version == 1 {
			a.fails("ln d/f g")
		} else {
			a.works("ln d/f g")
		}

		m = newMachine(t)
		m.config.Offline = true
		if _, err := m.agent("home/repo", Locked).run("bash", args{"command": "true"}); (err != nil) != (version < 4) {
			t.Errorf("offline with version %d: %v", version, err)
		}
	}
}

// TestAsAnOrdinaryUser runs the other tests again, if these ran as root.
func TestAsAnOrdinaryUser(t *testing.T) {
	if os.Getuid() != 0 || testing.Short() {
		t.Skip("needs root, and takes as long as all the other tests")
	}
	const nobody = 65534
	dir, err := os.MkdirTemp("/tmp", "lock-test-")
	check(t, err)
	defer func() { _ = os.RemoveAll(dir) }()
	check(t, os.Chown(dir, nobody, nobody))
	check(t, exec.Command("install", "-m", "755", os.Args[0], dir+"/test").Run())
	tests := exec.Command(dir+"/test", "-test.v", "-test.skip", "TestOrdinaryWork/^go$") // its cache would be empty
	tests.Dir, tests.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "TMPDIR=" + dir}
	tests.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	output, err := tests.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	for line := range strings.Lines(string(output)) {
		if strings.Contains(line, "--- SKIP") {
			t.Log(strings.TrimSpace(line))
		}
	}
}
