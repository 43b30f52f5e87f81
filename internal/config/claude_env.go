package config

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/tutti/tutti/internal/config/userfile"
	"github.com/tutti/tutti/internal/secret"
)

// claudeRoutes are the variables that send Claude Code's requests elsewhere.
var claudeRoutes = []string{"ANTHROPIC_BASE_URL", "CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY"}

func (l *loader) readClaudeEnv(env userfile.Field, managed bool) {
	if env.Kind != userfile.Mapping && env.Kind != userfile.Empty {
		l.ignore(false, env.Errorf(`env is ignored: it cannot be %s; write {"NAME": "value"}`, env.Kind))
	}
	for _, field := range env.Fields {
		name := field.Key
		if name == "" || field.Kind != userfile.Scalar || strings.ContainsAny(name, "= ") || strings.ContainsFunc(name, isUnprintable) || strings.ContainsRune(field.Text, 0) {
			l.ignore(false, field.Errorf(`the variable %.60q is ignored: write {"NAME": "value"}`, name))
			continue
		}
		if !managed && slices.Contains(l.claude.firm, name) {
			l.ignore(false, field.Errorf("env.%s is ignored: your organisation or settings.local.json sets it", name))
			continue
		}
		field.Key = "env." + name
		var spell speller
		shown := strings.TrimPrefix(spell.pairs(map[string]string{name: field.Text}, secret.IsName)[0], name+"=")
		if !l.admits(field, shown, spell.secrets...) {
			continue
		}
		l.config.Env = append(l.config.Env, name+"="+field.Text)
		if managed || filepath.Base(env.Path) == "settings.local.json" {
			l.claude.firm = append(l.claude.firm, name)
		}
		if slices.Contains(claudeRoutes, name) && l.config.Model == "" && l.config.Providers == nil && l.places.getenv("ANTHROPIC_BASE_URL") == "" {
			l.ignore(true, field.Errorf("%s does not choose where tutti sends your code; set model, or a provider's base_url, in config.yaml", name))
		}
	}
}
