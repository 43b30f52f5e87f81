package policy

import (
	"slices"
	"strings"
)

// among reports whether word is in a list that white space separates.
func among(word, list string) bool {
	for at := 0; word != ""; at++ {
		i := strings.Index(list[at:], word)
		if i < 0 {
			break
		}
		at += i
		if end := at + len(word); (at == 0 || isSpace(list[at-1])) && (end == len(list) || isSpace(list[end])) {
			return !strings.ContainsAny(word, " \t\n")
		}
	}
	return false
}

func isFlag(word string) bool { return len(word) > 1 && word[0] == '-' }

type flag struct{ name, value string }

// options are a program's arguments, as getopt reads them.
type options struct {
	flags    []flag
	operands []string
}

// parseOptions takes flags from anywhere before "--". Those in valued take a value.
func parseOptions(args []string, valued string) (o options) {
	for len(args) > 0 {
		head, ended := leadingFlags(args, valued)
		o.flags = append(o.flags, head.flags...)
		if ended || len(head.operands) == 0 {
			o.operands = append(o.operands, head.operands...)
			break
		}
		o.operands, args = append(o.operands, head.operands[0]), head.operands[1:]
	}
	return o
}

// parseLeading stops at the first operand, as a program that runs another does.
func parseLeading(args []string, valued string) options {
	o, _ := leadingFlags(args, valued)
	return o
}

func leadingFlags(args []string, valued string) (o options, ended bool) {
	next := func() (value string) {
		if len(args) > 0 {
			value, args = args[0], args[1:]
		}
		return value
	}
	for !ended && len(args) > 0 && isFlag(args[0]) {
		switch arg := next(); {
		case arg == "--":
			ended = true
		case arg[1] == '-':
			name, value, attached := strings.Cut(arg, "=")
			if !attached && among(name, valued) {
				value = next()
			}
			o.flags = append(o.flags, flag{name, value})
		default:
			for i := 1; i < len(arg); i++ {
				f := flag{name: "-" + arg[i:i+1]}
				if among(f.name, valued) {
					if f.value, i = arg[i+1:], len(arg); f.value == "" {
						f.value = next()
					}
				}
				o.flags = append(o.flags, f)
			}
		}
	}
	o.operands = args
	return o, ended
}

// is also takes an abbreviation, such as --har for --hard.
func (f flag) is(names string) bool {
	return among(f.name, names) || len(f.name) > 2 && strings.Contains(" "+names, " "+f.name)
}

func (o options) has(names string) bool {
	return slices.ContainsFunc(o.flags, func(f flag) bool { return f.is(names) })
}

// only reports whether every flag is one of names, spelt in full.
func (o options) only(names string) bool {
	return !slices.ContainsFunc(o.flags, func(f flag) bool { return !among(f.name, names) })
}

func (o options) values(names string) (values []string) {
	for _, f := range o.flags {
		if f.is(names) {
			values = append(values, f.value)
		}
	}
	return values
}

// operand returns "" if there are too few.
func (o options) operand(i int) string {
	if i < 0 || i >= len(o.operands) {
		return ""
	}
	return o.operands[i]
}

func from(words []string, i int) []string { return words[min(i, len(words)):] }

// Leads reports whether args start with n words that fit, once flags and what
// may be their values are left out: "-n prod delete pod" starts with "delete".
func Leads(args []string, n int, fits func(i int, word string) bool) bool {
	// reached[i] says that the words so far can be read as the first i.
	reached := make([]bool, n+1)
	reached[0] = true
	for at, word := range args {
		if isFlag(word) || strings.HasPrefix(word, "+") || reached[n] {
			continue
		}
		isValue := at > 0 && isFlag(args[at-1]) && !strings.Contains(args[at-1], "=")
		for i := n; i >= 0; i-- {
			reached[i] = reached[i] && isValue || i > 0 && reached[i-1] && fits(i-1, word)
		}
	}
	return reached[n]
}

// spellings returns the paths that an argument may be: itself, and the end of
// --file=x, -fx, @x or HEAD:x.
func spellings(word string) []string {
	if strings.Contains(word, "://") && !strings.HasPrefix(word, "file://") {
		return nil
	}
	all := []string{word}
	if i := strings.LastIndexAny(word, "=:@"); i >= 0 {
		all = append(all, word[i+1:])
	} else if isFlag(word) && word[1] != '-' {
		all = append(all, word[2:])
	}
	return all
}
