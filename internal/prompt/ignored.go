package prompt

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/config/userfile"
	"github.com/tutti/tutti/internal/memory"
)

// Ignored lists what the files hold that has no effect, and the warnings about
// instructions, profiles, skills and commands.
func Ignored(places config.Places) (ignored, warnings []string) {
	l := loader{}
	l.instructions(places, places.Dir)
	l.profiles(places)
	skills := l.personalSkills(places, memory.Open(places, nil))
	for _, command := range l.commands(places) {
		skills = append(skills, Skill{Path: command.Path})
	}
	for _, file := range skills {
		text, _, _ := userfile.Own(filepath.Dir(file.Path)).Read(filepath.Base(file.Path), maxLayer) // it has just loaded
		l.noteKeys(file.Path, text)
	}
	return l.ignored, l.warnings
}

// noteKeys notes the keys of a skill or a command that do something only in Claude Code.
func (l *loader) noteKeys(path, text string) {
	front, body, _ := splitDocument(path, text) // its reader reports a mistake
	for i, line := range front {
		if key, _, _ := strings.Cut(line, ":"); slices.Contains([]string{"allowed-tools", "disallowed-tools", "model", "effort", "context", "agent", "hooks", "paths"}, key) {
			l.note(true, userfile.Field{Path: path, Line: i + 1}.Errorf("%s is ignored: the text runs in the conversation, with its model, mode and rules", key))
		}
	}
	if at := strings.Index(body, "!`"); at >= 0 {
		line := strings.Count(text[:len(text)-len(body)+at], "\n") + 1
		l.note(true, userfile.Field{Path: path, Line: line}.Errorf("!`command` is not run beforehand: the agent sees it, and can run it"))
	}
}
