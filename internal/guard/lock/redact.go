package lock

import (
	"fmt"
	"slices"
	"strings"
)

const markStart = "[redacted "

// mark is what is shown in a secret's place.
func (s secret) mark() string { return markStart + s.name + "]" }

// secrets returns the keys and secret variables, longest first.
func (l *Lock) secrets() []secret {
	v := variables{secrets: slices.Concat(l.variables().secrets, l.sources.secrets(l.config))}
	if l.config.Fetched != nil {
		for name, value := range l.config.Fetched() {
			v.conceal(name, value)
		}
	}
	slices.SortStableFunc(v.secrets, func(a, b secret) int { return len(b.value) - len(a.value) }) // one may hold another
	return v.secrets
}

// Secrets returns the values that Redact replaces.
func (l *Lock) Secrets() (values []string) {
	for _, s := range l.secrets() {
		values = append(values, s.value)
	}
	return values
}

// Redact replaces the values of keys and secret variables in text.
func (l *Lock) Redact(text string) string {
	if text == "" { // as most results' patches are
		return text
	}
	var pairs []string
	for _, s := range l.secrets() {
		if strings.Contains(text, s.value) {
			pairs = append(pairs, s.value, s.mark())
		}
	}
	return replaceAtOnce(text, pairs)
}

// Restore undoes Redact for text that is to go into a file with this content.
// It puts back only what the file holds, so that no secret spreads unnoticed.
func (l *Lock) Restore(text, content string) (string, error) {
	if !strings.Contains(text, markStart) {
		return text, nil
	}
	var pairs []string
	secrets := l.secrets()
	for _, s := range secrets {
		mark := s.mark()
		if !strings.Contains(text, mark) || slices.Contains(pairs, mark) {
			continue
		}
		var meanings []string
		if strings.Contains(content, mark) {
			meanings = append(meanings, mark)
		}
		for _, other := range secrets {
			if other.name == s.name && strings.Contains(content, other.value) && !slices.Contains(meanings, other.value) {
				meanings = append(meanings, other.value)
			}
		}
		switch len(meanings) {
		case 0:
			return "", fmt.Errorf("%s stands for a secret that this file does not hold; refer to its variable, or have a command copy the value", mark)
		case 1:
			pairs = append(pairs, mark, meanings[0])
		default:
			return "", fmt.Errorf("%s stands for several values in this file; use edit on the text beside it", mark)
		}
	}
	return replaceAtOnce(text, pairs), nil
}

// replaceAtOnce does not search what it has put in: a name may hold another's value.
func replaceAtOnce(text string, pairs []string) string {
	if pairs == nil {
		return text
	}
	return strings.NewReplacer(pairs...).Replace(text)
}
