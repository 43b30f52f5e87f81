package gate

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/config/claude"
	"github.com/tutti/tutti/internal/guard"
)

var (
	commandTools = []string{"bash", "unlock"}
	pathTools    = []string{"read", "write", "edit", "grep", "glob"}
	knownTools   = slices.Concat(commandTools, pathTools, []string{"agent", "jobs", "todo", "ask", "fetch", "skill", "recall", "remember", "schedule", "mcp"})
)

// Rule names a tool and, optionally, which of its calls.
type Rule struct {
	text, tool string
	// pattern is what the parentheses hold; "" is every call.
	pattern string
	// whole matches a whole command line, or another tool's arguments.
	whole   wildcard
	command *commandPattern
	path    *pathPattern
	// key and value are the halves of a pattern such as profile:review.
	key   string
	value wildcard
}

func (r Rule) String() string { return r.text }

// ParseRule reads a rule such as bash(git *), read(.env) or fetch.
func ParseRule(text string) (Rule, error) {
	text = strings.TrimSpace(text)
	name, rest, hasPattern := strings.Cut(text, "(")
	r := Rule{text: text, tool: strings.ToLower(strings.TrimSpace(name))}
	fail := func(format string, args ...any) (Rule, error) {
		return Rule{}, fmt.Errorf("rule %q: %s", text, fmt.Sprintf(format, args...))
	}
	pattern, closed := strings.CutSuffix(rest, ")")
	switch {
	case strings.Contains(name, ")") || hasPattern && (!closed || !isBalanced(pattern)):
		return fail(`its parentheses are unbalanced; write TOOL(PATTERN), and \( or \) for a lone one in the pattern`)
	case !slices.Contains(knownTools, r.tool) && !strings.HasPrefix(r.tool, "mcp__"):
		return fail("there is no tool %q; use one of %s or mcp__SERVER__TOOL, as in bash(git *)", name, strings.Join(knownTools, ", "))
	case hasPattern && strings.TrimSpace(pattern) == "":
		return fail("its pattern is empty; write %s alone to cover every call", r.tool)
	case !hasPattern:
		return r, nil
	}
	r.pattern, r.whole = pattern, parseWildcard(pattern)
	var err error
	switch {
	case slices.Contains(pathTools, r.tool):
		r.path, err = parsePathPattern(pattern)
	case pattern == "*":
		r.pattern = ""
	case slices.Contains(commandTools, r.tool):
		r.command = parseCommandPattern(pattern)
	case !strings.ContainsAny(strings.TrimSpace(pattern)[:1], "{*"):
		err = r.parseArgument()
	}
	if err != nil {
		return fail("%v", err)
	}
	return r, nil
}

func (r *Rule) parseArgument() error {
	key, value, _ := strings.Cut(strings.ToLower(r.pattern), ":")
	r.key, value = strings.TrimSpace(key), strings.TrimSpace(value)
	if r.tool == "fetch" && r.key == "domain" {
		value = guard.HostName(strings.Trim(value, "[]"))
	}
	r.value = parseWildcard(value)
	_, notAnAddress := netip.ParseAddr(value)
	switch {
	case r.tool != "fetch" && (value == "" || strings.ContainsAny(r.key, ` "*`)):
		return fmt.Errorf("a pattern for %s matches its JSON arguments; write %[1]s alone, ARGUMENT:VALUE, or a pattern such as *text*", r.tool)
	case r.tool != "fetch":
	case value == "" || !slices.Contains([]string{"domain", "private", "url", "query"}, r.key) ||
		r.key == "domain" && notAnAddress != nil && strings.ContainsAny(value, "/: "):
		return errors.New("write fetch alone, fetch(domain:example.com) with no port or path, fetch(private:localhost:3000) or fetch(query:*)")
	}
	return nil
}

// matchesArguments is for a tool that takes neither a command nor a path.
func (r Rule) matchesArguments(tool, args string) bool {
	if r.key == "" {
		return r.pattern == "" || r.whole.matches(args)
	}
	var in map[string]any
	decode(args, &in) // the tool rejects what this cannot read
	var text string
	for key, value := range in {
		if strings.EqualFold(key, r.key) && value != nil {
			text = strings.ToLower(strings.TrimSpace(fmt.Sprint(value)))
		}
	}
	if tool == "agent" && r.key == "profile" {
		text = claude.Profile(cmp.Or(text, "general"))
	}
	return text != "" && r.value.matches(text)
}

func isBalanced(pattern string) bool {
	depth, i := 0, 0
	for ; i < len(pattern) && depth >= 0; i++ {
		switch pattern[i] {
		case '\\':
			i++
		case '(':
			depth++
		case ')':
			depth--
		}
	}
	return depth == 0 && i == len(pattern)
}

// covers reports whether the rule is about a tool.
func (r Rule) covers(tool string) bool {
	switch r.tool {
	case "read":
		return tool == "read" || tool == "grep" || tool == "glob"
	case "write", "edit":
		return tool == "write" || tool == "edit"
	}
	if strings.Contains(r.tool, "*") {
		return parseWildcard(r.tool).matches(tool)
	}
	// A server's name covers its tools.
	rest, ok := strings.CutPrefix(tool, r.tool)
	return ok && (rest == "" || strings.HasPrefix(rest, "__"))
}

// Exactly returns the rule that matches a call with these arguments: a command, or a file as it is named.
func Exactly(tool, args string) string {
	if path, ok := pathOf(tool, args); ok && slices.Contains(pathTools, tool) {
		return grant(tool, path)
	}
	return grant(tool, commandOf(Call{Tool: chat.ToolSpec{Name: tool}, Args: args}))
}

// grant returns the rule that matches exactly subject.
func grant(tool, subject string) string {
	special := `\*()`
	if slices.Contains(pathTools, tool) {
		special += globCharacters
	}
	return tool + "(" + escape(subject, special) + ")"
}

func escape(text, special string) string {
	var escaped strings.Builder
	for i := range len(text) {
		if strings.IndexByte(special, text[i]) >= 0 {
			escaped.WriteByte('\\')
		}
		escaped.WriteByte(text[i])
	}
	return escaped.String()
}

// wildcard is the texts between a pattern's stars. The zero value matches nothing.
type wildcard []string

func parseWildcard(pattern string) (w wildcard) {
	var piece strings.Builder
	for i := 0; i < len(pattern); i++ {
		if pattern[i] == '*' {
			w = append(w, piece.String())
			piece.Reset()
			continue
		}
		if pattern[i] == '\\' && i+1 < len(pattern) {
			i++
		}
		piece.WriteByte(pattern[i])
	}
	return append(w, piece.String())
}

func (w wildcard) matches(text string) bool {
	if len(w) < 2 {
		return len(w) == 1 && w[0] == text
	}
	text, ok := strings.CutPrefix(text, w[0])
	for _, piece := range w[1 : len(w)-1] {
		if ok {
			_, text, ok = strings.Cut(text, piece)
		}
	}
	return ok && strings.HasSuffix(text, w[len(w)-1])
}
