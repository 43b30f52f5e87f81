package store

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"os"
)

// The sizes in SQLite's write-ahead log: https://sqlite.org/fileformat2.html#walformat
const journalHeader, frameHeader, frameSize = 32, 24, 24 + 4096

// join marks the store as in use. SQLite recovers the journal only for the first
// to open it, so only that one looks for damage; another would see writes under way.
func (s *Store) join() error {
	if first, _ := s.inUse.TryLock(); first { // RLock reports what is wrong
		s.Torn = isTorn(s.path + "-wal")
		if err := s.inUse.Unlock(); err != nil {
			return err
		}
	}
	return s.inUse.RLock()
}

// isTorn reports whether a journal ends in half a frame, or has a bad one
// before its last commit. SQLite stops at either without a word.
func isTorn(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }() // it was only read
	info, err := file.Stat()
	if err != nil || info.Size() <= journalHeader {
		return false
	}
	if (info.Size()-journalHeader)%frameSize != 0 {
		return true
	}
	read := func(at, size int64) []byte {
		data := make([]byte, size)
		_, _ = file.ReadAt(data, at) // what is missing matches nothing
		return data
	}
	// Frames after the last commit, or with another salt than the header's, do not count.
	header, end := read(0, journalHeader), info.Size()
	for ; end > journalHeader; end -= frameSize {
		frame := read(end-frameSize, frameHeader)
		if binary.BigEndian.Uint32(frame[4:]) != 0 && bytes.Equal(frame[8:16], header[16:24]) {
			break
		}
	}
	return !addsUp(header, io.NewSectionReader(file, journalHeader, end-journalHeader))
}

// addsUp reports whether each frame holds the checksum of all that is before it.
func addsUp(header []byte, frames io.Reader) bool {
	word := func(data []byte) uint32 {
		if header[3]&1 != 0 {
			return binary.BigEndian.Uint32(data)
		}
		return binary.LittleEndian.Uint32(data)
	}
	stored := func(data []byte) (uint32, uint32) {
		return binary.BigEndian.Uint32(data), binary.BigEndian.Uint32(data[4:])
	}
	a, b := stored(header[24:])
	frames, frame := bufio.NewReaderSize(frames, 16*frameSize), make([]byte, frameSize)
	for {
		if _, err := io.ReadFull(frames, frame); err != nil {
			return true
		}
		for _, data := range [][]byte{frame[:8], frame[frameHeader:]} {
			for ; len(data) > 0; data = data[8:] {
				a += word(data) + b
				b += word(data[4:]) + a
			}
		}
		if x, y := stored(frame[16:]); x != a || y != b {
			return false
		}
	}
}
