//go:build unix

package shell

import (
	_ "embed"
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"
)

//go:embed watchdog.sh
var watchdogScript string

// batch is how many changes wait in the pipe before the watchdog is woken to
// read them. Waking it for each would add a twentieth to a short command.
const batch = 64

// watchdog is a process that ends the registered groups when its pipes close,
// as they do however we die.
type watchdog struct {
	// We keep the readers too, so that nothing meets a broken pipe while a
	// killed watchdog is replaced.
	list, alarm struct{ reader, writer *os.File }
	null        *os.File
	exited      chan struct{}

	mu      sync.Mutex
	groups  map[int]bool
	changes int
}

func startWatchdog() (*watchdog, error) {
	w := &watchdog{exited: make(chan struct{}), groups: map[int]bool{}}
	var listErr, alarmErr, nullErr error
	w.list.reader, w.list.writer, listErr = os.Pipe()
	w.alarm.reader, w.alarm.writer, alarmErr = os.Pipe()
	w.null, nullErr = os.OpenFile(os.DevNull, os.O_RDWR, 0)
	var process *os.Process
	err := errors.Join(listErr, alarmErr, nullErr)
	if err == nil {
		process, err = w.spawn()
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
		Files: []*os.File{w.list.reader, w.null, w.null, w.alarm.reader},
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
			send(w.list.writer, "+ %d", id)
			w.changed()
		}
		w.mu.Unlock()
	}
}

// remember notes a group for a replacement; the shell registers it itself.
func (w *watchdog) remember(id int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.groups[id] = true
	w.changed()
}

func (w *watchdog) forget(id int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.groups, id)
	send(w.list.writer, "- %d", id)
	w.changed()
}

// changed keeps the pipe from filling: the watchdog, dozing at one mark, is
// woken to read on to the next.
func (w *watchdog) changed() {
	if w.changes%batch == 0 {
		send(w.list.writer, ".")
		if w.changes > 0 {
			send(w.alarm.writer, "")
		}
	}
	w.changes++
}

func send(pipe *os.File, format string, args ...any) {
	_, _ = fmt.Fprintf(pipe, format+"\n", args...) // we hold both ends
}

func (w *watchdog) close() {
	discard(w.list.writer, w.alarm.writer)
	<-w.exited
	discard(w.list.reader, w.alarm.reader, w.null)
}
