package gate

import (
	"strings"
	"testing"

	"github.com/tutti/tutti/internal/config/claude"
)

// FuzzRule checks that a rule reads back as itself, and that the rule which an
// approval stores covers just what was approved.
func FuzzRule(f *testing.F) {
	for _, seed := range []string{"bash(git push *)", `read(~/a/**/\*.{go,md})`, "fetch(domain:*.example.com)", "agent(profile:review)", `mcp__a__*({"x":*})`, "bash(a (b) \\)"} {
		f.Add(seed, "git push -f")
	}
	f.Fuzz(func(t *testing.T, text, subject string) {
		if rule, err := ParseRule(text); err == nil {
			if again, err := ParseRule(rule.String()); err != nil || again.tool != rule.tool || again.pattern != rule.pattern {
				t.Errorf("%q reads back as %q: %v", text, again, err)
			}
			rule.matchesArguments(rule.tool, subject)
			if rule.path != nil {
				rule.path.denies("/repo", "/repo/"+subject)
			}
		}
		if strings.TrimSpace(text) == "" || strings.ToValidUTF8(text, "") != text {
			return
		}
		if rule, err := ParseRule(grant("bash", text)); err != nil || !rule.whole.matches(text) || subject != text && rule.whole.matches(subject) {
			t.Errorf("approving %q stores %q: %v", text, grant("bash", text), err)
		}
	})
}

// FuzzClaudeRule checks that a translated rule which allows never widens to a whole tool.
func FuzzClaudeRule(f *testing.F) {
	for _, seed := range []string{"Bash(npm run test:*)", "Read(./.env)", "Edit(//tmp/{a,b}/**)", "WebFetch(domain:x.invalid)", "Task(Explore)", "Skill(a *)", "mcp__a__*"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = claude.Matcher(text)
		_, _ = claude.Rules(text, claude.Origin{Restricts: true, Root: "/repo", Dir: "/repo/sub", Home: "/home"})
		rules, _ := claude.Rules(text, claude.Origin{Root: "/repo", Dir: "/repo"})
		_, pattern, _ := strings.Cut(text, "(")
		for _, ours := range rules {
			if rule, err := ParseRule(ours); err == nil && rule.pattern == "" && strings.Trim(strings.Join(strings.Fields(pattern), ""), "*)") != "" {
				t.Errorf("%q became %q", text, ours)
			}
		}
	})
}
