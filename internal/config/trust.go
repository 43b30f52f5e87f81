package config

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tutti/tutti/internal/config/userfile"
)

// Untrusted lists the project's settings that need trust, one "key: value" a
// line and safe to print, and reports whether they have it. It records nothing.
// With no such settings, isTrusted is true.
func Untrusted(places Places, checks ...CheckRule) (lines []string, isTrusted bool, err error) {
	l, _, err := loadWarily(places, checks)
	if err != nil {
		return nil, false, err
	}
	lines = l.needingTrust()
	state, err := trustIn(places, lines)
	return lines, state == trusted || len(lines) == 0, err
}

// Trust lets [Load] apply the settings that it returns, in this repository, for
// as long as they stay the same. The lines are those of [Untrusted].
func Trust(places Places, checks ...CheckRule) (lines []string, err error) {
	l, _, err := loadWarily(places, checks)
	if err != nil {
		return nil, err
	}
	if lines = l.needingTrust(); len(lines) == 0 {
		return nil, Distrust(places) // or older settings could come back trusted
	}
	path := recordPath(places)
	if err = os.MkdirAll(filepath.Dir(path), 0o700); err == nil {
		err = os.WriteFile(path, []byte(record(places, lines)), 0o600) // half a record matches nothing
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

func trustIn(places Places, lines []string) (trustState, error) {
	if len(lines) == 0 {
		return notTrusted, nil
	}
	stored, err := os.ReadFile(recordPath(places))
	switch {
	case err != nil:
		return notTrusted, recordError(err)
	case string(stored) != record(places, lines):
		return changedSinceTrust, nil
	}
	return trusted, nil
}

func recordPath(places Places) string {
	return filepath.Join(places.State, "trust", digest(places.Root))
}

func record(places Places, lines []string) string {
	return digest(strings.Join(lines, "\n")) + " " + places.Root + "\n"
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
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
}

// needingTrust returns what is shown and hashed. The order in the file plays no
// part, and different settings never give the same lines.
func (l *loader) needingTrust() (lines []string) {
	for _, w := range l.withheld {
		if w.needs == trustedProject {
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
	if w.needs == user {
		why = "a project may only lower it; to raise it, use " + filepath.Join(places.Home, fileName)
	} else if state == changedSinceTrust {
		why = "the settings that need trust have changed; see them with 'tutti trust --show', then run 'tutti trust'"
	}
	return w.field.Errorf("%s is ignored: %s", w.field.Key, why).Error()
}
