package spec

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/tutti/tutti/internal/config/userfile"
	"github.com/tutti/tutti/internal/excerpt"
)

const (
	maxFile = 4 << 20
	// maxExpanded bounds what is read from a file once its aliases are followed.
	maxExpanded = 8 * maxFile
	maxFaults   = 20
	maxName     = 64
)

// faults gathers what is wrong with a file, so that one reading reports it all.
type faults struct {
	found []error
	// repeats are bounded too, since finding what a wrong name meant takes a while.
	repeats int
}

func (f *faults) add(err error) {
	switch {
	case err == nil || f.full():
	case slices.ContainsFunc(f.found, func(seen error) bool { return seen.Error() == err.Error() }):
		f.repeats++
	default:
		f.found = append(f.found, err)
	}
}

func (f *faults) full() bool { return len(f.found) >= maxFaults || f.repeats >= 3*maxFaults }

// err joins the faults in the order of their lines.
func (f *faults) err() error {
	line := func(err error) int {
		if located, ok := errors.AsType[*userfile.Error](err); ok {
			return located.Line
		}
		return 0
	}
	slices.SortStableFunc(f.found, func(a, b error) int { return line(a) - line(b) })
	if len(f.found) >= maxFaults {
		return errors.Join(append(f.found, errors.New("there may be more; mend these first"))...)
	}
	return errors.Join(f.found...)
}

// reader turns YAML into values. What it cannot read becomes a fault and a zero value.
type reader struct {
	faults
	spent int
}

func (r *reader) fault(at userfile.Field, format string, args ...any) {
	r.add(at.Errorf(format, args...))
}

// unknown reports a name that is not one of those known.
func (r *reader) unknown(at userfile.Field, what, name string, known []string) {
	if !r.full() {
		r.fault(at, "%v", unknown(what, name, known))
	}
}

// afford reports whether that many more bytes may be read.
func (r *reader) afford(at userfile.Field, bytes int) bool {
	before := r.spent
	if r.spent += bytes; before <= maxExpanded && r.spent > maxExpanded {
		r.fault(at, "aliases expand to over %d MiB; use fewer", maxExpanded>>20)
	}
	return r.spent <= maxExpanded
}

// entryCost is what an entry of a list or mapping counts for in afford.
const entryCost = 32

// wholeFile is the key of the top level.
const wholeFile = "the file"

// document returns a file's top level as a mapping.
func document(path, source string) (userfile.Field, error) {
	if len(source) > maxFile {
		return userfile.Field{}, tooLarge(path)
	}
	fields, err := userfile.ParseLongYAML(path, source)
	return userfile.Field{Value: &userfile.Value{Kind: userfile.Mapping, Fields: fields}, Key: wholeFile, Path: path, Line: 1}, err
}

func tooLarge(path string) error {
	return &userfile.Error{Path: path, Message: fmt.Sprintf("larger than %d MiB; shorten it", maxFile>>20)}
}

// entries returns those of a mapping whose keys the author chooses.
func (r *reader) entries(f userfile.Field, example string) []userfile.Field {
	if f.Kind != userfile.Mapping && f.Kind != userfile.Empty {
		r.fault(f, "%s cannot be %s; write a mapping, such as %s", f.Key, f.Kind, example)
	}
	if !r.afford(f, entryCost*len(f.Fields)) {
		return nil
	}
	return f.Fields
}

// keyed returns the entries of a mapping that have a value and a known key, in its usual spelling.
func (r *reader) keyed(f userfile.Field, known ...string) []userfile.Field {
	fields := make([]userfile.Field, 0, min(len(f.Fields), len(known)))
	for _, field := range r.entries(f, "{"+known[0]+": …}") {
		written := field.Key
		field.Key = strings.ReplaceAll(strings.ToLower(written), "-", "_")
		switch first, seen := find(fields, field.Key); {
		case f.Key == wholeFile && field.Key == "name":
			r.fault(field, "name is not a key, for the file's name is the name; remove it")
		case !slices.Contains(known, field.Key):
			r.unknown(field, "key", written, known)
		case seen:
			r.add(field.Duplicate(first.Line))
		case field.Kind != userfile.Empty:
			fields = append(fields, field)
		}
	}
	return fields
}

func find(fields []userfile.Field, key string) (userfile.Field, bool) {
	for _, field := range fields {
		if field.Key == key {
			return field, true
		}
	}
	return userfile.Field{}, false
}

// list returns the items of a list. Any other value is a list of itself.
func (r *reader) list(f userfile.Field) []userfile.Field {
	switch {
	case !r.afford(f, entryCost*len(f.Items)):
		return nil
	case f.Kind == userfile.List:
		return f.EachItem()
	}
	return []userfile.Field{f}
}

func (r *reader) text(f userfile.Field) string {
	if f.Kind == userfile.List || f.Kind == userfile.Mapping {
		r.fault(f, "%s cannot be %s; write text, in quotes if it starts with { or [", f.Key, f.Kind)
	}
	if !r.afford(f, len(f.Text)) {
		return ""
	}
	return f.Text
}

// words returns the texts in a list, or in one text with commas.
func (r *reader) words(f userfile.Field) (words []string) {
	if f.Kind == userfile.Scalar {
		return commaSeparated(r.text(f))
	}
	for _, item := range r.list(f) {
		words = append(words, r.text(item))
	}
	return words
}

func (r *reader) boolean(f userfile.Field) bool {
	value, err := toBoolean(f, r.text(f))
	r.add(err)
	return value
}

// name reports whether text can follow a dot in a template, or an @ in a reply.
func (r *reader) name(at userfile.Field, what, text string) bool {
	ok := len(text) <= maxName && strings.IndexFunc(text, func(c rune) bool { return unicode.IsLetter(c) || c == '_' }) == 0 &&
		!strings.ContainsFunc(text, func(c rune) bool { return !inName(c) }) && !strings.HasSuffix(text, "-")
	if !ok {
		r.fault(at, "%q cannot name %s; start with a letter, and use at most %d letters, digits, _ and inner -", brief(text), what, maxName)
	}
	return ok
}

func inName(c rune) bool { return unicode.IsLetter(c) || unicode.IsDigit(c) || c == '_' || c == '-' }

// brief shortens a text for a message or a title.
func brief(text string) string { return excerpt.Line(text, 80) }
