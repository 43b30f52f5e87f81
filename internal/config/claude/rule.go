package claude

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
)

// ErrNoTool is a rule about a tool that tutti lacks, so nothing is lost with it.
var ErrNoTool = errors.New("tutti has no such tool")

// Origin is what the meaning of a rule depends on.
type Origin struct {
	// Restricts is set for deny and ask. A rule with two readings then has both.
	Restricts bool
	// Root is the repository, Dir the working directory, and Home the folder of the
	// user's settings if the rule is from there. All have forward slashes.
	Root, Dir, Home string
}

// Mend closes a rule's open parenthesis, or drops what follows the closing one,
// so that a slip of the hand does not lift a restriction.
func Mend(rule string) string {
	switch text := strings.TrimSpace(rule); {
	case !strings.Contains(text, "(") || strings.HasSuffix(text, ")"):
		return rule
	case strings.Count(text, "(") > strings.Count(text, ")"):
		return text + ")"
	default:
		return text[:strings.LastIndex(text, ")")+1]
	}
}

// Rules returns the rules of tutti's that mean what one of Claude Code's does.
func Rules(rule string, from Origin) ([]string, error) {
	name, rest, hasPattern := strings.Cut(strings.TrimSpace(rule), "(")
	pattern, closed := strings.CutSuffix(rest, ")")
	if hasPattern && !closed {
		return nil, errors.New("it does not end in ); write Tool(pattern)")
	}
	if pattern = strings.TrimSpace(pattern); hasPattern && pattern == "" {
		return nil, errors.New("its parentheses are empty; put a pattern in them, or leave them out")
	} else if pattern == "*" {
		pattern = ""
	}
	name = strings.TrimSpace(name)
	tool := Tool(name)
	key, value, _ := strings.Cut(pattern, ":")
	switch {
	case strings.Contains(name, "*") && !from.Restricts && !namesServer(name):
		return nil, errors.New("a star in a tool's name can allow only the tools of one server, as in mcp__SERVER__*")
	case name == "*" && pattern == "":
		return everyTool(), nil
	case strings.Contains(name, "*") && tool == "" && pattern == "":
		return toolsLike(name, from), nil
	case tool == "":
		return nil, ErrNoTool
	case strings.EqualFold(name, "WebSearch"):
		return []string{"fetch(query:*)"}, nil
	case tool == "fetch" && pattern == "":
		return []string{"fetch(domain:*)"}, nil
	case tool == "jobs" && !from.Restricts:
		return nil, errors.New("tutti's jobs tool also merges changes; to allow that, put jobs under allow in config.yaml")
	case tool == "jobs":
		return []string{"jobs(action:" + jobAction(name) + ")"}, nil
	case pattern == "":
		return []string{tool}, nil
	case tool == "bash" && key == "dangerouslyDisableSandbox" && from.Restricts:
		return []string{"unlock"}, nil
	case tool == "bash" && slices.Contains([]string{"run_in_background", "timeout", "description", "command"}, key) && value != "*":
		return nil, errors.New("a rule for bash matches only its command; write Bash(COMMAND)")
	case tool == "bash":
		return []string{"bash(" + escape(pattern, `\*()`) + ")"}, nil
	case strings.HasPrefix(tool, "mcp__") && key != pattern && from.Restricts:
		return []string{tool + "(" + escape(pattern, `\*()`) + ")"}, nil
	case tool == "agent" && key == "isolation" && from.Restricts:
		return []string{"agent(isolate:true)"}, nil
	case tool == "fetch" && key == "domain":
		return []string{"fetch(domain:" + strings.TrimSpace(value) + ")"}, nil
	case tool == "agent" && key == pattern:
		return []string{"agent(profile:" + Profile(pattern) + ")"}, nil
	case tool == "agent" && key == "model":
		return []string{"agent(model:*" + strings.TrimSpace(value) + "*)"}, nil
	case tool == "skill":
		return []string{"skill(name:" + strings.TrimSuffix(strings.TrimSuffix(pattern, " *"), ":*") + ")"}, nil
	case slices.Contains([]string{"read", "write", "edit", "grep", "glob"}, tool):
		return pathRules(tool, escape(pattern, `\*()?[]!# `), from)
	}
	return nil, fmt.Errorf("tutti's %s takes no such pattern", tool)
}

func namesServer(tool string) bool {
	parts := strings.SplitN(tool, "__", 3)
	return len(parts) == 3 && parts[0] == "mcp" && !strings.Contains(parts[1], "*")
}

// toolsLike returns the rules for each tool whose name fits a glob.
func toolsLike(glob string, from Origin) (rules []string) {
	for _, pair := range Tools {
		if fits, _ := path.Match(glob, pair.Claude); fits { // a malformed glob fits nothing
			more, _ := Rules(pair.Claude, from) // a bare name always restricts
			rules = append(rules, more...)
		}
	}
	if start, rest, _ := strings.Cut(glob, "*"); strings.HasPrefix("mcp__", start) {
		rules = append(rules, "mcp__*"+strings.TrimLeft(rest, "_"))
	}
	return slices.Compact(rules)
}

func everyTool() []string {
	rules := []string{"mcp__*", "recall", "remember"}
	for _, pair := range Tools {
		rules = append(rules, pair.Tutti)
	}
	return slices.Compact(rules)
}

func jobAction(name string) string {
	switch strings.ToLower(name) {
	case "sendmessage":
		return "send"
	case "taskoutput", "bashoutput":
		return "read"
	}
	return "cancel"
}

// escape makes parentheses plain, and a backslash too unless one of special follows it.
func escape(pattern, special string) string {
	var escaped []byte
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '\\' && i+1 < len(pattern) && strings.IndexByte(special, pattern[i+1]) >= 0:
			escaped = append(escaped, c, pattern[i+1])
			i++
		case c == '\\', c == '(', c == ')':
			escaped = append(escaped, '\\', c)
		default:
			escaped = append(escaped, c)
		}
	}
	return string(escaped)
}

// pathRules reads //x as absolute, and /x as starting where the settings belong.
// Claude Code starts other paths at the working directory, and tutti at the root,
// so that what a person trusts is the same in every folder. A restriction has both.
func pathRules(tool, pattern string, from Origin) (rules []string, err error) {
	if !from.Restricts { // they are plain characters there
		pattern = strings.NewReplacer("{", `\{`, "}", `\}`).Replace(pattern)
	}
	relative := strings.TrimPrefix(pattern, "./")
	first, below, _ := strings.Cut(relative, "/")
	paths := []string{pattern}
	switch {
	case strings.HasPrefix(pattern, "!"):
		return nil, errors.New("tutti's rules have no exceptions; narrow the rule that it excepts from")
	case strings.HasPrefix(pattern, "//"):
		paths[0] = pattern[1:]
	case first == "" && from.Home != "" && from.Restricts:
		paths = append(paths, plain(from.Home)+pattern)
	case first == "" && from.Home != "":
		paths[0] = plain(from.Home) + pattern
	case first == "" && !from.Restricts:
		paths[0] = "." + pattern
	case first == "..":
		paths[0] = path.Join(plain(from.Root), pattern)
	case !from.Restricts, first == "", first == "~", first == "**":
	case below == "":
		paths[0] = relative
	case below == "**":
		paths = append(paths, "**/"+relative)
	}
	if dir, inside := strings.CutPrefix(from.Dir, from.Root+"/"); inside && from.Restricts && below != "" && first != "~" && first != "**" && !strings.HasPrefix(pattern, "//") {
		paths = append(paths, path.Join(plain(from.Root), plain(dir), relative))
	}
	for _, p := range paths {
		rules = append(rules, tool+"("+p+")")
	}
	return rules, nil
}

// plain keeps a folder's name from being read as a pattern.
func plain(dir string) string {
	var escaped strings.Builder
	for _, r := range dir {
		if strings.ContainsRune(`\*?[]{}()`, r) {
			escaped.WriteByte('\\')
		}
		escaped.WriteRune(r)
	}
	return escaped.String()
}
