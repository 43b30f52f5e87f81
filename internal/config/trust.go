package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tutti/tutti/internal/config/userfile"
	"github.com/tutti/tutti/internal/excerpt"
)

// Untrusted lists the project's settings that need trust, one "key: value" a
// line and safe to print, and reports whether they have it. It records nothing.
// With no such settings, isTrusted is true.
func Untrusted(places Places, checks ...CheckRule) (lines []string, isTrusted bool, err error) {
	_, files, err := loadWarily(places, checks)
	if err == nil {
		err = readTrust(places, files)
	}
	if err != nil {
		return nil, false, err
	}
	isTrusted = true
	for _, f := range files {
		shown := f.shown(places)
		lines, isTrusted = append(lines, shown...), isTrusted && (f.trust == trusted || len(shown) == 0)
	}
	return lines, isTrusted, nil
}

// Trust lets [Load] apply the settings that it returns, in this repository, for
// as long as those of their file stay the same. The lines are those of [Untrusted].
func Trust(places Places, checks ...CheckRule) (lines []string, err error) {
	_, files, err := loadWarily(places, checks)
	if err != nil {
		return nil, err
	}
	var records string
	for _, f := range files {
		lines, records = append(lines, f.shown(places)...), records+f.record(places)
	}
	if len(lines) == 0 {
		return nil, Distrust(places) // or older settings could come back trusted
	}
	path := recordPath(places)
	if err = os.MkdirAll(filepath.Dir(path), 0o700); err == nil {
		err = os.WriteFile(path, []byte(records), 0o600) // half a record matches nothing
	}
	if err != nil {
		return nil, recordError(err)
	}
	return lines, nil
}

// Distrust takes back the repository's trust, if it has any.
func Distrust(places Places) error { return recordError(os.Remove(recordPath(places))) }

type trustState int

const (
	notTrusted trustState = iota
	changedSinceTrust
	trusted
)

// readTrust sets the trust of each file. One file's change leaves the others
// trusted, since Claude Code adds to settings.local.json as it works.
func readTrust(places Places, files []*file) error {
	for _, f := range files {
		record := f.record(places)
		if record == "" {
			continue
		}
		stored, err := os.ReadFile(recordPath(places))
		if err != nil {
			return recordError(err)
		}
		if _, whose, _ := strings.Cut(record, " "); strings.Contains(string(stored), record) {
			f.trust = trusted
		} else if strings.Contains(string(stored), " "+whose) {
			f.trust = changedSinceTrust
		}
	}
	return nil
}

func recordPath(places Places) string {
	return filepath.Join(places.State, "trust", excerpt.Digest(places.Root))
}

// record is empty if nothing in the file needs trust.
func (f *file) record(places Places) string {
	lines, whose := f.needingTrust(withheld.hashed), places.Root
	if len(lines) == 0 {
		return ""
	}
	if f.foreign {
		whose = f.path
	}
	return excerpt.Digest(strings.Join(lines, "\n")) + " " + whose + "\n"
}

func (f *file) shown(places Places) []string {
	lines := f.needingTrust(func(w withheld) string { return conceal(w.field.Key, w.value) })
	for i := range lines {
		if f.foreign {
			lines[i] = f.name(places) + ": " + lines[i]
		}
	}
	return lines
}

// recordError takes a missing record for no error.
func recordError(err error) error {
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return fmt.Errorf("the record of trust: %w; check the permissions of that folder", err)
}

// withheld is a value that a project's file was not allowed to set.
type withheld struct {
	field userfile.Field
	value string
	needs author
	// secrets are hashed with the value, and never shown.
	secrets []string
}

func (w withheld) hashed() string {
	if w.secrets == nil {
		return w.value
	}
	return fmt.Sprintf("%s\x00%q", w.value, w.secrets)
}

// needingTrust returns what is shown and hashed. The order in the file plays no
// part, and different settings never give the same lines.
func (f *file) needingTrust(show func(withheld) string) (lines []string) {
	for _, w := range f.withheld {
		if w.needs == trustedProject {
			w.value = show(w)
			lines = append(lines, quoteIf(strings.Contains(w.field.Key, " "), w.field.Key)+": "+
				quoteIf(w.value == "" || w.value[0] == '"' || strings.ContainsFunc(w.value, isUnprintable), w.value))
		}
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}

// isUnprintable finds what could hide text on a terminal, or start a line of its own.
func isUnprintable(r rune) bool { return !strconv.IsPrint(r) }

func quoteIf(unclear bool, text string) string {
	if unclear {
		return strconv.Quote(text)
	}
	return text
}

func (w withheld) warning(places Places, state trustState) string {
	why := "it needs your trust; see what that covers with 'tutti trust --show', then run 'tutti trust'"
	if w.needs == user && w.field.Key != "max_cost" {
		why = "only you can set it so, in " + filepath.Join(places.Home, fileName)
	} else if w.needs == user {
		why = "a project may only lower it; to raise it, use " + filepath.Join(places.Home, fileName)
	} else if state == changedSinceTrust {
		why = "the settings that need trust have changed; see them with 'tutti trust --show', then run 'tutti trust'"
	}
	return w.field.Errorf("%s is ignored: %s", w.field.Key, why).Error()
}
