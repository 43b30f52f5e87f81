package config

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tutti/tutti/internal/config/userfile"
	"github.com/tutti/tutti/internal/excerpt"
)

const (
	fileName    = "config.yaml"
	maxFileSize = 64 << 10
)

// Load returns the defaults, overridden by the home's file and then by the
// project's. The warnings name what the project's file was not allowed to set.
func Load(places Places) (Config, []string, error) {
	config := Default()
	home := userfile.Own(places.Home)
	own := loader{config: &config}
	if err := own.load(home); err != nil {
		return Config{}, nil, err
	}
	project := loader{config: &config, untrusted: true, homeFile: home.Path(fileName)}
	if err := project.load(places.Project()); err != nil {
		return Config{}, nil, err
	}
	return config, project.warnings, nil
}

// loader applies one file.
type loader struct {
	config    *Config
	untrusted bool
	homeFile  string
	warnings  []string

	settings []setting
	lines    map[string]int // where each key was set
}

func (l *loader) load(folder userfile.Folder) error {
	text, cut, err := folder.Read(fileName, maxFileSize)
	if err != nil || text == "" {
		return err
	}
	if cut {
		return fmt.Errorf("%s: larger than %d KiB; shorten it", folder.Path(fileName), maxFileSize>>10)
	}
	fields, err := userfile.ParseYAML(folder.Path(fileName), text)
	if err != nil {
		return err
	}
	l.settings, l.lines = l.config.settings(), map[string]int{}
	for _, field := range fields {
		if err := l.apply(field); err != nil {
			return err
		}
	}
	return nil
}

// apply takes a field whose key is its full dotted name.
func (l *loader) apply(field userfile.Field) error {
	if s, ok := find(l.settings, field.Key); ok {
		return l.set(s, field)
	}
	switch {
	case (field.Key == "providers" || field.Key == "models") && l.untrusted:
		l.ignore(field, "may not redirect requests or change a model's prices or limits")
		return nil
	case field.Key == "providers":
		l.config.Providers = map[string]Provider{}
		return readTable(field, l.config.Providers, (*Provider).settings, "NAME", func(name string) bool { return name != "" && !strings.Contains(name, "/") })
	case field.Key == "models":
		l.config.Models = map[string]Model{}
		return readTable(field, l.config.Models, (*Model).settings, "PROVIDER/ID", isModelName)
	case len(keysUnder(l.settings, field.Key+".")) > 0:
		return eachChild(field, l.apply)
	}
	if section, _, ok := strings.Cut(field.Key, "."); ok {
		if keys := keysUnder(l.settings, section+"."); len(keys) > 0 {
			return unknownKey(field, keys)
		}
	}
	return unknownKey(field, append(keysUnder(l.settings, ""), "providers", "models"))
}

func (l *loader) set(s setting, field userfile.Field) error {
	// The parser cannot see that "jobs.wave" and "wave" under "jobs" are one key.
	if first, ok := l.lines[field.Key]; ok {
		return field.Duplicate(first)
	}
	l.lines[field.Key] = field.Line
	if !l.untrusted || !s.capped {
		return s.set(field)
	}
	before, level := *l.config, s.level()
	if err := s.set(field); err != nil {
		return err
	}
	if s.level() > level {
		*l.config = before
		l.ignore(field, "may only tighten it")
	}
	return nil
}

func (l *loader) ignore(field userfile.Field, why string) {
	warning := field.Errorf("%s is ignored: a project's file %s; if you want it, put it in %s", field.Key, why, l.homeFile)
	l.warnings = append(l.warnings, warning.Error())
}

// set leaves the setting as it is if the field has no value.
func (s setting) set(field userfile.Field) error {
	if field.Kind == userfile.Empty {
		return nil
	}
	if field.Kind != userfile.Scalar {
		return field.Errorf("%s cannot be %s; use %s", field.Key, field.Kind, s.wants)
	}
	if s.parse(field.Text) && s.valid() {
		return nil
	}
	if _, err := strconv.ParseFloat(field.Text, 64); err == nil && s.parse(field.Text+"s") && s.valid() {
		return field.Errorf("%s is a bare number; add a unit, as in %[2]ss or %[2]sm", field.Key, field.Text)
	}
	return field.Errorf("%s cannot be %q; use %s", field.Key, excerpt.Line(field.Text, 60), s.wants)
}

// readTable fills table from a mapping of names, each with settings of its own.
func readTable[T any](section userfile.Field, table map[string]T, settingsOf func(*T) []setting, form string, isName func(string) bool) error {
	lines := map[string]int{}
	return eachChild(section, func(entry userfile.Field) error {
		name := foldProvider(strings.TrimPrefix(entry.Key, section.Key+"."))
		if !isName(name) {
			return entry.Errorf("%q is not a valid name under %s; use %s", name, section.Key, form)
		}
		if first, ok := lines[name]; ok {
			return entry.Duplicate(first)
		}
		lines[name] = entry.Line
		var value T
		settings := settingsOf(&value)
		err := eachChild(entry, func(field userfile.Field) error {
			if s, ok := find(settings, strings.TrimPrefix(field.Key, entry.Key+".")); ok {
				return s.set(field)
			}
			return unknownKey(field, keysUnder(settings, ""))
		})
		table[name] = value
		return err
	})
}

// eachChild visits the fields of a mapping, under their full dotted names.
func eachChild(parent userfile.Field, visit func(userfile.Field) error) error {
	if parent.Kind != userfile.Mapping && parent.Kind != userfile.Empty {
		return parent.Errorf("%s cannot be %s; put indented 'key: value' lines under it", parent.Key, parent.Kind)
	}
	for _, child := range parent.Fields {
		child.Key = parent.Key + "." + child.Key
		if err := visit(child); err != nil {
			return err
		}
	}
	return nil
}

func find(settings []setting, key string) (setting, bool) {
	if i := slices.IndexFunc(settings, func(s setting) bool { return s.key == key }); i >= 0 {
		return settings[i], true
	}
	return setting{}, false
}

// keysUnder lists the keys one level below prefix.
func keysUnder(settings []setting, prefix string) (keys []string) {
	for _, s := range settings {
		if rest, ok := strings.CutPrefix(s.key, prefix); ok {
			key, _, _ := strings.Cut(rest, ".")
			keys = append(keys, key)
		}
	}
	return slices.Compact(keys)
}

func unknownKey(field userfile.Field, known []string) error {
	return field.Errorf("unknown key %q; use one of %s", excerpt.Line(field.Key, 80), strings.Join(known, ", "))
}
