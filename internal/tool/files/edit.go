package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tutti/tutti/internal/tool"
)

type editInput struct {
	Path       string `json:"path"`
	Old        string `json:"old_string"`
	New        string `json:"new_string"`
	ReplaceAll bool   `json:"replace_all,omitempty"`
}

var errNoChange = errors.New("new_string would leave the file as it is; give the text that should replace old_string")

func (t *toolset) edit(ctx context.Context, env *tool.Env, in editInput) (tool.Result, error) {
	place, err := env.Paths.Writable(env.Dir, in.Path)
	if err != nil {
		return tool.Result{}, err
	}
	file, err := begin(ctx, place, false)
	if err != nil {
		return tool.Result{}, explain("edit", in.Path, err)
	}
	defer file.end()

	const wording = 400 // bytes around any quoted lines
	edited, report, err := in.edited(env, file.content, env.MaxOutput-len(in.Path)-wording)
	if err == nil && edited == file.content {
		err = errNoChange
	}
	if err == nil {
		err = file.save(edited)
	}
	if err != nil {
		return tool.Result{}, explain("edit", in.Path, err)
	}
	t.seen.edited(t.seen.viewer(env, place.Path), versionOf(file.content), versionOf(edited))
	return tool.Result{Text: fmt.Sprintf("Edited %s: %s", in.Path, report), Patch: patch(file.content, edited)}, nil
}

// edited is applyEdit for strings in which secrets may be redacted.
func (in editInput) edited(env *tool.Env, content string, room int) (edited, report string, err error) {
	if err := cmp.Or(restore(env, content, &in.Old), restore(env, content, &in.New)); err != nil {
		return "", "", err
	}
	return applyEdit(content, in, room)
}

// applyEdit returns the edited content and a report. Lines quoted in the report
// or the error take at most room bytes.
func applyEdit(content string, in editInput, room int) (edited, report string, err error) {
	doc := newDocument(content)
	old, replacement := plain(in.Old), plain(in.New)
	if !strings.HasPrefix(in.Old, byteOrderMark) {
		replacement = unixEndings(in.New)
	}
	// Spelling out carriage returns is the way to change them.
	if strings.Contains(in.Old+"\n", "\r\n") && strings.Contains(content, in.Old) {
		doc, old, replacement = document{content: content, text: content}, in.Old, in.New
	}
	if old == "" {
		return "", "", errors.New("old_string is empty; to insert, repeat a nearby line in both strings, or use write for a whole file")
	}
	starts := occurrences(doc.text, old, !in.ReplaceAll)
	if len(starts) == 0 {
		return applyTolerantly(doc, old, replacement, room)
	}
	where := listLines(len(starts), func(i int) int { return doc.lineAt(starts[i]) })
	if len(starts) > 1 && !in.ReplaceAll {
		return "", "", fmt.Errorf("old_string matches %d places, at %s; add nearby lines to make it unique, or set replace_all", len(starts), where)
	}
	if at := slices.IndexFunc(starts, func(start int) bool { return misindents(doc.text[:start], old, replacement) }); at >= 0 {
		line := doc.lineAt(starts[at])
		return "", "", fmt.Errorf("old_string has only part of its line's indentation, so other lines would be indented wrongly; copy it exactly from the nearest text:\n%s",
			quote(splitLines(doc.text)[line-1:line], line, room))
	}
	if len(content)+len(starts)*(len(replacement)-len(old)) > maxChangeBytes {
		return "", "", fmt.Errorf("that would make the file larger than %d MiB; replace fewer places, or use a command", maxChangeBytes>>20)
	}
	return doc.replace(starts, old, replacement), fmt.Sprintf("%s, at %s.", plural(len(starts), "replacement"), where), nil
}

// misindents reports whether old, found after before, is one line that matches
// only because it is indented too little, in an edit that adds or removes lines.
// Those would not get the indentation that the match leaves out.
func misindents(before, old, replacement string) bool {
	line := strings.TrimSuffix(old, "\n")
	if indent := indentOf(line); indent == "" || indent == line || strings.Contains(line, "\n") ||
		strings.Count(old, "\n") == strings.Count(replacement, "\n") {
		return false
	}
	rest := strings.TrimRight(before, " \t")
	return len(rest) < len(before) && (rest == "" || strings.HasSuffix(rest, "\n"))
}

func occurrences(text, part string, overlapping bool) (starts []int) {
	step := len(part)
	if overlapping {
		step = 1
	}
	for from := 0; ; from += step {
		i := strings.Index(text[from:], part)
		if i < 0 {
			return starts
		}
		from += i
		starts = append(starts, from)
	}
}

func listLines(count int, line func(i int) int) string {
	const maxListed = 10
	var numbers []string
	for i := range min(count, maxListed) {
		numbers = append(numbers, strconv.Itoa(line(i)))
	}
	switch {
	case count == 1:
		return "line " + numbers[0]
	case count > maxListed:
		numbers = append(numbers, "…")
	}
	return "lines " + strings.Join(numbers, ", ")
}
