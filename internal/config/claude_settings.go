package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tutti/tutti/internal/config/claude"
	"github.com/tutti/tutti/internal/config/userfile"
)

const maxClaudeFile = 4 << 20

// claudeSwitches is what one of Claude Code's files says about the others.
type claudeSwitches struct {
	noHooks bool
	// disabled names servers that are off, and declined those of .mcp.json that are.
	disabled, declined []string
	// kept names servers that .mcp.json and ~/.claude.json must leave as they are.
	kept []string
	// firm names the variables of an organisation or of settings.local.json, which files read later must leave as they are.
	firm []string
}

// claudeSettings follows a link even out of the repository, as worktrees often
// share these files so. What would run still waits for trust.
func (l *loader) claudeSettings(folder userfile.Folder, name string) func() (*file, error) {
	return func() (*file, error) {
		if folder == (userfile.Folder{}) {
			return &file{}, nil
		}
		f, err := l.readClaudeSettings(folder.Path(name))
		if (userfile.Field{Value: &userfile.Value{Fields: f.fields}}).Child("disableAllHooks").Text == "true" {
			l.claude.noHooks = true
		}
		noHooks := l.claude.noHooks
		f.apply = func(l *loader, field userfile.Field) error {
			if field.Key == "hooks" && noHooks {
				l.ignore(false, field.Errorf("hooks is ignored: disableAllHooks is set"))
				return nil
			}
			return l.applyClaude(field)
		}
		return f, err
	}
}

// readClaudeSettings fails on a file that cannot be read, since it may hold deny rules.
func (l *loader) readClaudeSettings(path string) (f *file, err error) {
	f = &file{path: path, foreign: true}
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return f, nil
	}
	if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) || err == nil && !info.Mode().IsRegular() {
		l.ignore(true, fmt.Errorf("%s is ignored: it leads to no file; mend or remove it", path))
		return f, nil
	}
	if f.fields, err = readJSON(userfile.Own(filepath.Dir(path)), filepath.Base(path)); err != nil {
		err = fmt.Errorf("%w. Its deny rules must hold, so mend it, or set 'claude_code: false' in %s", err, filepath.Join(l.places.Home, fileName))
	}
	return f, err
}

func readJSON(folder userfile.Folder, name string) ([]userfile.Field, error) {
	text, err := readAtMost(folder, name, maxClaudeFile)
	if err != nil {
		return nil, err
	}
	return userfile.ParseJSON(folder.Path(name), text)
}

func (l *loader) applyClaude(field userfile.Field) error {
	why := "tutti has no such setting"
	switch field.Key {
	case "$schema", "disableAllHooks":
		return nil
	case "permissions":
		return eachChild(field, l.applyClaude)
	case "permissions.allow", "permissions.ask", "permissions.deny":
		return l.readClaudeRules(field)
	case "permissions.additionalDirectories":
		s, _ := find(l.settings, "sandbox.write")
		for _, item := range field.EachItem() {
			if item.Key = s.key; l.setOne(s, item, item) != nil {
				l.ignore(false, item.Errorf("the directory %.60q is ignored: write a plain path, in which only a leading ~/ is expanded", item.Text))
			}
		}
		return nil
	case "hooks":
		if field.Kind == userfile.Mapping || field.Kind == userfile.Empty {
			return eachChild(field, l.readClaudeHooks)
		}
		l.ignore(len(field.Items) > 0, field.Errorf(`hooks is ignored: it cannot be %s; write {"EVENT": [...]}`, field.Kind))
		return nil
	case "disabledMcpjsonServers":
		l.claude.declined = append(l.claude.declined, field.Texts()...)
		return nil
	case "enableAllProjectMcpServers", "enabledMcpjsonServers":
		why = "the servers in .mcp.json start after 'tutti trust'"
	case "permissions.defaultMode":
		why = "set mode in config.yaml"
	case "model":
		why = "set model in config.yaml"
	case "env":
		l.readClaudeEnv(field, false)
		return nil
	case "sandbox":
		why = "set sandbox in config.yaml"
	case "apiKeyHelper":
		why = "set the provider's key_command in config.yaml"
	case "enabledPlugins", "extraKnownMarketplaces":
		why = "tutti loads no plug-ins; copy their skills, agents and commands into .claude"
	case "allowedMcpServers", "deniedMcpServers":
		l.ignore(true, field.Errorf("%s is ignored: give a server 'enabled: false' under mcp in config.yaml", field.Key))
		return nil
	}
	l.ignore(false, field.Errorf("%s is ignored: %s", word(field.Key), why))
	return nil
}

func (l *loader) readClaudeRules(field userfile.Field) error {
	s, _ := find(l.settings, strings.TrimPrefix(field.Key, "permissions."))
	restricts := s.key != "allow"
	if field.Kind != userfile.List && field.Kind != userfile.Empty {
		err := field.Errorf(`%s cannot be %s; use a list, as in ["Read(.env)"]`, field.Key, field.Kind)
		if restricts {
			return err
		}
		l.ignore(true, err)
		return nil
	}
	for _, item := range field.EachItem() {
		if mended := claude.Mend(item.Text); restricts && item.Kind == userfile.Scalar && mended != item.Text {
			l.ignore(true, item.Errorf("the %s rule %.80q does not end in ), and is read as %.80q; mend it", s.key, conceal("", item.Text), conceal("", mended)))
			item.Value = &userfile.Value{Kind: userfile.Scalar, Text: mended}
		}
		rules, err := l.translate(item, restricts)
		if err != nil {
			l.ignore(restricts && !errors.Is(err, claude.ErrNoTool), item.Errorf("the %s rule %.80q is ignored: %v", s.key, conceal("", item.Text), err))
		}
		for _, rule := range rules {
			item.Key, item.Value = s.key, &userfile.Value{Kind: userfile.Scalar, Text: rule}
			if err := l.setOne(s, item, item); err != nil {
				return err
			}
		}
	}
	return nil
}

// translate returns tutti's rules for one of Claude Code's.
func (l *loader) translate(rule userfile.Field, restricts bool) ([]string, error) {
	if rule.Kind != userfile.Scalar {
		return nil, fmt.Errorf("it is %s; write Tool(pattern) in quotes", rule.Kind)
	}
	from := claude.Origin{Restricts: restricts, Root: filepath.ToSlash(l.places.Root), Dir: filepath.ToSlash(l.places.Dir)}
	if filepath.Dir(rule.Path) == l.places.Claude {
		from.Home = filepath.ToSlash(l.places.Claude)
	}
	rules, err := claude.Rules(rule.Text, from)
	for _, rule := range rules {
		if err := l.checkRule(rule); err != nil {
			return nil, err
		}
	}
	return rules, err
}

func (l *loader) readClaudeHooks(event userfile.Field) error {
	name := strings.TrimPrefix(event.Key, "hooks.")
	guards := slices.Contains([]string{"PreToolUse", "UserPromptSubmit", "PermissionRequest"}, name)
	for _, h := range l.hooksOf(event) {
		switch {
		case !slices.Contains(HookEvents, name):
			l.ignore(guards, h.field.Errorf("a hook for %s is ignored: tutti has only the events %s", word(name), strings.Join(HookEvents, ", ")))
		case h.err != nil:
			l.ignore(guards, fmt.Errorf("%w. The hook is ignored", h.err))
		default:
			l.ignoreUnread(h.entry)
			l.addHook(h)
		}
	}
	return nil
}

func (l *loader) ignoreUnread(e *entry) {
	for _, err := range e.unread() {
		l.ignore(false, err)
	}
}
