package prompt

import (
	"fmt"
	"strings"
	"testing"
)

func TestAClaudeCodeAgentGetsNoMoreThanItsFileMeant(t *testing.T) {
	all := strings.Fields("read edit bash agent jobs fetch fetch__url fetch__query mcp mcp__db__get mcp__db__drop mcp__dbx__get")
	for frontMatter, want := range map[string]string{
		"color: red\nmodel: sonnet":                        strings.Join(all, " "),
		"tools: Read, MultiEdit, NotebookEdit":             "read edit",
		"tools:\ncategory: a: b":                           strings.Join(all, " "),
		"tools: *":                                         strings.Join(all, " "),
		"tools:\n\t- Read\nwhen: \"a\" b":                  "read",
		"allowed-tools: Read":                              "read",
		"tools: NotebookEdit":                              "",
		"tools: Read, Bash(git diff:*), Task(a, Edit)":     "read",
		"tools: [Task, WebSearch]":                         "agent jobs fetch fetch__query",
		"tools: mcp__db\ndisallowedTools: [mcp__db__drop]": "mcp mcp__db__get",
		"disallowedTools: Edit Bash(rm *) WebFetch mcp__*": "read agent jobs fetch fetch__query mcp",
		"tools: Bash\npermissionMode: plan":                "bash, read-only",
		"tools: Bash\npermissionMode: bypassPermissions":   "bash",
		"tools: Bash\nhooks:\n  PreToolUse: [{a: b}]":      "bash, read-only",
	} {
		w := load(t, "", files{"user/.claude/agents/team/a.md": "---\ndescription: Use when: x\n" + frontMatter + "\n---\nBody", "user/.claude/agents/README.md": "Mine"})
		p, err := w.Profile("a")
		must(t, err)
		var permitted []string
		for _, tool := range all {
			if p.Permits(tool) {
				permitted = append(permitted, tool)
			}
		}
		got := strings.Join(permitted, " ")
		if p.ReadOnly {
			got += ", read-only"
		}
		if got != want || w.warnings != "" {
			t.Errorf("%q: %s, want %s; warnings: %s", frontMatter, got, want, w.warnings)
		}
	}
}

func TestClaudeCodesInstructionsAndTheirImports(t *testing.T) {
	w := load(t, "", files{
		"user/.claude/CLAUDE.md": "MINE @~/style.md", "user/style.md": "STYLE", "user/private.md": "HIDDEN",
		"repo/CLAUDE.md": "ROOT, see @docs/a.md. `x @docs/code.md` @.env @link.md @~/private.md a@b.example\n```\n@docs/code.md\n```",
		"repo/docs/a.md": "IMPORTED @../CLAUDE.md @b.md", "repo/docs/b.md": "NESTED", "repo/docs/code.md": "HIDDEN",
		"repo/.env": "HIDDEN", "repo/link.md": "-> .env",
		"repo/CLAUDE.local.md": "LOCAL", "repo/.claude/CLAUDE.md": "DOTTED",
		"repo/.claude/rules/all.md": "RULE", "repo/.claude/rules/go/api.md": "---\npaths: [api/**]\n---\nHIDDEN",
	})
	wantInOrder(t, w.system(), "MINE", "STYLE", "ROOT", "IMPORTED", "NESTED", "LOCAL", "DOTTED", "RULE", "rules/go/api.md\nRead this file before you work on these paths: [api/**]")
	if strings.Contains(w.system(), "HIDDEN") || w.warnings != "" {
		t.Errorf("warnings %q, prompt:\n%s", w.warnings, w.system())
	}
	ignored, _ := Ignored(w.places)
	wantInOrder(t, strings.Join(ignored, "\n"), "CLAUDE.md:1: @.env is not imported", "@link.md is not", "private.md is outside the repository")
}

func TestClaudeCodesSkillsAreCommandsAndWhatIsIgnoredIsListed(t *testing.T) {
	w := load(t, "", files{
		"user/.claude/commands/mine.md":      "---\nallowed-tools: Bash(git *)\n---\n\n!`git status`",
		"repo/.claude/skills/ship/SKILL.md":  "---\ndescription: Use when: x\nargument-hint: [a] [b]\ndisable-model-invocation: true\ncontext: fork\n---\nShip $0",
		"repo/.claude/skills/quiet/SKILL.md": "---\ndescription: x\nuser-invocable: false\n---\n",
		"repo/.claude/agents/a.md":           "---\nmaxTurns: 3\n---\n",
	})
	commands, warnings := Commands(w.places)
	if len(commands) != 2 || commands[1].ArgumentHint != "[a] [b]" || !strings.HasSuffix(commands[1].Expand("it"), "\nShip it") || warnings != nil || w.warnings != "" {
		t.Errorf("%+v, %q, %q", commands, warnings, w.warnings)
	}
	ignored, _ := Ignored(w.places)
	wantInOrder(t, strings.Join(ignored, "\n"), `a.md:2: "maxturns" is ignored`, "SKILL.md:5: context is ignored", "mine.md:2: allowed-tools", "mine.md:5: !`command`")
}

func TestManyRulesAndImportsKeepToTheLimit(t *testing.T) {
	content := files{}
	for i := range 400 {
		content[fmt.Sprintf("repo/.claude/rules/%s%d.md", strings.Repeat("r", 200), i)] = fmt.Sprint(i)
	}
	if w := load(t, "", content); len(w.instructions) > maxLayer+1024 || strings.Count(w.warnings, "bytes are in the prompt") != 1 {
		t.Errorf("%d bytes of instructions, and the warnings %.600q", len(w.instructions), w.warnings)
	}

	content = files{}
	for i := range maxImports {
		content["repo/CLAUDE.md"] += fmt.Sprintf("@a%d.md ", i)
		content[fmt.Sprintf("repo/a%d.md", i)], content[fmt.Sprintf("repo/b%d.md", i)] = fmt.Sprintf("@b%d.md", i), fmt.Sprint("NESTED", i)
	}
	w := load(t, "", content)
	wantAbsent(t, w.system(), "NESTED")
	ignored, _ := Ignored(w.places)
	wantInOrder(t, strings.Join(ignored, "\n"), "@b0.md is not imported: instructions have 50 imports in all")
}
