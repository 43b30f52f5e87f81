package files

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/tutti/tutti/internal/tool"
)

// Past these sizes a person is shown the call's own arguments instead.
const maxDiffedBytes, maxPatchBytes = 1 << 20, 128 << 10

// patch returns the hunks of a change to a file that had content, or "".
func patch(before, after string) string {
	const contextLines = 2
	if before == "" || len(before)+len(after) > 2*maxDiffedBytes {
		return ""
	}
	diff, err := udiff.ToUnified("", "", before, udiff.Lines(before, after), contextLines)
	if _, hunks, found := strings.Cut(diff, "@@"); err == nil && found && len(hunks) <= maxPatchBytes {
		return "@@" + hunks
	}
	return ""
}

// preview makes a tool's Preview from what it would make of a file's content.
func preview[In interface{ file() string }](change func(in In, env *tool.Env, content string) (string, error)) func(context.Context, *tool.Env, string) string {
	return func(ctx context.Context, env *tool.Env, args string) string {
		var in In
		if json.Unmarshal([]byte(args), &in) != nil {
			return ""
		}
		place, err := env.Paths.Writable(env.Dir, in.file())
		if err != nil {
			return ""
		}
		file, err := begin(ctx, place, false)
		if err != nil {
			return ""
		}
		defer file.end()
		after, err := change(in, env, file.content)
		if err != nil {
			return ""
		}
		return patch(file.content, after)
	}
}

func (in editInput) file() string  { return in.Path }
func (in writeInput) file() string { return in.Path }
