package policy

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
)

// call is a simple command that is being judged.
type call struct {
	*reader
	scope
	part *Part
	name string // of the program, without its folder
	args []string
}

func (c *call) harm(format string, args ...any) {
	if c.part.Harm == "" {
		c.part.Harm = shown(fmt.Sprintf(format, args...))
	}
}

// runWith runs a command with NAME=value settings in its environment.
func (r *reader) runWith(settings, argv []string, s scope) outcome {
	if len(settings) == 0 {
		return r.run(argv, s)
	}
	inner, harmless := s, true
	for _, setting := range settings {
		if !r.spend(statementCost + entryCost*len(inner.vars)) {
			return either(s)
		}
		name, value, _ := strings.Cut(setting, "=")
		inner = inner.with(name, value).export(name)
		harmless = harmless && (isHarmlessVariable(name) || name == "IFS" && slices.Contains(argv[:min(1, len(argv))], "read"))
	}
	if !harmless {
		r.change(slices.Concat(settings, argv)...)
		defer r.delegate()()
	}
	end := r.run(argv, inner)
	if len(argv) > 0 && among(argv[0], "read cd eval") {
		return end
	}
	return either(s)
}

// delegate has the last part answer for the changes of those that follow, until
// the returned function is called.
func (r *reader) delegate() (restore func()) {
	outer := r.delegated
	r.delegated = true
	return func() { r.delegated = outer }
}

func (r *reader) run(argv []string, s scope) outcome {
	end := either(s)
	if len(argv) == 0 {
		return end
	}
	r.nested(func() {
		r.spend(len(argv) * entryCost)
		folder, name := path.Split(argv[0])
		// Some file systems ignore case.
		name = strings.TrimSuffix(strings.ToLower(name), ".exe")
		c := &call{reader: r, scope: s, name: name, args: argv[1:]}
		c.part = r.add(&Part{Words: argv, Plain: append([]string{name}, c.args...), dir: s.dir})
		c.part.names = c.fileArguments()
		end = c.judge()
		if folder != "" && !among(folder, "/bin/ /usr/bin/ /usr/local/bin/") {
			c.part.Changes = true
			c.part.names = append(slices.Clip(c.part.names), argv[0])
			c.runFile(argv[0], c.args, true)
		}
		c.part.Inert = c.part.Inert && !c.part.Changes
		c.part.Changes = c.part.Changes && !r.delegated
	})
	return end
}

func (c *call) judge() outcome {
	if end, ok := c.builtin(); ok {
		return end
	}
	c.part.Changes = !c.isReadOnly()
	switch {
	case strings.Contains(c.part.Words[0], downloaded):
		c.harm("the command runs downloaded code")
	case !isKnown(c.name):
		c.launch(c.args) // as in "$SUDO make install"
	case hasGlob(c.name) && c.name != "[":
		c.harm("%s is a glob, so the program that runs is not known", c.name)
	case c.wrapper(), c.interpreter():
	case c.name == "git":
		c.git()
	case c.name == "find":
		c.find()
	default:
		if c.part.Changes {
			c.changeFiles()
			c.reachOut()
		}
		c.output()
	}
	return either(c.scope)
}

// builtin judges the commands that change the shell itself.
func (c *call) builtin() (end outcome, ok bool) {
	end = either(c.scope)
	switch c.name {
	case "cd", "pushd", "popd":
		c.part.Inert = true
		return c.changeDir(), true
	case "exit":
		c.part.Inert = true
		return outcome{}, true
	case "eval":
		c.part.Changes, c.part.Inert = c.computed, true
		args := parseLeading(c.args, "").operands
		return c.script(strings.Join(args, " "), c.scope), true
	case "command", "builtin", "exec":
		c.part.Inert = true
		o := parseLeading(c.args, "-a")
		if o.has("-v -V") {
			c.print(o.operand(0) + "\n")
			return end, true
		}
		return c.run(o.operands, c.scope), true
	case "set":
		return outcome{ok: []scope{c.setOptions()}}, true
	case "shift":
		return either(c.with("@", from(c.lookup("@", c.scope), 1)...)), true
	case "read", "mapfile", "readarray", "unset":
		return either(c.readVariables()), true
	case "trap":
		c.part.Changes = true
		c.script(parseLeading(c.args, "").operand(0), c.scope)
	case "alias":
		c.part.Changes = true
		for _, arg := range c.args {
			_, text, _ := strings.Cut(arg, "=")
			c.script(text, c.scope)
		}
	case "mkdir":
		c.part.Changes = true
		c.write(parseOptions(c.args, "-m --mode").operands...)
		c.remember(c.part.Writes, "")
		end.failed = nil
	default:
		return end, false
	}
	return end, true
}

func (c *call) setOptions() scope {
	s := c.scope
	o := parseLeading(c.args, "-o")
	c.part.Changes = c.computed || !o.only("-e -u -x -o") || slices.ContainsFunc(o.values("-o"), func(option string) bool {
		return !among(option, "pipefail errexit nounset xtrace")
	})
	c.part.Inert = len(c.args) > 0
	switch {
	case strings.HasPrefix(o.operand(0), "+"):
		s.errexit, c.part.Changes = false, len(c.args) > 1
	case len(o.operands) > 0:
		s = s.with("@", o.operands...)
	}
	s.errexit = s.errexit || o.has("-e") || slices.Contains(o.values("-o"), "errexit")
	return s
}

func (c *call) readVariables() scope {
	o := parseLeading(c.args, "-a -d -n -N -p -u -C")
	c.part.Changes = c.computed || c.name != "read" || o.has("-a")
	value := unknown
	if line := strings.TrimSpace(c.stdin); c.name == "read" && len(o.operands) == 1 && !isKnown(line) {
		value = line
	}
	s := c.scope
	for _, name := range slices.Concat(o.operands, o.values("-a")) {
		s = c.set(s, name, value)
	}
	return s
}

func (c *call) changeDir() outcome {
	target := parseLeading(c.args, "").operand(0)
	switch {
	case target == "-" || c.name == "popd":
		target = strings.Join(c.lookup("OLDPWD", c.scope), " ")
	case target == "":
		target = c.tilde("~", c.scope)
	}
	moved := c.with("OLDPWD", c.dir)
	moved.dir = within(c.dir, target)
	c.spend(pathCost + entryCost*len(c.vars))
	end := outcome{ok: []scope{moved}}
	if !c.willBeFolder(moved.dir) {
		end.failed = []scope{c.scope}
	}
	return end
}

// within returns the folder that target names from dir.
func within(dir, target string) string {
	const maxPathBytes = 4096
	switch {
	case !isKnown(target) || len(dir)+len(target) > maxPathBytes:
		return unknown
	case isAbsolute(target):
		return filepath.Clean(target)
	case !isKnown(dir):
		return unknown
	}
	return filepath.Join(dir, target)
}

// output prints what the command would, as far as that can be told.
func (c *call) output() {
	o := parseLeading(c.args, "")
	c.part.Inert = len(c.part.names) == 0 && !c.computed && among(c.name, "echo printf true false : sleep pwd cat head tail wc")
	switch {
	case c.name == "echo":
		text := strings.Join(o.operands, " ")
		if o.has("-e") {
			text, _, _ = expand.Format(&expand.Config{}, "%b", []string{text})
		}
		c.print(text + "\n")
	case c.name == "printf" && len(o.operands) > 0 && !strings.ContainsAny(o.operands[0], "0123456789*"): // no widths
		for args := o.operands[1:]; ; {
			text, used, _ := expand.Format(&expand.Config{}, o.operands[0], slices.Concat([]string{}, args[:min(len(args), 64)]))
			c.print(text)
			if args = from(args, used); used == 0 || len(args) == 0 || !c.spend(statementCost) {
				break
			}
		}
	case c.name == "pwd":
		c.print(c.dir + "\n")
	case c.name == "which":
		c.print(o.operand(0) + "\n")
	case c.name == "mktemp" && len(c.config.Temp) > 0:
		made := filepath.Join(c.config.Temp[0], "mktemp."+strconv.Itoa(c.budget))
		c.remember([]Path{{Named: made}}, "")
		c.print(made + "\n")
	case c.name == "curl" || c.name == "wget" || c.name == "gh" && o.operand(0) == "api":
		c.print(downloaded)
	case c.name == "tee" || c.name == "cat" && len(o.operands) == 0:
		c.print(c.stdin)
	case c.name == "cat":
		for _, file := range o.operands {
			c.print(cmp.Or(c.content(file, c.dir), unknown))
		}
	case c.name == "ls" && o.only("-1 -t -r -d") && len(o.operands) == 1 && (o.has("-d") || path.Ext(o.operands[0]) != ""):
		c.print(c.later(&search{starts: o.operands, dir: c.dir, terms: []string{"-maxdepth", "0"}, action: 2}) + "\n")
	case strings.Contains(c.stdin, downloaded):
		c.print(downloaded)
	case (strings.HasPrefix(c.stdin, found) || c.stdin == fromGit) && among(c.name, "sort uniq head tail grep"):
		c.print(c.stdin)
	case !among(c.name, "true false : test ["):
		c.print(unknown)
	}
}
