package search

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"strings"

	"github.com/tutti/tutti/internal/guard"
	"github.com/tutti/tutti/internal/tool"
)

type globInput struct {
	Pattern        string `json:"pattern"`
	Path           string `json:"path,omitempty"`
	IncludeIgnored bool   `json:"include_ignored,omitempty"`
}

func (t *toolset) glob(ctx context.Context, env *tool.Env, in globInput) (tool.Result, error) {
	if in.Pattern == "" {
		return tool.Result{}, errors.New("pattern is empty; use * to list a folder, or **/* for every file below it")
	}
	dir, text := guard.SplitGlob(in.Path, in.Pattern)
	foldersOnly, namesFolder := strings.HasSuffix(in.Pattern, "/"), dir != cmp.Or(in.Path, ".")
	wanted, err := newPattern(text)
	if err != nil {
		return tool.Result{}, err
	}
	start, err := env.Paths.Readable(env.Dir, dir)
	if err != nil {
		return tool.Result{}, err
	}

	found, prefix := newResults(env), pathPrefix(env, start.Path)
	recursive, depth := strings.Contains(text, "**"), strings.Count(text, "/")
	visit := visitor(func(e entry) (bool, error) {
		switch {
		case !wanted.match(e.path, e.Name()):
		case e.IsDir() && (foldersOnly || !recursive):
			found.addPath(prefix, e.path+"/")
		case !e.IsDir() && !foldersOnly:
			found.addPath(prefix, e.path)
		}
		return recursive || strings.Count(e.path, "/") < depth, nil
	})
	left, err := t.walk(ctx, env, start, in.IncludeIgnored, func() visitor { return visit })
	if namesFolder && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, guard.ErrNotDir)) {
		return tool.Result{Text: "No files match: there is no folder " + dir + "."}, nil
	}
	if err != nil {
		return tool.Result{}, explain(dir, err)
	}
	none := "No files match."
	if !recursive {
		none += " To look in subfolders too, use **/ before the name."
	}
	return found.render(left, none, "Narrow pattern or path."), nil
}
