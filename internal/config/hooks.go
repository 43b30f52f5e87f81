package config

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/tutti/tutti/internal/config/claude"
	"github.com/tutti/tutti/internal/config/userfile"
)

// HookEvents lists the values of Hook.Event.
var HookEvents = []string{
	"SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure",
	"PreCompact", "SubagentStop", "Stop", "SessionEnd", "Notification",
}

// Hook is a command that runs at an event; docs/hooks.md has the contract.
type Hook struct {
	Event string
	// Matcher picks the tools, or the kinds of the event; empty is all.
	Matcher, Command string
	// If, unless it is empty, holds rules of which a tool call must match one too.
	If []string
	// Async says that nothing waits for it, so that it cannot block.
	Async bool
	// Timeout is 0 for the default.
	Timeout time.Duration
	// Source is the file and line that set it.
	Source string
}

// hookEntry is a hook as it is written.
type hookEntry struct {
	*entry
	Hook
}

func (l *loader) readOwnHooks(event userfile.Field) error {
	if !slices.Contains(HookEvents, strings.TrimPrefix(event.Key, "hooks.")) {
		return unknownKey(event, HookEvents)
	}
	for _, h := range l.hooksOf(event) {
		if err := h.mistake(); err != nil {
			return err
		}
		l.addHook(h)
	}
	return nil
}

// hooksOf reads a list whose items are hooks or, as in Claude Code, a matcher with hooks.
func (l *loader) hooksOf(event userfile.Field) (hooks []hookEntry) {
	items := event.EachItem()
	if event.Kind == userfile.Scalar || event.Kind == userfile.Mapping {
		items = []userfile.Field{event}
	}
	for _, item := range items {
		if item.Child("hooks").Kind != userfile.List {
			hooks = append(hooks, l.hook(item, ""))
			continue
		}
		group := &entry{field: item}
		matcher := group.text("matcher")
		for _, inner := range group.child("hooks").EachItem() {
			inner.Key = event.Key
			h := l.hook(inner, matcher)
			h.err, h.nested = cmp.Or(group.err, h.err), group.unread()
			hooks = append(hooks, h)
		}
	}
	return hooks
}

func (l *loader) hook(field userfile.Field, matcher string) hookEntry {
	e := newEntry(field, "a list of {matcher: TOOL, command: COMMAND}")
	h := Hook{
		Event: strings.TrimPrefix(field.Key, "hooks."), Matcher: cmp.Or(e.text("matcher"), matcher), Command: e.text("command"),
		Timeout: e.duration("timeout", "s"), Source: field.Place(),
	}
	e.parse(boolean("async", &h.Async), "asyncRewake")
	e.child("statusMessage") // only Claude Code shows it
	if args := e.list("args"); args != nil {
		h.Command = shellWords(append([]string{h.Command}, args...))
	}
	switch kind, shell := e.keyword("type"), e.keyword("shell"); {
	case kind != "" && kind != "command":
		e.fail(field, "has the type %.60q, and tutti runs only commands; write a script that does the same", kind)
	case shell != "" && shell != "bash":
		e.fail(field, "needs the shell %.60q, and tutti runs hooks with bash; start that shell in the command", shell)
	case strings.TrimSpace(h.Command) == "":
		e.fail(field, "has no command; add one")
	}
	if _, err := claude.Matcher(h.Matcher); err != nil {
		e.fail(field, "cannot run: %v", err)
	}
	if condition := e.child("if"); e.textOf(condition) != "" && condition.Text != "*" {
		rules, err := l.translate(condition, true)
		if h.If = []string{condition.Text}; err == nil {
			h.If = rules
		} else if l.checkRule(condition.Text) != nil { // nor is it one of tutti's
			e.fail(condition, "cannot be %.60q: %v", condition.Text, err)
		}
	}
	return hookEntry{e, h}
}

// shellWords quotes words, but leaves the variable that Claude Code fills in there.
func shellWords(words []string) string {
	quote := strings.NewReplacer("'", `'\''`, "${CLAUDE_PROJECT_DIR}", `'"${CLAUDE_PROJECT_DIR}"'`)
	for i, word := range words {
		words[i] = "'" + quote.Replace(word) + "'"
	}
	return strings.Join(words, " ")
}

func (l *loader) addHook(h hookEntry) {
	shown := "always"
	if h.Matcher != "" {
		shown = "for " + word(h.Matcher)
	}
	if h.If != nil { // as written, since the rules depend on the working directory
		shown += " if " + word(h.field.Child("if").Text)
	}
	if h.Async {
		shown += ", unawaited,"
	}
	same := func(other Hook) bool {
		other.Source = h.Source
		return reflect.DeepEqual(other, h.Hook)
	}
	if !slices.ContainsFunc(l.config.Hooks, same) && l.admits(h.field, shown+" run "+h.Command) {
		l.config.Hooks = append(l.config.Hooks, h.Hook)
	}
}
