// Package object writes objects into a git directory, for git to read.
//
// Git's own writers hash every file a second time, work on one core, and give
// up when a file changes under them; a snapshot can afford none of that.
package object

import (
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
)

// ID is an object's SHA-1, in hex.
type ID string

// Store is an objects folder. Files appear in it whole, so any number of
// processes can write at once, and a crash leaves nothing to repair.
type Store struct {
	dir string

	mu    sync.RWMutex
	packs map[string]packIndex // by file name
}

// NewStore returns the store in dir, which must have a pack folder.
func NewStore(dir string) *Store { return &Store{dir: dir, packs: map[string]packIndex{}} }

// Hash returns the ID that a blob has.
func Hash(data []byte) ID { return hash("blob", data) }

func header(kind string, data []byte) []byte { return fmt.Appendf(nil, "%s %d\x00", kind, len(data)) }

func hash(kind string, data []byte) ID {
	sum := sha1.New()
	sum.Write(header(kind, data))
	sum.Write(data)
	return ID(hex.EncodeToString(sum.Sum(nil)))
}

func (id ID) raw() []byte {
	raw, _ := hex.DecodeString(string(id)) // every ID comes from hash
	return raw
}

// Put stores one blob.
func (s *Store) Put(data []byte) (ID, error) { return s.put("blob", data) }

func (s *Store) put(kind string, data []byte) (ID, error) {
	id := hash(kind, data)
	if s.packed(id) || s.isLoose(id) {
		return id, nil
	}
	return id, s.writeLoose(id, kind, data)
}

func (s *Store) loosePath(id ID) string { return filepath.Join(s.dir, string(id[:2]), string(id[2:])) }

func (s *Store) isLoose(id ID) bool {
	info, err := os.Stat(s.loosePath(id))
	return err == nil && info.Size() > 0 // a power cut leaves empty files
}

var compressors = sync.Pool{New: func() any {
	w, _ := zlib.NewWriterLevel(nil, zlib.BestSpeed) // the level is valid
	return w
}}

func (s *Store) writeLoose(id ID, kind string, data []byte) error {
	var out bytes.Buffer
	w := compressors.Get().(*zlib.Writer)
	defer compressors.Put(w)
	deflate(w, &out, header(kind, data), data)
	return WriteFile(s.loosePath(id), out.Bytes())
}

func deflate(w *zlib.Writer, to *bytes.Buffer, parts ...[]byte) {
	w.Reset(to)
	for _, part := range parts {
		_, _ = w.Write(part) // a buffer does not fail
	}
	_ = w.Close()
}

// WriteFile makes a private file appear whole or not at all, with its folders.
func WriteFile(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), "tmp_")
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err = errors.Join(err, file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		_ = os.Remove(file.Name())
	}
	return err
}
