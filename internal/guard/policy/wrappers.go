package policy

import (
	"cmp"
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
