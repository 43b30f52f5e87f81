package tui

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/tutti/tutti/internal/front/paint"
	"github.com/tutti/tutti/internal/view"
)

// export never replaces a file, and by default writes none into the repository.
func (a *app) export(path string) error {
	session, err := a.stored()
	if err != nil {
		return err
	}
	file, err := a.create(path, "tutti-"+session.ID+"-*.md")
	if err != nil {
		return err
	}
	a.slowly("exporting", func() (func(), error) {
		document, err := view.Markdown(session.ID, a.cfg.Home.Log(a.ctx, session.ID))
		if err == nil {
			_, err = file.WriteString(document)
		}
		if err = errors.Join(err, file.Close()); err != nil {
			_ = os.Remove(file.Name()) // or its name would be refused at the next try
		}
		return func() { a.tell(paint.Dim, "saved as "+file.Name()) }, err
	})
	return nil
}

func (a *app) create(path, pattern string) (*os.File, error) {
	if path = strings.Trim(path, `"'`); path == "" {
		return os.CreateTemp("", pattern)
	}
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		home, err := os.UserHomeDir()
		if err != nil {
			return nil, err
		}
		path = filepath.Join(home, rest)
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(a.cfg.History.Dir(), path)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, os.ErrExist) {
		err = fmt.Errorf("%s exists already; name another file", path)
	}
	return file, err
}
