package policy

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// wrapper judges a program whose job is to run another.
func (c *call) wrapper() bool {
	switch c.name {
	case "env":
		c.env()
	case "nice", "stdbuf", "ionice", "nohup", "setsid", "time", "timeout", "busybox":
		o := parseLeading(c.args, "-n --adjustment -i -o --output -e -c -f --format -s --signal -k --kill-after")
		if c.name == "timeout" {
			o.operands = from(o.operands, 1)
		}
		if c.name == "time" {
			c.overwrite(o.values("-o --output")...)
		}
		c.passOn(len(c.part.Writes) == 0 && c.name != "setsid" && c.name != "ionice")
		c.run(o.operands, c.scope)
	case "xargs", "parallel":
		c.xargs()
	case "sudo", "doas", "pkexec", "su":
		c.harm("%s runs a command as another user", c.name)
		o := parseLeading(c.args, "-u --user -g --group -h -p -C -D -c --command")
		c.launch(o.operands)
		c.launchScripts(parseOptions(c.args, "-c --command").values("-c --command"), c.name == "su")
	case "watch":
		c.launchScripts([]string{strings.Join(parseLeading(c.args, "-n --interval").operands, " ")}, true)
	case "flock", "script":
		c.launch(from(parseLeading(c.args, "-w -E -c").operands, 1))
		c.launchScripts(parseOptions(c.args, "-c --command").values("-c --command"), true)
	case "ssh":
		o := parseLeading(c.args, "-b -c -D -E -F -i -J -L -l -o -p -R -W")
		c.scope = scope{dir: unknown}
		c.launchScripts([]string{cmp.Or(strings.Join(from(o.operands, 1), " "), c.stdin)}, true)
	case "npx", "bunx", "pnpx", "uvx", "corepack", "cross-env", "dotenv", "strace", "caffeinate", "xvfb-run", "chronic":
		o := parseLeading(c.args, "-p --package -c --call --from --with -e -o")
		c.launch(o.operands)
		c.launchScripts(o.values("-c --call"), c.name == "npx")
	default:
		return c.runner()
	}
	return true
}

// runner judges a package manager that is asked to run a program.
func (c *call) runner() bool {
	const valued = "--with --project --directory --python --group --extra -n --name --filter -C --dir -w --workspace"
	if !among(c.name, "uv poetry pipenv pdm hatch conda pipx bundle npm pnpm yarn bun") {
		return false
	}
	o := parseLeading(c.args, valued)
	isNode := among(c.name, "npm pnpm yarn bun")
	if among(o.operand(0), "exec dlx x") || o.operand(0) == "run" && !isNode {
		c.launch(parseLeading(o.operands[1:], valued).operands)
		return true
	}
	// These run a project's programs by their bare names.
	if isNode && among(o.operand(0), "prisma drizzle-kit knex sequelize vercel wrangler rimraf changeset lerna") {
		c.launch(o.operands)
	}
	return false
}

// inContainer judges a command that runs beside a project's services and data.
func (c *call) inContainer() {
	const valued = "-e --env -u --user -w --workdir -f --file -p -n --namespace -c --container -v --name"
	o := parseLeading(c.args, valued)
	composes := c.name == "docker-compose"
	if o.operand(0) == "compose" {
		o, composes = parseLeading(o.operands[1:], valued), true
	}
	if o.operand(0) == "exec" || composes && o.operand(0) == "run" {
		afterName := from(parseLeading(o.operands[1:], valued).operands, 1)
		c.scope = scope{dir: unknown}
		c.launch(parseLeading(afterName, valued).operands)
	}
}

// passOn marks a wrapper that, if plain, does nothing but what its command does.
func (c *call) passOn(plain bool) {
	c.part.Changes, c.part.Inert, c.part.names = !plain || c.computed, true, nil
}

// launch judges a command that c answers for, short of harm.
func (c *call) launch(argv []string) {
	defer c.delegate()()
	settings, argv := cutSettings(argv)
	if len(argv) > 0 {
		if at := strings.LastIndexByte(argv[0], '@'); at > 0 { // a version
			argv = append([]string{argv[0][:at]}, argv[1:]...)
		}
	}
	c.runWith(settings, argv, c.scope)
}

func (c *call) launchScripts(scripts []string, applies bool) {
	if !applies {
		return
	}
	defer c.delegate()()
	for _, text := range scripts {
		c.script(text, c.scope)
	}
}

func cutSettings(words []string) (settings, argv []string) {
	i := 0
	for i < len(words) && strings.Contains(words[i], "=") {
		i++
	}
	return words[:i], words[i:]
}

func (c *call) env() {
	o := parseLeading(c.args, "-u --unset -C --chdir -S --split-string")
	c.passOn(o.only("-C --chdir"))
	s := c.scope
	for _, dir := range o.values("-C --chdir") {
		s.dir = within(s.dir, dir)
	}
	for _, text := range o.values("-S --split-string") {
		c.script("env "+text+" "+quoted(o.operands), s)
	}
	if o.operand(0) == "-" {
		o.operands = o.operands[1:]
	}
	settings, argv := cutSettings(o.operands)
	c.part.Inert = len(argv) > 0
	c.runWith(settings, argv, s)
}

func quoted(words []string) string {
	var text strings.Builder
	for _, word := range words {
		text.WriteString(" '" + strings.ReplaceAll(word, "'", `'\''`) + "'")
	}
	return text.String()
}

func (c *call) xargs() {
	const valued = "-a --arg-file -d --delimiter -E -I -J -L -n --max-args -P --max-procs -s --max-chars -j --jobs"
	o := parseLeading(c.args, valued)
	c.passOn(c.name == "xargs" && o.only("-0 --null -r --no-run-if-empty -t -d -I -L -n -P"))
	argv, items := slices.Clone(o.operands), strings.Fields(c.stdin)
	if i := slices.Index(argv, ":::"); i >= 0 {
		argv, items = argv[:i], argv[i+1:]
	}
	if len(items) == 0 || o.has("-a --arg-file") {
		items = []string{unknown}
	}
	if len(argv) == 0 {
		c.print(c.stdin)
		return
	}
	c.computed = true
	mark := cmp.Or(append(o.values("-I -J"), "{}")...)
	if !slices.ContainsFunc(argv, func(word string) bool { return strings.Contains(word, mark) }) {
		c.run(append(argv, items...), c.scope)
		return
	}
	for _, item := range items {
		c.run(c.replaced(argv, mark, item), c.scope)
	}
}

func (r *reader) replaced(words []string, mark, with string) (out []string) {
	for _, word := range words {
		if !r.spend(entryCost + len(word) + strings.Count(word, mark)*len(with)) {
			return nil
		}
		out = append(out, strings.ReplaceAll(word, mark, with))
	}
	return out
}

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
