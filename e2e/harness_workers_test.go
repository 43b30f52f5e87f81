//go:build unix

package e2e

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tutti/tutti"
)

// shortLease is a line for configure. A shorter one runs out on a loaded machine.
const shortLease = "hub: {lease: 3s}"

// machine is a worker with a home of its own, and the world's model server. Adjust it, and then start it.
type machine struct {
	*process
	hub *served
	// home is its TUTTI_HOME, and dir where it starts.
	name, home, dir string
	url, token      string
	flags           []string
	starts          int
}

// worker starts a machine, and returns once the hub has it.
func (s *served) worker(name string, flags ...string) *machine {
	s.t.Helper()
	return s.machine(name, flags...).join()
}

func (s *served) machine(name string, flags ...string) *machine {
	dir := filepath.Join(s.w.root, "machines", name)
	must(s.t, os.MkdirAll(dir+"/work", 0o700))
	return &machine{hub: s, name: name, home: dir + "/tutti", dir: dir + "/work", url: s.url, token: s.token, flags: flags}
}

// said is a line on a worker's stderr that has some text, for the nth time since its latest start.
func (m *machine) said(text string, n int) moment {
	from := m.speaker()
	return func(h *history) bool {
		seen := 0
		for _, mark := range h.marks {
			if line, own := strings.CutPrefix(mark, from); own && strings.Contains(line, text) {
				seen++
			}
		}
		return seen >= n
	}
}

func (m *machine) speaker() string { return fmt.Sprintf("%s %d says ", m.home+m.name, m.starts) }

func (m *machine) command() *exec.Cmd {
	args := []string{"worker", "--hub", m.url}
	if m.name != "" {
		args = append(args, "--name", m.name)
	}
	cmd := m.hub.w.command(binaryPath, append(args, m.flags...)...)
	cmd.Dir, cmd.Env = m.dir, append(cmd.Env, "TUTTI_HOME="+m.home, "TUTTI_TOKEN="+m.token, "MACHINE="+m.name)
	return cmd
}

// start does not wait. It may be called again once the process has exited.
func (m *machine) start() *machine { return m.launch(m.command()) }

func (m *machine) launch(cmd *exec.Cmd) *machine {
	w := m.hub.w
	m.starts++
	p, from := &process{t: w.t, cmd: cmd, exited: make(chan struct{})}, m.speaker()
	pipe, err := cmd.StderrPipe()
	must(w.t, err)
	must(w.t, cmd.Start())
	go func() {
		defer close(p.exited)
		for lines := bufio.NewScanner(pipe); lines.Scan(); {
			p.stderr += lines.Text() + "\n"
			w.mark(from + lines.Text())
		}
		_ = cmd.Wait() // the status says it
		p.status = cmd.ProcessState.ExitCode()
	}()
	w.t.Cleanup(func() { // the test's context has ended, which kills it
		if <-p.exited; w.t.Failed() {
			w.t.Logf("worker %s said:\n%s", m.name, brief(p.stderr))
		}
	})
	m.process = p
	return m
}

// join is start, and returns once the hub has the worker.
func (m *machine) join() *machine {
	m.hub.t.Helper()
	m.hub.w.await(m.start().said("joined the hub", 1))
	m.hub.awaitWorker(m.name, func(info tutti.WorkerInfo) bool { return info.Connected })
	return m
}

// freeze has a process say nothing, with its connections open, until thaw.
func (p *process) freeze() {
	p.t.Helper()
	p.signal(syscall.SIGSTOP)
	// On a busy machine its threads run on for a while after the signal is sent.
	_, err := syscall.Wait4(p.cmd.Process.Pid, nil, syscall.WUNTRACED, nil)
	must(p.t, err)
}

func (p *process) thaw() { p.signal(syscall.SIGCONT) }

func (s *served) workers() []tutti.WorkerInfo {
	s.t.Helper()
	var listed struct{ Items []tutti.WorkerInfo }
	s.request("GET", "/api/workers", nil).is(200).into(&listed)
	return listed.Items
}

// awaitWorker polls, since the list has no events. With no name, any worker will do.
func (s *served) awaitWorker(name string, is func(tutti.WorkerInfo) bool) {
	s.t.Helper()
	for end := time.Now().Add(patience); time.Now().Before(end); time.Sleep(20 * time.Millisecond) {
		for _, info := range s.workers() {
			if (name == "" || info.Name == name) && is(info) {
				return
			}
		}
	}
	s.t.Fatalf("worker %s is not as awaited after %v: %+v", name, patience, s.workers())
}

// cable is a way to a hub that can be cut. Set a machine's url to its.
type cable struct {
	url string

	mu sync.Mutex
	// whole ends with a cut, and mended with the heal after it.
	whole, mended context.Context
	sever, mend   context.CancelFunc
}

func (s *served) cable() *cable {
	scheme, hub, _ := strings.Cut(s.url, "://")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(s.t, err)
	c := &cable{url: scheme + "://" + listener.Addr().String()}
	c.heal()
	s.t.Cleanup(func() {
		_ = listener.Close()
		c.cut()
		c.heal()
	})
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			go c.carry(near, hub)
		}
	}()
	return c
}

// cut loses all that is sent, and tells neither end.
func (c *cable) cut() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sever()
}

// heal lets new connections through, and resets those that the cut has broken.
func (c *cable) heal() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.mend != nil {
		c.mend()
	}
	c.whole, c.sever = context.WithCancel(context.Background())
	c.mended, c.mend = context.WithCancel(context.Background())
}

func (c *cable) carry(near net.Conn, hub string) {
	c.mu.Lock()
	whole, mended := c.whole, c.mended
	c.mu.Unlock()
	context.AfterFunc(mended, func() { _ = near.Close() })
	if whole.Err() != nil {
		return
	}
	far, err := net.Dial("tcp", hub)
	if err != nil {
		_ = near.Close()
		return
	}
	context.AfterFunc(mended, func() { _ = far.Close() })
	pass := func(to, from net.Conn) {
		if _, _ = io.Copy(lossy{to, whole}, from); whole.Err() == nil {
			_ = to.Close()
		}
	}
	go pass(near, far)
	pass(far, near)
}

type lossy struct {
	to    io.Writer
	whole context.Context
}

func (l lossy) Write(data []byte) (int, error) {
	if l.whole.Err() == nil {
		return l.to.Write(data)
	}
	return io.Discard.Write(data)
}

// natsServer builds the real one, from the module that the hub embeds.
var natsServer = sync.OnceValues(func() (string, error) {
	path := filepath.Join(filepath.Dir(binaryPath), "nats-server")
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-o", path, "github.com/nats-io/nats-server/v2").CombinedOutput(); err != nil {
		return "", fmt.Errorf("building nats-server: %w\n%s", err, out)
	}
	return path, nil
})

// natsCluster is three servers with JetStream.
type natsCluster struct {
	w     *world
	urls  []string
	nodes map[string]*process
	js    jetstream.JetStream
}

// natsCluster returns once they have a leader. Configure the hub with its setting.
func (w *world) natsCluster() *natsCluster {
	w.t.Helper()
	server, err := natsServer()
	must(w.t, err)
	c := &natsCluster{w: w, nodes: map[string]*process{}}
	var held []net.Listener
	var routes []string
	for range 3 { // each must know the others' ports before any starts
		for _, urls := range []*[]string{&c.urls, &routes} {
			listener, err := net.Listen("tcp", "127.0.0.1:0")
			must(w.t, err)
			held, *urls = append(held, listener), append(*urls, "nats://"+listener.Addr().String())
		}
	}
	for i := range 3 {
		name := fmt.Sprint("node", i)
		must(w.t, held[2*i].Close())
		must(w.t, held[2*i+1].Close())
		c.nodes[name] = w.launch(w.command(server, "--name", name, "--addr", "127.0.0.1", "--port", c.urls[i][len("nats://127.0.0.1:"):],
			"--jetstream", "--store_dir", filepath.Join(w.root, name),
			"--cluster_name", "test", "--cluster", routes[i], "--routes", strings.Join(routes, ",")))
	}
	conn, err := nats.Connect(strings.Join(c.urls, ","), nats.RetryOnFailedConnect(true), nats.MaxReconnects(-1), nats.ReconnectWait(50*time.Millisecond))
	must(w.t, err)
	w.t.Cleanup(conn.Close)
	c.js, err = jetstream.New(conn)
	must(w.t, err)
	c.persist(func(ctx context.Context) error {
		_, err := c.js.CreateStream(ctx, jetstream.StreamConfig{Name: "ready", Replicas: 3, Storage: jetstream.MemoryStorage})
		return err
	})
	return c
}

// setting is the value of hub.nats.
func (c *natsCluster) setting() string { return `{urls: ["` + strings.Join(c.urls, `", "`) + `"]}` }

func (c *natsCluster) persist(try func(context.Context) error) {
	c.w.t.Helper()
	for end := time.Now().Add(patience); ; time.Sleep(50 * time.Millisecond) {
		ctx, cancel := context.WithTimeout(c.w.t.Context(), time.Second)
		err := try(ctx)
		if cancel(); err == nil || time.Now().After(end) {
			must(c.w.t, err)
			return
		}
	}
}

// leader returns the node that leads the hub's stream, "queue" or "log".
func (c *natsCluster) leader(stream string) (node *process) {
	c.w.t.Helper()
	c.persist(func(ctx context.Context) error {
		streams := c.js.ListStreams(ctx)
		for info := range streams.Info() {
			if strings.HasSuffix(info.Config.Name, "-"+stream) && info.Config.Replicas == 3 && info.Cluster != nil {
				node = c.nodes[info.Cluster.Leader]
			}
		}
		if node == nil {
			return fmt.Errorf("no replicated %s has a leader: %w", stream, streams.Err())
		}
		return nil
	})
	return node
}
