package policy

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// onlyRead can be given any arguments.
const onlyRead = `echo true false : pwd cat head tail wc ls grep egrep fgrep cut tr nl tac rev comm cmp diff paste
	join column fold expand od hexdump strings stat du df basename dirname realpath readlink which type whoami id
	uname nproc uptime free ps seq sleep expr jq md5sum sha1sum sha256sum sha512sum shasum cksum printenv
	break continue return wait`

// isReadOnly leaves git, find and the wrappers to their own files.
func (c *call) isReadOnly() bool {
	if among(c.name, onlyRead) {
		return true
	}
	switch c.name {
	case "test", "[": // -v evaluates an array's index
		return !slices.Contains(c.args, "-v") && !slices.Contains(c.args, "-R") &&
			isKnown(strings.Join(c.args, ""))
	case "printf":
		return len(c.args) > 0 && isKnown(c.args[0]) && !strings.HasPrefix(c.args[0], "-") && !strings.Contains(c.args[0], "%n")
	}
	if !among(c.name, "rg sort uniq tree file date base64 xxd sed awk gawk go node python python3 ruby rustc gcc make") || !c.hasPlainArguments() {
		return false
	}
	o := parseOptions(c.args, "")
	switch c.name {
	case "rg":
		return !o.has("--pre --hostname-bin -z --search-zip")
	case "sort":
		return !parseOptions(c.args, "-k -t").has("-o --output --compress-program")
	case "uniq", "xxd": // a second file is written
		o = parseLeading(c.args, "-l -s")
		return len(o.operands) <= 1 && !hasGlob(o.operand(0))
	case "tree":
		return !o.has("-o -R")
	case "file":
		return !o.has("-C --compile")
	case "base64":
		return !o.has("-o --output")
	case "date":
		o = parseOptions(c.args, "-d --date -r -I")
		return !o.has("-s --set") && (len(o.operands) == 0 || strings.HasPrefix(o.operands[0], "+"))
	case "sed":
		o = parseOptions(c.args, "-e --expression")
		return o.only("-n -E -r -e -s -z --quiet --expression") && printingSed().MatchString(strings.Join(programOf(&o, "-e --expression"), ";")+";")
	case "awk", "gawk":
		o = parseOptions(c.args, "-F -v")
		program := strings.ReplaceAll(o.operand(0), "||", "")
		_, printed, _ := strings.Cut(program, "print")
		return o.only("-F -v") && !strings.ContainsAny(program, "|@\\") && !strings.Contains(printed, ">") &&
			!strings.Contains(program, "system") && !strings.Contains(program, "getline")
	case "go":
		return len(o.flags) == 0 && among(o.operand(0), "version env")
	}
	return slices.Equal(c.args, []string{"--version"})
}

// hasPlainArguments reports whether no flag can hide in the arguments.
func (c *call) hasPlainArguments() bool {
	return !c.computed && !slices.ContainsFunc(c.args, func(arg string) bool {
		if strings.IndexAny(arg, globCharacters) != 0 && (!isFlag(arg) || !hasGlob(arg)) {
			return !isKnown(arg)
		}
		first, _, _ := strings.Cut(arg, "/")
		matches, known := c.paths(first, c.dir)
		return !known || slices.ContainsFunc(matches, func(match Path) bool {
			name := filepath.Base(match.Named)
			return name != first && isFlag(name)
		})
	})
}

// printingSed matches the scripts that only select and substitute. A bracket
// may not hold the delimiter, which seds read in different ways.
var printingSed = sync.OnceValue(func() *regexp.Regexp {
	upTo := func(delimiter string) string {
		return strings.ReplaceAll(`(?:[^D\\\[\n]|\\.|\[\^?[^D\]\[\\^\n][^D\]\[\\\n]*\])*D`, "D", delimiter)
	}
	substitute := func(delimiter string) string { return `s[` + delimiter + `]` + upTo(delimiter) + upTo(delimiter) }
	address := `(?:\+?\d+|\$|/` + upTo("/") + `)`
	command := `(?:[pdq=]|(?:` + substitute("/") + `|` + substitute(`\|`) + `|` + substitute("#") + `)[gpI\d]*)`
	return regexp.MustCompile(`^(?: *(?:` + address + `(?:,` + address + `)?!?)? *` + command + `? *;)+$`)
})

// programOf takes the script or pattern out of the operands, unless flags give it.
func programOf(o *options, flags string) []string {
	if given := o.values(flags); len(given) > 0 || len(o.operands) == 0 {
		return given
	}
	program := o.operands[:1]
	o.operands = o.operands[1:]
	return program
}

// fileArguments returns the arguments that may be paths: not a pattern or a message.
func (c *call) fileArguments() []string {
	switch c.name {
	case "echo", "printf", "sleep", "tr", "eval", "command", "exec", "builtin":
		return nil
	case "head", "tail", "wc":
		o := parseOptions(c.args, "-n --files0-from")
		return append(o.values("--files0-from"), o.operands...)
	case "grep", "egrep", "fgrep", "rg", "sed", "awk", "gawk", "jq":
		valued := "-e --regexp --expression -f --file"
		switch c.name {
		case "jq":
			valued = "-f --from-file"
		case "awk", "gawk":
			valued += " -F -v"
		case "grep", "egrep", "fgrep", "rg":
			valued += " -A -B -C -m -g --glob -t --type --include --exclude --exclude-dir"
		}
		o := parseOptions(c.args, valued)
		programOf(&o, "-e --regexp --expression -f --file")
		return append(o.values("-f --file"), o.operands...)
	}
	return c.args
}
