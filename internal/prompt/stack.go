// Package prompt builds system prompts from the built-in text and the user's
// and the project's files, and holds the profiles of sub-agents.
//
// The same files give the same bytes, so that the provider's cache hits. A file
// that exists but cannot be used gives a warning; none is skipped in silence.
package prompt

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/config/userfile"
	"github.com/tutti/tutti/internal/guard"
	"github.com/tutti/tutti/internal/memory"
)

// maxLayer is the most that one file, or all instruction files together, add.
const maxLayer = 32 << 10

// Stack is the layers of the system prompt. It is safe for concurrent use.
type Stack struct {
	places config.Places
	date   string

	identity, user, memory string
	character              []string // the souls, then the personality
	instructions           string   // for places.Dir
	skills                 skillIndex
	notes                  *notebook
	profiles               map[string]loadedProfile
}

// Load reads the layers and the profiles, and returns warnings about the files
// that it had to cut or leave out. Personality is text for the prompt.
func Load(places config.Places, personality string, now time.Time) (*Stack, []string, error) {
	if _, err := os.Stat(places.Root); err != nil {
		return nil, nil, fmt.Errorf("read the project's instructions: %w", err)
	}
	var l loader
	home, project, kept := userfile.Own(places.Home), places.Project(), memory.Open(places, nil)
	stack := &Stack{
		places:       places,
		date:         now.Format(time.DateOnly),
		identity:     cmp.Or(l.layer(project, "SYSTEM.md"), l.layer(home, "SYSTEM.md"), builtInIdentity()),
		character:    []string{l.layer(home, "SOUL.md"), l.layer(project, "SOUL.md"), personality},
		user:         l.layer(home, "USER.md"),
		memory:       l.layer(home, "MEMORY.md"),
		instructions: l.instructions(places, places.Dir),
		skills:       l.index(places, kept, now),
		notes:        l.notebook(kept),
		profiles:     l.profiles(places),
	}
	return stack, l.warnings, nil
}

// Build returns the prompt of an agent that works in dir, held to root: the
// repository or a worktree of it. Both are absolute.
func (s *Stack) Build(p Profile, root, dir string, tools []chat.ToolSpec, reader Reader) *chat.Prompt {
	instructions, original, note := s.instructions, dir, ""
	if below, inside := guard.Within(root, dir); inside && root != s.places.Root {
		// The instructions are the repository's, so that isolated siblings share a cache.
		original = filepath.Join(s.places.Root, below)
		note = fmt.Sprintf("\nThis root is a private worktree. Where you are given a path under %s, use the same path under this root.", s.places.Root)
	}
	if original != s.places.Dir {
		instructions = new(loader).instructions(s.places, original)
	}
	return chat.Prompt{
		System: paragraphs(slices.Concat([]string{s.identity}, rules(tools), s.character, []string{
			titled("Your role", p.Body),
			titled("About the user", s.user),
			titled("Project instructions", instructions),
			titled("Skills", s.skills.text(tools, reader)),
			titled("Memory", s.memory),
		})),
		Context: fmt.Sprintf("Date: %s\nWorking directory: %s\nRepository root: %s\nPlatform: %s/%s%s%s",
			s.date, dir, root, runtime.GOOS, runtime.GOARCH, note, s.notes.text(reader)),
		Date:  s.date,
		Tools: tools,
	}.Sealed()
}

func titled(title, text string) string {
	if strings.TrimSpace(text) == "" {
		return ""
	}
	return "# " + title + "\n" + text
}

func paragraphs(texts []string) string {
	var kept []string
	for _, text := range texts {
		if text = strings.TrimSpace(text); text != "" {
			kept = append(kept, text)
		}
	}
	return strings.Join(kept, "\n\n")
}
