package prompt

import (
	"errors"
	"strings"
	"testing"

	"github.com/tutti/tutti/internal/config/userfile"
)

// FuzzFrontMatter checks that a mistake names its file, and that blank lines above change nothing.
func FuzzFrontMatter(f *testing.F) {
	f.Add("---\nname: a\ndescription: Use when: it's late\ntools: Read, Bash(git *)\nmodel: inherit\n---\nBody $1 $ARGUMENTS @other.md")
	f.Add("---\nname: a\ndescription: >\n  two\n  lines\ndisallowedTools:\n\t- Write\npaths: ['*.go']\nargument-hint: [a] [b]\n---\n")
	f.Fuzz(func(t *testing.T, text string) {
		read := func(text string) (summary []string) {
			skill, skillErr := parseSkill("a/SKILL.md", text)
			command, commandErr := parseCommand("a.md", "a", text)
			profile, profileErr := new(loader).parseProfile("a.md", "a", text, true)
			for _, err := range []error{skillErr, commandErr, profileErr} {
				if _, placed := errors.AsType[*userfile.Error](err); err != nil && !placed {
					t.Fatalf("%v names no file", err)
				}
			}
			scoped("a.md", text)
			command.Expand(strings.Join(SplitArguments(text[:min(len(text), 100)]), " "))
			return append([]string{skill.Name, skill.Description, profile.Name, profile.Description}, profile.Tools...)
		}
		if clean, spaced := strings.Join(read(text), "|"), strings.Join(read("\n\n"+text), "|"); clean != spaced {
			t.Errorf("%q, but below blank lines %q", clean, spaced)
		}
	})
}
