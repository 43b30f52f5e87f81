package files

import (
	"fmt"
	"slices"
	"strings"
)

// applyTolerantly edits the one run of whole lines that differs from old only
// in white space.
func applyTolerantly(doc document, old, replacement string, room int) (edited, report string, err error) {
	for strings.HasPrefix(old, "\n") && strings.HasPrefix(replacement, "\n") {
		old, replacement = old[1:], replacement[1:]
	}
	lines, oldLines := splitLines(doc.text), splitLines(old)
	var found []int
	if strings.TrimSpace(old) != "" {
		found = findRuns(squeeze(lines), squeeze(oldLines))
	}
	if len(found) == 0 {
		return "", "", notFound(doc.text, old, replacement, room)
	}
	first := found[0]
	matched := lines[first : first+len(oldLines)]
	if len(found) > 1 {
		return "", "", fmt.Errorf("old_string was not found, and apart from white space it matches %d places, at %s; copy it exactly, with nearby lines. The first is:\n%s",
			len(found), listLines(len(found), func(i int) int { return found[i] + 1 }), quote(matched, first+1, room))
	}
	newLines, ok := reindent(strings.Split(replacement, "\n"), oldLines, matched)
	if !ok || slices.Equal(splitLines(strings.Join(newLines, "\n")), matched) {
		return "", "", fmt.Errorf("old_string has other white space than the file; copy it exactly from the nearest text:\n%s", quote(matched, first+1, room))
	}

	start := first
	for _, line := range lines[:first] {
		start += len(line)
	}
	actual, fitted := strings.Join(matched, "\n"), strings.Join(newLines, "\n")
	if strings.HasSuffix(old, "\n") {
		if start+len(actual) < len(doc.text) {
			actual += "\n"
		} else {
			fitted = strings.TrimSuffix(fitted, "\n") // the file has no final newline
		}
	}
	report = fmt.Sprintf("old_string matched at line %d only apart from white space, so the file's indentation was kept.\n%s",
		first+1, quote(splitLines(fitted), first+1, room))
	return doc.replace([]int{start}, actual, fitted), report, nil
}

func splitLines(text string) []string {
	return strings.Split(strings.TrimSuffix(text, "\n"), "\n")
}

func squeeze(lines []string) []string {
	squeezed := make([]string, len(lines))
	for i, line := range lines {
		squeezed[i] = strings.Join(strings.Fields(line), " ")
	}
	return squeezed
}

func findRuns(lines, run []string) (starts []int) {
	for i := 0; i+len(run) <= len(lines); i++ {
		if slices.Equal(lines[i:i+len(run)], run) {
			starts = append(starts, i)
		}
	}
	return starts
}

// reindent does to newLines whatever turns the indentation of oldLines into that
// of matched. If no one rule does that, the model has the structure wrong, and
// a guess could change what the code means.
func reindent(newLines, oldLines, matched []string) ([]string, bool) {
	units := [][2]string{{"\t", "\t"}, {"    ", "\t"}, {"  ", "\t"}, {"        ", "\t"}, {"\t", "    "}, {"\t", "  "}, {"    ", "  "}, {"  ", "    "}}
	for _, unit := range units {
		rule := indentRule{from: unit[0], to: unit[1]}
		if !rule.learn(oldLines, matched) {
			continue
		}
		fitted, ok := rule.applyAll(newLines)
		if !ok {
			continue
		}
		for i, line := range newLines {
			// A line that the edit only repeats stays as the file has it.
			if j := slices.Index(oldLines, line); j >= 0 && (line != "" || i < len(newLines)-1) {
				if i < len(oldLines) && oldLines[i] == line {
					j = i
				}
				fitted[i] = matched[j]
			}
		}
		return fitted, true
	}
	return nil, false
}

// indentRule swaps one unit of indentation for another, then shifts the line.
type indentRule struct{ from, to, remove, add string }

// learn takes the shift from the first line, and reports whether it fits the rest.
func (r *indentRule) learn(given, actual []string) bool {
	learnt := false
	for i, line := range given {
		if strings.TrimSpace(line) == "" {
			continue
		}
		want := indentOf(actual[i])
		if !learnt {
			have := strings.ReplaceAll(indentOf(line), r.from, r.to)
			shared := commonSuffix(have, want)
			r.remove, r.add = have[:len(have)-shared], want[:len(want)-shared]
			if r.remove != "" && r.add != "" {
				return false
			}
			learnt = true
		}
		if got, ok := r.apply(indentOf(line)); !ok || got != want {
			return false
		}
	}
	return true
}

func (r *indentRule) apply(indent string) (string, bool) {
	rest, ok := strings.CutPrefix(strings.ReplaceAll(indent, r.from, r.to), r.remove)
	return r.add + rest, ok
}

func (r *indentRule) applyAll(lines []string) ([]string, bool) {
	mixed := func(indent string) bool { return strings.Contains(indent, " ") && strings.Contains(indent, "\t") }
	fitted := slices.Clone(lines)
	for i, line := range lines {
		if strings.TrimSpace(line) == "" {
			continue
		}
		given := indentOf(line)
		indent, ok := r.apply(given)
		if !ok || mixed(indent) && !mixed(given) {
			return nil, false
		}
		fitted[i] = indent + line[len(given):]
	}
	return fitted, true
}

func indentOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }
