package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// reference is what tutti(1) says beyond the help.
const reference = `.SH ENVIRONMENT
.TP
.B ANTHROPIC_API_KEY, OPENAI_API_KEY, GEMINI_API_KEY
A model's key, in place of a stored one.
.BR tutti\-models (1)
names those of the other providers.
.TP
.B TUTTI_HOME
One folder in place of both of those below.
.TP
.B TUTTI_TOKEN
The token of a hub.
.SH FILES
.TP
.I ~/.config/tutti
Your config.yaml, keys, profiles, skills, flows and notes.
.TP
.I ~/.local/state/tutti
Sessions, command logs and snapshots.
.TP
.I .tutti
In a repository, its own settings, profiles, skills and flows.
.SH SEE ALSO
The manual begins at docs/README.md, in the archive or under /usr/share/doc/tutti.
`

// manPages returns a page for the root and one for each command, which holds
// the commands below it. cobra's own generator reads help as Markdown, which
// loses the stars of a rule, the layout of a table and the names of flags' values.
func manPages(root *cobra.Command) map[string]string {
	pages := map[string]string{}
	index := ".SH COMMANDS\n"
	for _, cmd := range listedBelow(root) {
		name := root.Name() + "-" + cmd.Name()
		pages[name] = head(name, cmd) + subcommands(cmd) + ".SH SEE ALSO\n.BR tutti (1)\n"
		index += fmt.Sprintf(".TP\n.BR %s (1)\n%s\n", roff(name), roff(cmd.Short))
	}
	pages[root.Name()] = head(root.Name(), root) + index + reference
	return pages
}

func listedBelow(cmd *cobra.Command) []*cobra.Command {
	return slices.DeleteFunc(slices.Clone(cmd.Commands()), func(sub *cobra.Command) bool { return !sub.IsAvailableCommand() })
}

func head(name string, cmd *cobra.Command) string {
	return fmt.Sprintf(".TH %s 1 \"\" tutti \"User Commands\"\n.nh\n.ad l\n.SH NAME\n%s \\- %s\n.SH SYNOPSIS\n%s\n.SH DESCRIPTION\n%s",
		roff(strings.ToUpper(name)), roff(name), roff(cmd.Short), roff(cmd.UseLine()), prose(cmp.Or(cmd.Long, cmd.Short+"."))) +
		unlessEmpty(".SH OPTIONS\n", options(cmd)) + unlessEmpty(".SH EXAMPLES\n", literal(cmd.Example))
}

func subcommands(parent *cobra.Command) (text string) {
	for _, cmd := range listedBelow(parent) {
		text += ".SS " + roff(cmd.UseLine()) + "\n" + prose(cmp.Or(cmd.Long, cmd.Short+".")) +
			options(cmd) + unlessEmpty(".PP\n", literal(cmd.Example)) + subcommands(cmd)
	}
	if parent.Parent() == parent.Root() {
		return unlessEmpty(".SH COMMANDS\n", text)
	}
	return text
}

func options(cmd *cobra.Command) (text string) {
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if flag.Hidden {
			return
		}
		value, usage := pflag.UnquoteUsage(flag)
		names := "--" + flag.Name
		if flag.Shorthand != "" {
			names = "-" + flag.Shorthand + ", " + names
		}
		if !slices.Contains([]string{"", "0", "0s", "false", "[]"}, flag.DefValue) {
			usage += " (default " + flag.DefValue + ")"
		}
		text += fmt.Sprintf(".TP\n\\fB%s\\fR \\fI%s\\fR\n%s\n", roff(names), roff(value), roff(usage))
	})
	return text
}

// prose fills the lines of a help text, but for those that are indented.
func prose(help string) (text string) {
	for line := range strings.SplitSeq(help, "\n") {
		switch {
		case line == "":
			text += ".PP\n"
		case line[0] == ' ':
			text += literal(line)
		default:
			text += roff(line) + "\n"
		}
	}
	return strings.ReplaceAll(text, ".fi\n.nf\n", "")
}

func literal(lines string) string {
	if lines == "" {
		return ""
	}
	return ".nf\n" + roff(lines) + "\n.fi\n"
}

func unlessEmpty(heading, text string) string {
	if text == "" {
		return ""
	}
	return heading + text
}

// roff keeps text from being read as a request, and hyphens and quotes as they must be typed.
func roff(text string) string {
	escaped := strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, `"`, `\(dq`, "`", `\(ga`, "~", `\(ti`, "…", "...", "\n.", "\n\\&.").Replace("\n" + text)
	return escaped[1:]
}
