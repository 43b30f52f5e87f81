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
	content, err := in.appliedTo(env, file.content)
	if err == nil {
		err = file.save(content)
	}
	if err != nil {
		return tool.Result{}, explain("write", in.Path, err)
	}
	t.seen.saw(who, versionOf(content), 1, allLines)

	verb, lines := "Created", 0
	if file.exists {
		verb = "Replaced"
	}
	for range strings.Lines(content) {
		lines++
	}
	report := fmt.Sprintf("%s %s (%s).", verb, in.Path, plural(lines, "line"))
	if strings.Contains(content, "\r\n") && !strings.Contains(in.Content, "\r") {
		report += " It keeps its CRLF line endings; for LF, write the same text again."
	}
	return tool.Result{Text: report, Patch: patch(file.content, content)}, nil
}

// appliedTo returns what a file with this content would hold afterwards.
func (in writeInput) appliedTo(env *tool.Env, content string) (string, error) {
	if strings.ContainsRune(in.Content, utf8.RuneError) && !utf8.ValidString(content) {
		return "", errNotUTF8
	}
	err := restore(env, content, &in.Content)
	return inFormOf(content, in.Content), err
}

// restore keeps a secret from being replaced by the mark that was shown in its place.
func restore(env *tool.Env, content string, text *string) (err error) {
	if env.Restore != nil {
		*text, err = env.Restore(*text, content)
	}
	return err
}
