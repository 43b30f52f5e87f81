// Package memory keeps what tutti has learnt, as files in the home: notes,
// learnt skills, and the receipts of every skill.
//
// Writers take turns, across processes too, and replace a file whole, so readers
// need no lock.
package memory

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/config/userfile"
	"github.com/tutti/tutti/internal/excerpt"
)

// maxFile bounds a file that a person may have edited.
const maxFile = 1 << 20

// Home is the memory of one user in one project. It is safe for concurrent use.
type Home struct {
	dir, project string
	redact       func(string) string
}

// Open touches no file. Redact may be nil if the Home is only read.
func Open(places config.Places, redact func(string) string) *Home {
	if redact == nil {
		redact = func(text string) string { return text }
	}
	dir := filepath.Join(places.Home, "memory")
	name := cmp.Or(slug(filepath.Base(places.Root)), "project") + "-" + digest(places.Root)
	return &Home{dir: dir, project: filepath.Join(dir, "projects", name), redact: redact}
}

func digest(text string) string { return excerpt.Digest(text)[:12] }

// fileName makes one visible path element of any name; url.QueryUnescape undoes it.
func fileName(name string) string {
	return strings.ReplaceAll(url.QueryEscape(strings.ToLower(name)), ".", "%2E")
}

// clean makes a model's text fit to keep. Hidden characters go first, since
// they could split a secret or a tag.
func (h *Home) clean(text string) string {
	text = strings.Map(func(r rune) rune {
		switch {
		case r == '\n' || r == '\t':
			return r
		case r == '\r' || unicode.In(r, unicode.Zl, unicode.Zp):
			return '\n'
		case unicode.In(r, unicode.Cc, unicode.Cf) && r != '\u200c' && r != '\u200d': // some scripts need the joiners
			return -1
		}
		return r
	}, strings.ReplaceAll(text, "\r\n", "\n"))
	return strings.TrimSpace(chat.Escape(h.redact(text)))
}

func (h *Home) cleanLine(text string, limit int) string {
	return excerpt.Line(chat.Escape(oneLine(h.clean(text))), limit) // an odd space, now plain, may complete a tag
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// locked runs change while no other writer does.
func (h *Home) locked(change func() error) error { return userfile.Locked(h.dir, change) }

// readText returns a file as UTF-8 with LF line ends, or "" if there is none.
func readText(path string) (string, error) {
	text, cut, err := userfile.Own(filepath.Dir(path)).Read(filepath.Base(path), maxFile)
	if cut {
		return "", fmt.Errorf("%s: larger than %d MiB; shorten it", path, maxFile>>20)
	}
	return text, err
}

// list returns the sorted names in a folder that need not exist.
func list(dir string) (names []string, err error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

func write(path, text string) error { return userfile.Write(path, text, false) }
