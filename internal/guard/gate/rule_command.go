package gate

import (
	"path"
	"slices"
	"strings"

	"github.com/tutti/tutti/internal/guard/policy"
)

// between parts words. No argument can hold it.
const between = "\x00"

// commandPattern matches a simple command.
type commandPattern struct {
	// exact is the words as written, less a star at the end; longer has that star.
	exact, longer wildcard
	open          bool

	program         wildcard
	operands, flags []wildcard
}

func parseCommandPattern(pattern string) *commandPattern {
	if start, ok := strings.CutSuffix(pattern, ":*"); ok {
		pattern = start + " *"
	}
	words := splitWords(pattern)
	p := &commandPattern{open: len(words) > 1 && words[len(words)-1] == "*"}
	if p.open {
		words = words[:len(words)-1]
	}
	joined := strings.Join(words, between)
	p.exact, p.longer = parseWildcard(joined), parseWildcard(joined+between+"*")
	for i, word := range words {
		switch {
		case i == 0:
			p.program = parseWildcard(strings.ToLower(path.Base(word)))
		case strings.HasPrefix(word, "-"):
			for _, flag := range splitFlags(word) {
				p.flags = append(p.flags, parseWildcard(flag))
			}
		default:
			p.operands = append(p.operands, parseWildcard(word))
		}
	}
	return p
}

// splitWords drops quotes, and leaves backslashes for parseWildcard.
func splitWords(pattern string) []string {
	var text []byte
	var quote byte
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '\\' && i+1 < len(pattern):
			text = append(text, c, pattern[i+1])
			i++
		case c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case quote == 0 && (c == ' ' || c == '\t'):
			text = append(text, between...)
		default:
			text = append(text, c)
		}
	}
	return slices.DeleteFunc(strings.Split(string(text), between), func(word string) bool { return word == "" })
}

// splitFlags returns -r and -f for -rf.
func splitFlags(word string) (flags []string) {
	if strings.HasPrefix(word, "--") || strings.Contains(word, "*") {
		return []string{word}
	}
	for _, letter := range word[1:] {
		flags = append(flags, "-"+string(letter))
	}
	return flags
}

// allows takes the words strictly as they are written.
func (p *commandPattern) allows(words []string) bool {
	joined := strings.Join(words, between)
	return p.exact.matches(joined) || p.open && p.longer.matches(joined)
}

// denies also takes further arguments, and flags in any place and grouping.
func (p *commandPattern) denies(part *policy.Part) bool {
	for _, words := range [][]string{part.Words, part.Plain} {
		if joined := strings.Join(words, between); p.exact.matches(joined) || p.longer.matches(joined) {
			return true
		}
	}
	args := part.Plain[1:]
	if !p.program.matches(part.Plain[0]) ||
		!policy.Leads(args, len(p.operands), func(i int, word string) bool { return p.operands[i].matches(word) }) {
		return false
	}
	var flags []string
	for _, arg := range args {
		if name, _, _ := strings.Cut(arg, "="); strings.HasPrefix(name, "-") {
			flags = append(append(flags, arg), splitFlags(name)...)
		}
	}
	return !slices.ContainsFunc(p.flags, func(flag wildcard) bool { return !slices.ContainsFunc(flags, flag.matches) })
}
