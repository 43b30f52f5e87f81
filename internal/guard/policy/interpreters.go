package policy

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// interpreter judges a program that runs code from a file, an argument or its input.
func (c *call) interpreter() bool {
	switch language := strings.TrimRight(c.name, "0123456789."); {
	case among(c.name, "sh bash dash zsh ksh ash fish"):
		c.shell()
	case c.name == "source" || c.name == ".":
		c.runFile(parseLeading(c.args, "").operand(0), from(c.args, 1), true)
	case among(language, "python node ruby perl php tsx ts-node"):
		o := parseLeading(c.args, "-c -m -e --eval -E -W -X -I")
		code := o.values("-c -e --eval -E")
		switch modules := o.values("-m"); {
		case len(modules) > 0:
			// What follows the module is its own, flags and all.
			at := slices.IndexFunc(c.args, func(arg string) bool { return strings.HasSuffix(arg, modules[0]) })
			c.launch(append(modules[:1], c.args[at+1:]...))
		case len(code) > 0:
			if strings.HasPrefix(code[0], downloaded) {
				c.harm("%s runs downloaded code", c.name)
			}
		case path.Base(o.operand(0)) == "manage.py" || o.operand(0) == "artisan":
			c.launch(o.operands)
		default:
			c.runFile(cmp.Or(o.operand(0), "-"), nil, false)
		}
		if among(language, "perl ruby") && o.has("-i") {
			c.write(o.operands...)
		}
		c.output()
	default:
		return false
	}
	return true
}

func (c *call) shell() {
	args := slices.Clone(c.args)
	for i := 0; i < len(args) && (isFlag(args[i]) || strings.HasPrefix(args[i], "+")); i++ {
		args[i] = "-" + args[i][1:] // +e turns off what -e turns on
	}
	o := parseLeading(args, "-o -O --rcfile --init-file")
	switch {
	case o.has("-n") && slices.Equal(args, c.args): // only checks the syntax
	case o.has("-c"):
		c.passOn(among(c.name, "sh bash") && o.only("-c -e -u -x"))
		c.script(o.operand(0), c.subshell(from(o.operands, 2)).with("0", cmp.Or(o.operand(1), c.name)))
	case len(o.operands) == 0 || o.has("-s") || o.operand(0) == "-":
		if slices.ContainsFunc(strings.Split(c.stdin, "\n"), func(line string) bool { return strings.HasPrefix(line, unknown) }) {
			c.harm("%s runs piped commands that cannot be checked", c.name)
		}
		c.runFile("-", o.operands, true)
	default:
		c.runFile(o.operands[0], o.operands[1:], true)
	}
}

// subshell returns the scope of a new shell, which knows only what is exported.
func (c *call) subshell(args []string) scope {
	s := scope{dir: c.dir}.with("@", args...)
	for name, values := range c.vars {
		if c.spend(entryCost) && (name == "HOME" || c.vars[exported+name] != nil) {
			s.vars[name], s.vars[exported+name] = values, []string{""}
		}
	}
	return s
}

// runFile judges a script by its name and, if the line wrote it, by its text.
func (c *call) runFile(file string, args []string, isShell bool) {
	text := c.stdin
	if file != "-" && file != "/dev/stdin" {
		c.task(strings.TrimSuffix(path.Base(file), path.Ext(file)))
		text = c.content(file, c.dir)
	}
	shebang, _, _ := strings.Cut(text, "\n")
	switch {
	case strings.Contains(text, downloaded):
		c.harm("%s runs downloaded code", c.name)
	case isShell && text != "" && (!strings.HasPrefix(shebang, "#!") || strings.Contains(shebang, "sh")):
		outer := c.stdin
		c.stdin = ""
		defer c.delegate()()
		c.script(text, c.subshell(args))
		c.stdin = outer
	}
}
