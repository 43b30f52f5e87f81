package config

import (
	"path/filepath"

	"github.com/tutti/tutti/internal/config/userfile"
)

// managedFiles lists an organisation's settings.
func (l *loader) managedFiles() (paths []string) {
	if managed := l.places.ClaudeManaged; managed != "" {
		paths = append(paths, filepath.Join(managed, "managed-settings.json"))
		parts := userfile.Own(managed).Sub("managed-settings.d")
		names, err := parts.List()
		if err != nil {
			l.ignore(true, err)
		}
		for _, name := range names {
			if filepath.Ext(name) == ".json" {
				paths = append(paths, parts.Path(name))
			}
		}
	}
	return paths
}

// subfolderFiles lists those of a working directory below the root.
func (l *loader) subfolderFiles() (paths []string) {
	if folder := filepath.Join(l.places.Dir, ".claude"); l.places.Dir != l.places.Root && folder != l.places.Claude {
		paths = append(paths, filepath.Join(folder, "settings.json"), filepath.Join(folder, "settings.local.json"))
	}
	return paths
}

func (l *loader) claudeInPart(path string, apply func(*loader, userfile.Field) error) func() (*file, error) {
	return func() (*file, error) {
		f, err := l.readClaudeSettings(path)
		f.apply = apply
		return f, err
	}
}

// applyManaged runs an organisation's hooks even if another file disables all.
func (l *loader) applyManaged(field userfile.Field) error {
	switch field.Key {
	case "hooks":
		return l.applyClaude(field)
	case "env":
		l.readClaudeEnv(field, true)
		return nil
	}
	return l.applyRestriction(field)
}

func (l *loader) applyRestriction(field userfile.Field) error {
	switch field.Key {
	case "$schema":
	case "permissions":
		return eachChild(field, l.applyRestriction)
	case "permissions.ask", "permissions.deny":
		return l.readClaudeRules(field)
	default:
		guards := field.Key == "hooks" && field.Child("PreToolUse").Kind != userfile.Empty
		l.ignore(guards, field.Errorf("%s is ignored: tutti does not take it from this file", word(field.Key)))
	}
	return nil
}
