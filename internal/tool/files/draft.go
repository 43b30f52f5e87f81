package files

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
)

// draft is a file's next content, complete on disk before it takes its name.
type draft struct {
	dir  *os.Root
	file *os.File
	// temp is its name meanwhile. Where the system allows it has none, and so
	// vanishes if the process dies.
	temp string
}

func newDraft(dir *os.Root, perm fs.FileMode, content string) (*draft, error) {
	d := &draft{dir: dir}
	var err error
	if d.file, err = createUnnamed(dir, perm); err != nil {
		d.temp = tempName()
		if d.file, err = dir.OpenFile(d.temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm); err != nil {
			return nil, err
		}
	}
	if _, err = d.file.WriteString(content); err == nil {
		err = d.file.Sync() // some file systems report a full disk only now
	}
	if err != nil {
		d.discard()
		return nil, err
	}
	return d, nil
}

func tempName() string { return ".tutti-" + rand.Text() + ".tmp" }

// add gives the draft a name that is not taken.
func (d *draft) add(name string) error {
	if d.temp == "" {
		return linkUnnamed(d.file, d.dir, name)
	}
	err := d.dir.Link(d.temp, name)
	if err == nil || errors.Is(err, fs.ErrExist) {
		return err
	}
	return d.replace(name) // the file system has no hard links
}

// replace gives the draft the name of another file.
func (d *draft) replace(name string) error {
	if d.temp == "" {
		d.temp = tempName()
		if err := linkUnnamed(d.file, d.dir, d.temp); err != nil {
			return err
		}
	}
	return d.dir.Rename(d.temp, name)
}

func (d *draft) discard() {
	_ = d.file.Close()
	if d.temp != "" {
		_ = d.dir.Remove(d.temp)
	}
}
