package lock

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// listen stands for a program outside the lock.
func (m *machine) listen(address string) {
	m.Helper()
	if address[0] != '@' {
		address = m.path(address)
		check(m, os.MkdirAll(filepath.Dir(address), 0o700))
	}
	server, err := net.Listen("unix", address)
	check(m, err)
	m.Cleanup(func() { _ = server.Close() })
}

func dial(address string) string {
	return `perl -MIO::Socket::UNIX -e '$_ = shift; IO::Socket::UNIX->new(Peer => s/^@/\0/r) or die "cannot reach $_: $!\n"' ` + address
}

func TestSockets(t *testing.T) {
	if !closesSockets() {
		t.Skip("this kernel cannot restrict sockets")
	}
	m := newMachine(t)
	m.need("perl")
	closed := []string{"out/docker.sock", "home/.cache/keyring/ssh", "tmp/editor.sock", "tmp/agent/socket", "tmp/tmux-0/work"}
	open := []string{"home/repo/app.sock", "out/listed.sock"}
	for _, path := range append(closed, open...) {
		m.listen(path)
	}
	m.listen("@" + m.top)
	m.config.Writable = []string{m.path("out/listed.sock")}
	time.Sleep(2 * fileClockTick) // so that they are older than the first command, by the files' clock too
	a := m.agent("home/repo", Locked)
	a.works("true")

	// These are as if an earlier command had started them, but for their names.
	later := []string{"tmp/app.sock", "tmp/db/socket", "tmp/tmux-0/mine", "tmp/tmux-0/default", "tmp/ssh-abc/agent.1"}
	for _, path := range later {
		m.listen(path)
	}
	for _, path := range append(open, later[:3]...) {
		a.works(dial(m.path(path)))
	}
	for _, path := range append(closed, later[3:]...) {
		a.fails(dial(m.path(path)), m.path(path)+" is a socket", "sandbox.write")
		m.agent("home/repo", Unlocked).works(dial(m.path(path)))
	}
	a.fails("echo permission denied while trying to connect to the docker API at unix://$TOP/out/docker.sock; false", "is a socket")
	if result, _ := a.run("bash", args{"command": dial("@" + m.top)}); !strings.Contains(result.Text, "not permitted") {
		t.Errorf("an abstract socket: %s", result.Text)
	}
	a.works(`perl -MIO::Socket::UNIX -e 'for ("$ENV{HOME}/.cache/own", "\0$ENV{TOP}/own") {
		$s = IO::Socket::UNIX->new(Local => $_, Listen => 1); IO::Socket::UNIX->new(Peer => $_) or die $! }'`)
}
