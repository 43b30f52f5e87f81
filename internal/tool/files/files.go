// Package files holds the read, write and edit tools.
//
// An edit changes no byte outside its match. Neither edit nor write replaces a
// change that it has not seen, and a failed save leaves the file as it was.
package files

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/guard"
	"github.com/tutti/tutti/internal/tool"
)

const byteOrderMark = "\xef\xbb\xbf"

// toolset is what the tools of one session share.
type toolset struct {
	seen ledger
}

// Tools returns read, write and edit, for all the agents of one session.
func Tools() []tool.Tool {
	t := &toolset{seen: ledger{views: map[viewer]view{}}}
	tools := []tool.Tool{
		tool.New("read", "Read a text file as numbered lines, or view an image.", chat.Reads, t.read),
		tool.New("write", "Create a file and its folders, or replace one that you have read. "+
			"To change a part, use edit.", chat.Writes, t.write),
		tool.New("edit", "Replace text in a file. old_string must match one place: copy it exactly, "+
			"without read's line numbers, with enough nearby lines to be unique.", chat.Writes, t.edit),
	}
	tools[1].Preview = preview(writeInput.appliedTo)
	tools[2].Preview = preview(func(in editInput, env *tool.Env, content string) (string, error) {
		edited, _, err := in.edited(env, content, 0)
		return edited, err
	})
	return tools
}

// explain names the file, and the next call where the cause suggests one.
func explain(verb, path string, err error) error {
	advice := ""
	switch {
	case errors.Is(err, fs.ErrNotExist):
		advice = "; find the file with glob, or create it with write"
	case errors.Is(err, guard.ErrIsDir):
		advice = "; list it with glob, and name a file"
	case errors.Is(err, guard.ErrNotDir):
		advice = "; one of the folders in the path is a file"
	}
	return fmt.Errorf("cannot %s %s: %w%s", verb, path, guard.Cause(err), advice)
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
