package search

import (
	"io"
	"io/fs"
	"os"

	"github.com/tutti/tutti/internal/guard"
)

// folder is an open directory, whose entries are opened without following links.
type folder struct{ root *os.Root }

func openFolder(place guard.Place) (folder, error) {
	root, err := place.OpenDir()
	return folder{root}, err
}

func (f folder) subfolder(name string) (folder, error) {
	root, err := guard.OpenSubdir(f.root, name)
	return folder{root}, err
}

func (f folder) list() ([]fs.DirEntry, error) { return fs.ReadDir(f.root.FS(), ".") }

func (f folder) close() { _ = f.root.Close() }

func (f folder) open(name string) (io.ReadCloser, error) {
	file, _, err := guard.OpenRegular(f.root, name, os.O_RDONLY)
	return file, err
}
