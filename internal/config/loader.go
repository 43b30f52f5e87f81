package config

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tutti/tutti/internal/config/userfile"
	"github.com/tutti/tutti/internal/excerpt"
)

// loader applies one file after another to its config.
type loader struct {
	config Config
	places Places
	checks []CheckRule
	// values are those that a file set, and ignored what had no effect.
	values  []Value
	ignored []ignored
	claude  claudeSwitches

	// The rest concerns the latest file.
	author   author
	settings []setting
	lines    map[string]int // where each key was set
	withheld []withheld
}

// applyFile leaves in f what its author was not allowed to set.
func (l *loader) applyFile(f *file, by author) error {
	if len(f.fields) == 0 {
		return nil
	}
	l.author, l.withheld = by, nil
	l.settings, l.lines = l.config.settings(), map[string]int{}
	for _, field := range f.fields {
		if err := f.apply(l, field); err != nil {
			return err
		}
	}
	f.withheld = l.withheld
	return nil
}

// admits reports whether the file may set something that runs, which shown
// spells out but for the secrets.
func (l *loader) admits(field userfile.Field, shown string, secrets ...string) bool {
	if l.author < trustedProject {
		l.withheld = append(l.withheld, withheld{field, shown, trustedProject, secrets})
		return false
	}
	l.record(field, shown, strings.HasPrefix(field.Key, "hooks."))
	return true
}

// record notes where a value came from. Unless it adds to a list, it replaces its key's.
func (l *loader) record(field userfile.Field, shown string, adds bool) {
	if !adds {
		l.values = slices.DeleteFunc(l.values, func(v Value) bool { return v.Key == field.Key })
	}
	l.values = append(l.values, Value{Key: field.Key, Value: shown, Source: field.Place()})
}

// apply takes a field whose key is its full dotted name.
func (l *loader) apply(field userfile.Field) error {
	if s, ok := find(l.settings, field.Key); ok {
		return l.set(s, field)
	}
	switch {
	case field.Key == "providers":
		return l.readProviders(field)
	case field.Key == "models":
		return l.readModels(field)
	case field.Key == "flows":
		return l.readFlows(field)
	case field.Key == "hooks":
		return eachChild(field, l.readOwnHooks)
	case field.Key == "mcp":
		return eachChild(field, l.readOwnServer)
	case field.Key == "programs":
		return eachChild(field, l.readProgram)
	case len(keysUnder(l.settings, field.Key+".")) > 0:
		return eachChild(field, l.apply)
	}
	if section, _, ok := strings.Cut(field.Key, "."); ok {
		if keys := keysUnder(l.settings, section+"."); len(keys) > 0 {
			return unknownKey(field, keys)
		}
	}
	return unknownKey(field, append(keysUnder(l.settings, ""), "providers", "models", "flows", "hooks", "mcp", "programs"))
}

// set leaves the setting as it is if the field has no value.
func (l *loader) set(s setting, field userfile.Field) error {
	// The parser cannot see that "jobs.wave" and "wave" under "jobs" are one key.
	if first, ok := l.lines[field.Key]; ok {
		return field.Duplicate(first)
	}
	l.lines[field.Key] = field.Line
	values := []userfile.Field{field}
	switch {
	case field.Kind == userfile.Empty:
		return nil
	case s.items == notAList:
	case field.Kind == userfile.List:
		values = field.EachItem()
	case strings.Contains(field.Text, ","): // as one item, a deny rule would match nothing
		return field.Errorf("%s has a comma outside a list; use %s", field.Key, s.wants)
	}
	for _, value := range values {
		if err := l.setOne(s, field, value); err != nil {
			return err
		}
	}
	return nil
}

// setOne takes the field's value, or one of its items.
func (l *loader) setOne(s setting, field, value userfile.Field) error {
	restore, loosened := s.save(), s.watch()
	switch err := l.assign(s, value); {
	case err != nil:
		restore()
		return err
	case l.author < s.loosenedBy && loosened():
		l.withheld = append(l.withheld, withheld{field, s.show(), s.loosenedBy, nil})
		restore()
	case s.items == notAList || loosened():
		l.record(value, s.show(), s.items != notAList)
	}
	return nil
}

// watch returns a function that reports whether the setting has since become looser.
func (s setting) watch() (loosened func() bool) {
	if s.level == nil {
		before := s.show()
		return func() bool { return s.show() != before }
	}
	before := s.level()
	return func() bool { return s.level() > before }
}

func (l *loader) assign(s setting, value userfile.Field) error {
	if value.Kind != userfile.Scalar {
		if s.items != notAList {
			return value.Errorf("%s cannot hold an item that is %s; use %s, and quote an item that is ~ or holds ': '", value.Key, value.Kind, s.wants)
		}
		return value.Errorf("%s cannot be %s; use %s", value.Key, value.Kind, s.wants)
	}
	text, err := l.prepare(s.items, value.Text)
	if err != nil {
		return value.Errorf("%s cannot hold %q: %v", value.Key, excerpt.Line(value.Text, 60), err)
	}
	if s.parse(text) && s.valid() {
		return nil
	}
	if _, err := strconv.ParseFloat(text, 64); err == nil && s.parse(text+"s") && s.valid() {
		return value.Errorf("%s is a bare number; add a unit, as in %[2]ss or %[2]sm", value.Key, text)
	}
	return value.Errorf("%s cannot be %q; use %s", value.Key, excerpt.Line(text, 60), s.wants)
}

// prepare does what takes more than the text to judge.
func (l *loader) prepare(kind itemKind, text string) (string, error) {
	switch kind {
	case pathItems:
		return l.places.expand(text)
	case ruleItems:
		return text, l.checkRule(text)
	}
	return text, nil
}

func (l *loader) checkRule(rule string) error {
	for _, check := range l.checks {
		if err := check(rule); err != nil {
			return err
		}
	}
	return nil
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
