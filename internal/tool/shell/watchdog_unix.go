//go:build unix

package shell

import (
	_ "embed"
	"fmt"
	"os"
	"sync"
	"syscall"
)

//go:embed watchdog.sh
var watchdogScript string

// watchdog is a process that ends the registered groups when its pipe closes,
// as it does however we die.
type watchdog struct {
	// We keep the reader too, so that a registration meets no broken pipe
	// while a killed watchdog is replaced.
	reader, writer, null *os.File
	exited               chan struct{}

	mu     sync.Mutex
	groups map[int]bool
}

func startWatchdog() (w *watchdog, err error) {
	w = &watchdog{exited: make(chan struct{}), groups: map[int]bool{}}
	var process *os.Process
	if w.null, err = os.OpenFile(os.DevNull, os.O_RDWR, 0); err == nil {
		if w.reader, w.writer, err = os.Pipe(); err == nil {
			process, err = w.spawn()
		}
	}
	if err != nil {
		close(w.exited)
		w.close()
		return nil, err
	}
	go w.keepRunning(process)
	return w, nil
}

func (w *watchdog) spawn() (*os.Process, error) {
	return os.StartProcess("/bin/sh", []string{"sh", "-c", watchdogScript}, &os.ProcAttr{
		Dir:   "/",
		Env:   []string{},
		Files: []*os.File{w.reader, w.null, w.null},
		Sys:   &syscall.SysProcAttr{Setsid: true}, // out of reach of a signal to our own group
	})
}

// keepRunning replaces the process if it is killed, as by a careless command.
func (w *watchdog) keepRunning(process *os.Process) {
	defer close(w.exited)
	for {
		state, err := process.Wait()
		if err != nil || state.Exited() {
			return
		}
		if process, err = w.spawn(); err != nil {
			return
		}
		w.mu.Lock()
		for id := range w.groups {
			w.send('+', id)
		}
		w.mu.Unlock()
	}
}

// remember notes a group for a replacement; the shell registers it itself.
func (w *watchdog) remember(id int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.groups[id] = true
}

func (w *watchdog) forget(id int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.groups, id)
	w.send('-', id)
}

func (w *watchdog) send(sign rune, id int) {
	_, _ = fmt.Fprintf(w.writer, "%c %d\n", sign, id) // we hold both ends
}

func (w *watchdog) close() {
	discard(w.writer)
	<-w.exited
	discard(w.reader)
	discard(w.null)
}
