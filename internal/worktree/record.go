package worktree

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/tutti/tutti/internal/worktree/object"
)

// save writes a record whole. It is gob because file names need not be UTF-8.
func save(path string, record any) error {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(record); err != nil {
		return err
	}
	return object.WriteFile(path, data.Bytes())
}

// load reads a record, and reports whether there is one.
func load(path string, record any) (found bool, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return false, unlessMissing(err)
	}
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(record); err != nil {
		return false, fmt.Errorf("%s is damaged (%w); delete it to go on without it", path, err)
	}
	return true, nil
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
