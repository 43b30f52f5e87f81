package search

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tutti/tutti/internal/guard"
)

const maxIgnoreBytes = 1 << 20

// ignoreRules is one ignore file, and the files that it overrides. Nil ignores nothing.
type ignoreRules struct {
	outer *ignoreRules
	rules []ignoreRule
	// A walk's path becomes relative to the file's folder by losing strip bytes,
	// if the folder is inside the walk, or by gaining lead, if it is above.
	strip int
	lead  string
}

type ignoreRule struct {
	pattern          pattern
	negated, dirOnly bool
}

func (r *ignoreRules) ignore(path, name string, isDir bool) bool {
	for ; r != nil; r = r.outer {
		rel := r.lead + path[r.strip:]
		for i := len(r.rules) - 1; i >= 0; i-- {
			if rule := &r.rules[i]; (isDir || !rule.dirOnly) && rule.pattern.match(rel, name) {
				return !rule.negated
			}
		}
	}
	return false
}

// enter returns the rules that hold inside a folder of the walk.
func (r *ignoreRules) enter(dir folder, prefix string, entries []fs.DirEntry, base excludes) *ignoreRules {
	has := func(name string) bool {
		return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == name })
	}
	if has(".git") { // a repository owes nothing to the rules around it
		r = (*ignoreRules)(nil).with(base.of(dir), len(prefix), "")
	}
	if has(".gitignore") {
		r = r.with(readBelow(dir, ".gitignore"), len(prefix), "")
	}
	return r
}

// inheritedRules returns the rules that the folders above start lay on it, as
// far up as its repository and the bounds go.
func inheritedRules(paths *guard.Paths, start string, base excludes) (rules *ignoreRules) {
	isRepository := func(dir string) bool {
		_, err := os.Lstat(filepath.Join(dir, ".git"))
		return err == nil
	}
	var above []string
	for dir := start; dir != paths.Root() && dir != filepath.Dir(dir) && !isRepository(dir); {
		dir = filepath.Dir(dir)
		above = append(above, dir)
	}
	for _, dir := range slices.Backward(above) {
		place, err := paths.Readable(dir, ".")
		if err != nil {
			continue
		}
		opened, err := openFolder(place)
		if err != nil {
			continue
		}
		rel, _ := guard.Within(dir, start)
		lead := filepath.ToSlash(rel) + "/"
		if isRepository(dir) {
			rules = rules.with(base.of(opened), 0, lead)
		}
		rules = rules.with(readBelow(opened, ".gitignore"), 0, lead)
		opened.close()
	}
	return rules
}

// readBelow returns an ignore file's text. Like git, it passes over one that
// cannot be read.
func readBelow(dir folder, path string) string {
	if name, rest, nested := strings.Cut(path, "/"); nested {
		sub, err := dir.subfolder(name)
		if err != nil {
			return ""
		}
		defer sub.close()
		return readBelow(sub, rest)
	}
	file, err := dir.open(path)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	text, _ := io.ReadAll(io.LimitReader(file, maxIgnoreBytes))
	return strings.TrimPrefix(string(text), byteOrderMark)
}

func (r *ignoreRules) with(text string, strip int, lead string) *ignoreRules {
	var rules []ignoreRule
	for line := range strings.Lines(text) {
		if rule, ok := parseIgnoreRule(strings.TrimRight(line, "\r\n")); ok {
			rules = append(rules, rule)
		}
	}
	if len(rules) == 0 {
		return r
	}
	return &ignoreRules{outer: r, rules: rules, strip: strip, lead: lead}
}

// gitToGlob bridges the two syntaxes: git has named classes and no braces.
var gitToGlob = strings.NewReplacer(`\\`, `\\`, `\{`, `\{`, `\}`, `\}`, `{`, `\{`, `}`, `\}`,
	"[:alnum:]", "a-zA-Z0-9", "[:alpha:]", "a-zA-Z", "[:digit:]", "0-9", "[:lower:]", "a-z",
	"[:upper:]", "A-Z", "[:xdigit:]", "0-9a-fA-F", "[:space:]", " \t", "[:blank:]", " \t")

func parseIgnoreRule(line string) (rule ignoreRule, ok bool) {
	text := strings.TrimRight(line, " ")
	if strings.HasSuffix(text, `\`) && text != line {
		text += " "
	}
	if text == "" || text[0] == '#' {
		return rule, false
	}
	text, rule.negated = strings.CutPrefix(text, "!")
	text, rule.dirOnly = strings.CutSuffix(text, "/")
	if strings.HasSuffix(text, "/**") {
		text += "/*" // everything inside, but not the folder itself
	}
	var err error
	rule.pattern, err = newFloatingPattern(gitToGlob.Replace(text))
	return rule, err == nil
}
