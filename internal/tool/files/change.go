package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync"

	"github.com/tutti/tutti/internal/guard"
)

const maxChangeBytes = 64 << 20

var (
	errConflict = errors.New("something else changed it at the same moment, so nothing was written; read it and try again")
	errLocked   = errors.New("another program has it locked, so nothing was written; try again")
	errTooLarge = fmt.Errorf("it is larger than %d MiB; change it with a command", maxChangeBytes>>20)
)

// turns makes the changes to one path follow each other, across all sessions
// of this process.
var turns [256]sync.Mutex

// change is one load and save of a file.
type change struct {
	turn    *sync.Mutex
	dir     *os.Root
	name    string
	exists  bool
	content string
}

// begin waits for the file's turn and loads it. With create, the file and its
// folders may be missing.
func begin(ctx context.Context, place guard.Place, create bool) (*change, error) {
	c := &change{turn: &turns[uint64(versionOf(place.Path))%uint64(len(turns))]}
	c.turn.Lock()
	err := ctx.Err()
	if err == nil {
		c.dir, c.name, err = place.OpenParent(create)
	}
	if err != nil {
		c.turn.Unlock()
		return nil, err
	}
	if err := c.load(); err != nil && (!create || !errors.Is(err, fs.ErrNotExist)) {
		c.end()
		return nil, err
	}
	return c, nil
}

func (c *change) end() {
	_ = c.dir.Close()
	c.turn.Unlock()
}

func (c *change) load() error {
	file, info, err := guard.OpenRegular(c.dir, c.name, os.O_RDONLY)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	if info.Size() > maxChangeBytes {
		return errTooLarge
	}
	c.exists = true
	c.content, err = readAll(file, int(info.Size()))
	return err
}

// readAll reads one byte past size, so that growth shows as a difference.
func readAll(file *os.File, size int) (string, error) {
	var content strings.Builder
	content.Grow(size)
	_, err := io.Copy(&content, io.NewSectionReader(file, 0, int64(size)+1))
	return content.String(), err
}

// save gives the file new content, unless it has changed since it was loaded.
func (c *change) save(content string) error {
	switch {
	case !c.exists:
		return c.create(content)
	case content == c.content:
		return nil
	}
	// A rename needs no permission on the file; opening it to write asks for it.
	file, info, err := guard.OpenRegular(c.dir, c.name, os.O_RDWR)
	if errors.Is(err, fs.ErrNotExist) {
		return errConflict
	}
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	unlock, err := tryLock(file)
	if err != nil {
		return err
	}
	defer unlock()

	if !hasOtherNames(file, info) {
		// Replacing fails so if the owner cannot be kept or the folder is read-only.
		if err := c.replace(file, info, content); !errors.Is(err, fs.ErrPermission) {
			return err
		}
	}
	if err := c.checkUnchanged(file, info); err != nil {
		return err
	}
	return overwrite(file, c.content, content)
}

func (c *change) create(content string) error {
	d, err := newDraft(c.dir, 0o666, content)
	if err != nil {
		return err
	}
	defer d.discard()
	if err := d.add(c.name); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return errConflict
}

func (c *change) replace(file *os.File, info fs.FileInfo, content string) error {
	d, err := newDraft(c.dir, 0o600, content)
	if err != nil {
		return err
	}
	defer d.discard()
	if err := copyAttributes(d.file, file, info); err != nil {
		return err
	}
	if err := c.checkUnchanged(file, info); err != nil {
		return err
	}
	return d.replace(c.name)
}

func (c *change) checkUnchanged(file *os.File, opened fs.FileInfo) error {
	content, err := readAll(file, len(c.content))
	if err != nil {
		return err
	}
	now, err := c.dir.Lstat(c.name)
	if err != nil || content != c.content || !os.SameFile(now, opened) || !now.ModTime().Equal(opened.ModTime()) {
		return errConflict
	}
	return nil
}

// overwrite changes a file that cannot be swapped for another. It grows the
// file first, so a full disk is met while the old content is still whole.
func overwrite(file *os.File, before, after string) error {
	shared := min(len(before), len(after))
	start := commonPrefix(before, after)
	_, err := file.WriteAt([]byte(after[shared:]), int64(shared))
	if err == nil {
		if _, err = file.WriteAt([]byte(after[start:shared]), int64(start)); err != nil {
			_, _ = file.WriteAt([]byte(before[start:shared]), int64(start))
		}
	}
	if err != nil {
		_ = file.Truncate(int64(len(before)))
		return err
	}
	if err := file.Truncate(int64(len(after))); err != nil {
		return err
	}
	return file.Sync()
}
