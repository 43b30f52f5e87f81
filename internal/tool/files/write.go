package files

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/tutti/tutti/internal/guard"
	"github.com/tutti/tutti/internal/tool"
)

var errNotUTF8 = errors.New("it has bytes that are not UTF-8, which you were shown as \uFFFD, and that sign would take their place; use edit on the text beside them")

type writeInput struct {
	Path    string `json:"path"`
	Content string `json:"content"`
}

func (t *toolset) write(ctx context.Context, env *tool.Env, in writeInput) (tool.Result, error) {
	place, err := env.Paths.Writable(env.Dir, in.Path)
	if err != nil {
		return tool.Result{}, err
	}
	if in.Path == "" || os.IsPathSeparator(in.Path[len(in.Path)-1]) {
		return tool.Result{}, explain("write", in.Path, guard.ErrIsDir)
	}
	file, err := begin(ctx, place, true)
	if err != nil {
		return tool.Result{}, explain("write", in.Path, err)
	}
	defer file.end()

	who := t.seen.viewer(env, place.Path)
	if file.content != "" && file.content != in.Content { // otherwise nothing can be lost
		if err := t.seen.checkKnows(who, versionOf(file.content)); err != nil {
			return tool.Result{}, explain("write", in.Path, err)
		}
	}
	if err := checkNoMark(env, file.content, in.Content); err != nil {
		return tool.Result{}, explain("write", in.Path, err)
	}
	if strings.ContainsRune(in.Content, utf8.RuneError) && !utf8.ValidString(file.content) {
		return tool.Result{}, explain("write", in.Path, errNotUTF8)
	}
	in.Content = inFormOf(file.content, in.Content)
	if err := file.save(in.Content); err != nil {
		return tool.Result{}, explain("write", in.Path, err)
	}
	t.seen.saw(who, versionOf(in.Content), 1, allLines)

	verb, lines := "Created", 0
	if file.exists {
		verb = "Replaced"
	}
	for range strings.Lines(in.Content) {
		lines++
	}
	return tool.Result{Text: fmt.Sprintf("%s %s (%s).", verb, in.Path, plural(lines, "line")), Patch: patch(file.content, in.Content)}, nil
}

// checkNoMark keeps a secret from being replaced by the mark that was shown in its place.
func checkNoMark(env *tool.Env, before, after string) error {
	const mark = "[redacted "
	if env.Redact == nil || strings.Count(after, mark) <= strings.Count(before, mark) || env.Redact(before) == before {
		return nil
	}
	return errors.New("it holds a secret, which you were shown as [redacted NAME], and that text would take its place; use edit on the other lines, or ask the user to list NAME in sandbox.env")
}
