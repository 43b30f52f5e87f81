package shell

import (
	"fmt"
	"io"
	"os"
)

// A log that would pass logCap is folded: it keeps its first logHead and last
// logTail bytes, and grows again from there.
const (
	logCap  = 16 << 20
	logHead = 8 << 20
	logTail = 512 << 10
)

// log is a command's output on disk. It is plain text with head and tail in
// place after every write, so it is of use however we die.
type log struct {
	path    string
	file    *os.File
	size    int64 // of the file
	printed int64 // by the command
	err     error // the first failure, after which nothing is written
}

func createLog(path string) *log {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
	return &log{path: path, file: file, err: err}
}

func (l *log) add(chunk []byte) {
	if l.err == nil && l.size+int64(len(chunk)) > logCap {
		l.err = l.fold()
	}
	if l.err == nil {
		_, l.err = l.file.WriteAt(chunk, l.size)
		l.size += int64(len(chunk))
		l.printed += int64(len(chunk))
	}
}

func (l *log) fold() error {
	writer := io.NewOffsetWriter(l.file, logHead)
	mark, err := fmt.Fprintf(writer, "\n[… %d bytes dropped: a log holds at most %d MiB …]\n", l.printed-logHead-logTail, logCap>>20)
	if err != nil {
		return err
	}
	if _, err := io.Copy(writer, io.NewSectionReader(l.file, l.size-logTail, logTail)); err != nil {
		return err
	}
	l.size = logHead + int64(mark) + logTail
	return l.file.Truncate(l.size)
}

// describe tells the reader of a cut result what the log has to offer.
func (l *log) describe() string {
	switch {
	case l.err != nil:
		return fmt.Sprintf("the rest could not be saved: %v", l.err)
	case l.printed > logCap:
		return fmt.Sprintf("the log is capped at %d MiB, so only its start and end are in %s", logCap>>20, l.path)
	}
	return "all of it is in " + l.path
}

func (l *log) close() { discard(l.file) }
