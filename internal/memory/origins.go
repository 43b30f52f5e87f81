package memory

import (
	"io/fs"
	"os"
	"path/filepath"
)

// Origins returns the sessions that any project's skills were learnt from, each with one such skill.
func (h *Home) Origins() (map[string]string, error) {
	files, err := fs.Glob(os.DirFS(h.dir), "projects/*/skills/*/"+recordFile)
	if err != nil {
		return nil, err
	}
	skills := map[string]string{}
	for _, file := range files {
		record, err := readRecord(filepath.Join(h.dir, file))
		if err != nil {
			return nil, err
		}
		for _, version := range record.Versions {
			skills[version.Session] = filepath.Base(filepath.Dir(file))
		}
	}
	return skills, nil
}
