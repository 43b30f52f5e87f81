package gate

import (
	"errors"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/tutti/tutti/internal/guard"
)

const globCharacters = `*?[]{}\`

// pathPattern is a line of a .gitignore, or an absolute glob. What matches a
// folder matches all that it holds.
type pathPattern struct {
	glob string
	// floating patterns have no slash, and match a name at any depth.
	floating bool
	// absolute holds the glob as written and with its links followed.
	absolute []string
}

func parsePathPattern(pattern string) (*pathPattern, error) {
	if strings.HasPrefix(pattern, "!") {
		return nil, errors.New(`a path cannot be negated, because deny always wins; narrow the rule, or write \! for the character`)
	}
	p := &pathPattern{glob: fold(path.Clean(pattern))}
	switch {
	case !doublestar.ValidatePattern(p.glob):
		return nil, errors.New(`its path is not a valid glob; close each [ and {, or put \ before it`)
	case p.glob == ".." || strings.HasPrefix(p.glob, "../"):
		return nil, errors.New("its path leaves the workspace; start it with / or ~/")
	case p.glob == ".":
		p.glob = "**"
	default:
		p.floating = !strings.Contains(strings.TrimSuffix(pattern, "/"), "/")
	}
	return p, nil
}

// settle makes the pattern absolute, if it is written so.
func (p *pathPattern) settle(home string) {
	if p.glob == "~" || strings.HasPrefix(p.glob, "~/") {
		p.glob, p.floating = escape(slashed(home), globCharacters)+p.glob[1:], false
	}
	if !path.IsAbs(p.glob) && !filepath.IsAbs(p.glob) {
		return
	}
	p.absolute, p.floating = []string{p.glob}, false
	base, rest := doublestar.SplitPattern(p.glob)
	if real, err := guard.Landing("/", base); err == nil {
		p.absolute = append(p.absolute, path.Join(escape(slashed(real), globCharacters), rest))
	}
}

func fold(text string) string {
	if runtime.GOOS == "darwin" || runtime.GOOS == "windows" {
		return strings.ToLower(text)
	}
	return text
}

func slashed(file string) string { return fold(filepath.ToSlash(file)) }

// allows reaches beyond the workspace only if the pattern is absolute.
func (p *pathPattern) allows(root, file string) bool {
	if p.absolute != nil {
		return slices.ContainsFunc(p.absolute, func(glob string) bool { return matchesOrHolds(glob, slashed(file)) })
	}
	rel, inside := guard.Within(root, file)
	return inside && p.matchesRelative(slashed(rel))
}

// denies takes the wider reading: /x is also the workspace's x, as in a
// .gitignore, and a bare name matches outside the workspace too.
func (p *pathPattern) denies(root, file string) bool {
	rel, inside := guard.Within(root, file)
	switch {
	case p.absolute != nil:
		return p.allows(root, file) || inside && matchesOrHolds(p.glob[1:], slashed(rel))
	case inside:
		return p.matchesRelative(slashed(rel))
	}
	return (p.floating || strings.HasPrefix(p.glob, "**/")) && p.matchesRelative(slashed(file))
}

// liesBelow reports whether all that the pattern matches is in dir.
func (p *pathPattern) liesBelow(root, dir string) bool {
	globs := p.absolute
	if globs == nil && !p.floating {
		globs = []string{escape(slashed(root), globCharacters) + "/" + p.glob}
	}
	return slices.ContainsFunc(globs, func(glob string) bool {
		return strings.HasPrefix(glob, escape(slashed(dir), globCharacters)+"/")
	})
}

func (p *pathPattern) matchesRelative(rel string) bool {
	if !p.floating {
		return matchesOrHolds(p.glob, rel)
	}
	for name := range strings.SplitSeq(rel, "/") {
		if name != "." && doublestar.MatchUnvalidated(p.glob, name) {
			return true
		}
	}
	return false
}

func matchesOrHolds(glob, file string) bool {
	for end := len(file); end > 0; end = strings.LastIndexByte(file[:end], '/') {
		if doublestar.MatchUnvalidated(glob, file[:end]) {
			return true
		}
	}
	return glob == "/"
}
