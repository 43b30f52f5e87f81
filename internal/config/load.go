package config

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/tutti/tutti/internal/config/userfile"
)

const (
	fileName    = "config.yaml"
	maxFileSize = 64 << 10
)

// CheckRule says what is wrong with a rule under allow, ask or deny. Its error
// is reported with the rule's file and line.
type CheckRule func(rule string) error

// Load returns the defaults, overridden by the home's files and then by the
// project's. The warnings name what is ignored and should not go unnoticed.
func Load(places Places, checks ...CheckRule) (Config, []string, error) {
	report, err := Inspect(places, checks...)
	return report.Config, report.Warnings, err
}

// Inspect is [Load] with an account of how the settings came about.
func Inspect(places Places, checks ...CheckRule) (Report, error) {
	l, files, err := loadWarily(places, checks)
	if err == nil {
		_, err = ReadKeys(places.Home) // keys that cannot be read could not be redacted
	}
	if err == nil {
		err = readTrust(places, files)
	}
	for _, f := range files {
		if err == nil && f.trust == trusted {
			err = l.applyFile(f, trustedProject) // the fields that were hashed, not a second read of the file
		}
	}
	if err != nil {
		return Report{}, err
	}
	return l.report(files), nil
}

// file is one file of settings.
type file struct {
	path   string
	fields []userfile.Field
	apply  func(*loader, userfile.Field) error
	// foreign is set for one of Claude Code's.
	foreign  bool
	withheld []withheld
	trust    trustState
}

// loadWarily applies every file as if the project were not trusted.
func loadWarily(places Places, checks []CheckRule) (l *loader, files []*file, err error) {
	l = &loader{config: Default(), places: places, checks: checks}
	take := func(by author, read func() (*file, error)) {
		var f *file
		if err == nil {
			f, err = read()
		}
		if err == nil && len(f.fields) > 0 {
			files, err = append(files, f), l.applyFile(f, by)
		}
	}
	take(user, ownFile(userfile.Own(places.Home)))
	if l.config.ClaudeCode {
		for _, path := range l.managedFiles() {
			take(user, l.claudeInPart(path, (*loader).applyManaged))
		}
		for _, path := range l.subfolderFiles() {
			take(anyProject, l.claudeInPart(path, (*loader).applyRestriction))
		}
		take(user, l.claudeSettings(userfile.Own(places.Claude), "settings.json"))
		take(user, l.claudeState)
		// The local file can turn off the hooks of the shared one.
		take(anyProject, l.claudeSettings(places.ClaudeProject(), "settings.local.json"))
		take(anyProject, l.claudeSettings(places.ClaudeProject(), "settings.json"))
		take(anyProject, l.claudeServers)
	}
	take(anyProject, ownFile(places.Project()))
	return l, files, err
}

func ownFile(folder userfile.Folder) func() (*file, error) {
	return func() (*file, error) {
		fields, err := readFields(folder)
		return &file{path: folder.Path(fileName), fields: fields, apply: (*loader).apply}, err
	}
}

func readFields(folder userfile.Folder) ([]userfile.Field, error) {
	text, err := readWhole(folder, fileName)
	if err == nil && text == "" {
		err = checkNotMisnamed(folder)
	}
	if err != nil || text == "" {
		return nil, err
	}
	return userfile.ParseYAML(folder.Path(fileName), text)
}

// checkNotMisnamed keeps deny rules from lapsing over one letter.
func checkNotMisnamed(folder userfile.Folder) error {
	const misnamed = "config.yml"
	if text, _ := readWhole(folder, misnamed); text != "" {
		return fmt.Errorf("%s would not be read; rename it to %s", folder.Path(misnamed), fileName)
	}
	return nil
}

func readWhole(folder userfile.Folder, name string) (string, error) {
	return readAtMost(folder, name, maxFileSize)
}

func readAtMost(folder userfile.Folder, name string, limit int) (string, error) {
	text, cut, err := folder.Read(name, limit)
	if cut {
		return "", fmt.Errorf("%s: larger than %d KiB; shorten it", folder.Path(name), limit>>10)
	}
	return text, err
}

// name is how the file is called in its repository.
func (f *file) name(places Places) string {
	name, _ := filepath.Rel(places.Root, f.path) // it was joined from Root
	return filepath.ToSlash(name)
}

// ignore notes something that has no effect. Only what is loud is told at each run.
func (l *loader) ignore(loud bool, why error) {
	if note := (ignored{why.Error(), loud}); !slices.Contains(l.ignored, note) {
		l.ignored = append(l.ignored, note)
	}
}
