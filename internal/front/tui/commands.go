package tui

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tutti/tutti/internal/front/paint"
	"github.com/tutti/tutti/internal/front/tui/editor"
	"github.com/tutti/tutti/internal/view"
)

// command is a slash command. If run fails, what was typed stays in the editor.
type command struct {
	editor.Command
	run func(arguments string, draft editor.Draft) error
}

func (a *app) builtIn() []command {
	with := func(name, hint, about string, run func(string) error, values ...func() []string) command {
		c := command{editor.Command{Name: name, Hint: hint, About: about}, func(arguments string, draft editor.Draft) error {
			if draft.Images != nil {
				return errOnlyText
			}
			return run(arguments)
		}}
		if values != nil {
			c.Values = values[0]
		}
		return c
	}
	plain := func(name, about string, run func() error) command {
		return with(name, "", about, func(arguments string) error {
			if arguments != "" {
				return fmt.Errorf("/%s takes nothing after it; start with a space to send this as a message", name)
			}
			return run()
		})
	}
	always := func(run func()) func() error {
		return func() error {
			run()
			return nil
		}
	}
	flow := func(name, about string) command {
		return with(name, `[check="COMMAND"] TASK`, about, func(arguments string) error { return a.runFlow(name, arguments) })
	}
	return []command{
		plain("agents", "read, message or cancel an agent or job", always(a.browseAgents)),
		with("btw", "<QUESTION>", "ask on the side; the conversation stays as it is", a.askAside),
		with("compact", "[WHAT TO KEEP]", "summarise the conversation to free context", a.compact),
		plain("cost", "tokens and cost, by agent", always(a.showCost)),
		plain("detach", "leave, and let the hub go on with this session", a.detach),
		plain("diff", "this session's changes to files, by agent", a.showDiff),
		with("effort", "[LEVEL]", "how hard the model thinks", a.chooseEffort, func() []string { return efforts }),
		with("export", "[FILE]", "save the conversation as Markdown", a.export),
		with("flow", "[NAME|pause|resume] [K=V] [TASK]", "run a flow, or pause or resume one", a.flowCommand, sync.OnceValue(a.flowNames)),
		plain("fork", "go on in a copy of this session", a.fork),
		flow("goal", "work until a check passes"),
		plain("help", "keys and commands", always(a.showHelp)),
		plain("mcp", "MCP servers, with their state", a.showServers),
		with("memory", "[add TEXT|forget TEXT]", "the notes that sessions start with", a.memoryCommand, func() []string { return []string{"add", "forget"} }),
		flow("mission", "plan milestones, each of which must pass"),
		with("mode", "[MODE]", "what agents may do unasked", a.chooseMode, func() []string { return a.modes }),
		with("model", "[PROVIDER/ID]", "change the model", a.chooseModel, sync.OnceValue(a.modelRefs)),
		plain("new", "start a new session", a.startAnew),
		flow("plan", "plan, approve, carry out and validate"),
		plain("quit", "leave; the session can be resumed", always(a.quit)),
		with("recall", "[WORDS]", "search past sessions, skills and notes", a.recall),
		with("resume", "[SEARCH]", "find another session and go on with it", a.browseSessions),
		plain("rewind", "take back code and conversation to an earlier prompt", a.browsePrompts),
		with("skills", "[show|retire|restore NAME]", "skills, and how they have fared", a.skillsCommand, func() []string { return []string{"show", "retire", "restore"} }),
		with("team", "[NAME] [TASK]", "give a team a task", a.teamCommand, sync.OnceValue(a.teamNames)),
	}
}

// synonyms are what people type out of habit.
var synonyms = map[string]string{"clear": "new", "exit": "quit", "sessions": "resume", "undo": "rewind"}

// allCommands reads the person's own and the servers' afresh for each draft, so that a change shows.
func (a *app) allCommands() []command {
	if a.commands != nil {
		return a.commands
	}
	a.commands = a.builtIn()
	own, warnings := a.cfg.Home.Commands(a.ctx)
	for _, c := range own {
		if slices.ContainsFunc(a.commands, func(other command) bool { return strings.EqualFold(other.Name, c.Name) }) {
			warnings = append(warnings, "the command file for /"+c.Name+" is not used, since that name is built in; rename it")
			continue
		}
		a.commands = append(a.commands, command{editor.Command{Name: c.Name, Hint: c.ArgumentHint, About: c.Description},
			func(arguments string, draft editor.Draft) error {
				text, err := a.cfg.Home.Expand(a.ctx, c.Name, arguments)
				if err != nil {
					return err
				}
				return a.say(editor.Draft{Text: text, Images: draft.Images})
			}})
	}
	for _, server := range a.session.MCPServers() {
		for _, p := range server.Prompts {
			a.commands = append(a.commands, command{editor.Command{Name: p.Name, Hint: view.Safe(p.Hint), About: view.Safe(p.Description)},
				func(arguments string, draft editor.Draft) error { // Send expands it
					return a.say(editor.Draft{Text: "/" + p.Name + " " + arguments, Images: draft.Images})
				}})
		}
	}
	for _, warning := range warnings {
		if !slices.Contains(a.warned, warning) {
			a.warned = append(a.warned, warning)
			a.warn(warning)
		}
	}
	return a.commands
}

func (a *app) completions() (list []editor.Command) {
	for _, c := range a.allCommands() {
		list = append(list, c.Command)
	}
	return list
}

// commandLine does not fit a path such as /usr/bin/env, which starts a message.
var commandLine = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^/([^\s/]+)(?:\s|$)`) })

func parseCommand(text string) (name, arguments string, ok bool) {
	found := commandLine().FindStringSubmatch(text)
	if found == nil {
		return "", "", false
	}
	return found[1], strings.TrimSpace(text[len(found[0]):]), true
}

func (a *app) findCommand(name string) *command {
	commands := a.allCommands()
	for _, name := range []string{name, synonyms[strings.ToLower(name)]} {
		if i := slices.IndexFunc(commands, func(c command) bool { return strings.EqualFold(c.Name, name) }); i >= 0 {
			return &commands[i]
		}
	}
	return nil
}

func (a *app) runCommand(name, arguments string, draft editor.Draft) error {
	a.commands = nil
	c := a.findCommand(name)
	if c == nil {
		return fmt.Errorf("there is no command /%s; /help lists them, and with a space before it this is sent as a message", name)
	}
	return c.run(arguments, draft)
}

func (a *app) showHelp() {
	var commands [][2]string
	for _, c := range a.allCommands() {
		commands = append(commands, [2]string{"/" + c.Name, c.About})
	}
	for _, list := range [][][2]string{commands, keyHelp} {
		var rows []string
		for _, item := range list {
			name := a.Line(paint.Name, item[0])
			cells := min(max(a.Width(name)+1, 11), a.width/2)
			rows = append(rows, paint.Indent(a.Text(paint.Plain, item[1]+" ", a.width-cells), a.Pad(name, cells), strings.Repeat(" ", cells))...)
		}
		a.report(rows)
	}
}

// report prints a command's answer.
func (a *app) report(rows []string) {
	if a.screens = nil; a.conversation.begun {
		a.flash(paint.Dim, "shown when the reply ends")
	}
	a.conversation.emit(a.conversation.spaced(prose, a.fit(rows)))
}

func (a *app) askAside(question string) error {
	if question == "" {
		return errors.New("say what you want to know, as in: /btw why this library?")
	}
	err := a.session.Aside(question)
	a.conversation.aside = a.conversation.aside || err == nil
	return err
}

func (a *app) compact(focus string) error {
	err := a.session.Compact(focus)
	if err == nil && a.tree.Lead.Open() {
		a.flash(paint.Dim, "compacting before the next request")
	}
	return err
}

func firstWord(text string) (word, rest string) {
	if words := strings.Fields(text); len(words) > 0 {
		return words[0], strings.TrimSpace(strings.TrimSpace(text)[len(words[0]):])
	}
	return "", ""
}

// verbOf is firstWord for a word whose letter case does not matter.
func verbOf(arguments string) (verb, rest string) {
	verb, rest = firstWord(arguments)
	return strings.ToLower(verb), rest
}
