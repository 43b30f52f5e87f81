package prompt

import (
	_ "embed"
	"slices"
	"strings"

	"github.com/tutti/tutti/internal/chat"
)

// system is the identity, then the rules in sections. A section starts with
// <!-- always -->, or with <!-- with A B --> if it needs tool A or B.
//
//go:embed system.md
var system string

const sectionMark = "<!-- "

func builtInIdentity() string {
	identity, _, _ := strings.Cut(system, sectionMark)
	return identity
}

// rules returns the sections that apply to an agent with these tools.
func rules(tools []chat.ToolSpec) (sections []string) {
	for _, section := range strings.Split(system, sectionMark)[1:] {
		condition, text, _ := strings.Cut(section, " -->")
		if needed, conditional := strings.CutPrefix(condition, "with "); !conditional || hasAny(tools, strings.Fields(needed)...) {
			sections = append(sections, text)
		}
	}
	return sections
}

func hasAny(tools []chat.ToolSpec, names ...string) bool {
	return slices.ContainsFunc(tools, func(t chat.ToolSpec) bool { return slices.Contains(names, t.Name) })
}
