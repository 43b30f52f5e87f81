package search

import (
	"fmt"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/tutti/tutti/internal/excerpt"
)

const globSyntax = `*?[]{}\`

// pattern is a glob. Most are a name or an extension, and need no matcher.
type pattern struct {
	glob   string
	byName bool // it matches the last element, at any depth
	// suffix is plain text that every match ends with.
	suffix string
}

func newPattern(glob string) (pattern, error) {
	if !doublestar.ValidatePattern(glob) {
		return pattern{}, fmt.Errorf(`%q is not a valid glob; close each [ and {, or escape it with \`, excerpt.Line(glob, 200))
	}
	p := pattern{glob: glob}
	if name, anywhere := strings.CutPrefix(glob, "**/"); anywhere && !strings.Contains(name, "/") {
		p.glob, p.byName = name, true
	}
	p.suffix = p.glob[strings.LastIndexAny(p.glob, globSyntax+"/")+1:]
	return p, nil
}

// newFloatingPattern reads a glob as git does: with no slash, it matches at any depth.
func newFloatingPattern(glob string) (pattern, error) {
	if !strings.Contains(glob, "/") {
		return newPattern("**/" + glob)
	}
	return newPattern(strings.TrimPrefix(glob, "/"))
}

func (p *pattern) match(path, name string) bool {
	if p.byName {
		path = name
	}
	switch {
	case !strings.HasSuffix(path, p.suffix):
		return false
	case len(p.suffix) == len(p.glob):
		return len(path) == len(p.glob)
	case p.byName && p.glob[0] == '*' && p.glob[1:] == p.suffix:
		return true
	}
	return doublestar.MatchUnvalidated(p.glob, path)
}
