package config

import (
	"strings"

	"github.com/tutti/tutti/internal/config/userfile"
)

// readFlows adds to the config's Flows. Which flows and inputs there are is not known here.
func (l *loader) readFlows(section userfile.Field) error {
	return eachNamed(section, func(flow string, entry userfile.Field) error {
		return eachNamed(entry, func(name string, field userfile.Field) error {
			if strings.Contains(name, ".") { // two settings could share a line of trust
				return field.Errorf("%q is not a valid name under %s; use an input's name, which has no dot", name, entry.Key)
			}
			return l.readInput(flow, name, field)
		})
	})
}

// eachNamed visits the fields of a mapping, with their names in lower case.
func eachNamed(parent userfile.Field, visit func(name string, field userfile.Field) error) error {
	return eachChild(parent, func(field userfile.Field) error {
		name := strings.ToLower(strings.TrimPrefix(field.Key, parent.Key+"."))
		if name == "" || strings.ContainsFunc(name, isUnprintable) {
			return field.Errorf("%q is not a valid name under %s; use visible characters", name, parent.Key)
		}
		field.Key = parent.Key + "." + name
		return visit(name, field)
	})
}

// input tells an empty value from none: it replaces a flow's default, which may be a check.
type input struct {
	text string
	set  bool
}

func (i input) String() string { return i.text }

func (l *loader) readInput(flow, name string, field userfile.Field) error {
	var before input
	before.text, before.set = l.config.Flows[flow][name]
	value := before
	s := guarded(bind(name, "text", &value, func(text string) (input, error) { return input{text, true}, nil }, func(input) bool { return true }))
	s.level = func() float64 {
		if value == before {
			return 0
		}
		return 1
	}
	if err := l.set(s, field); err != nil || value == before {
		return err
	}
	l.config.Flows = with(l.config.Flows, flow, with(l.config.Flows[flow], name, value.text))
	return nil
}
