package prompt

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/config/userfile"
	"github.com/tutti/tutti/internal/excerpt"
	"github.com/tutti/tutti/internal/model/provider"
)

// profiles lets the project's override the user's, and tutti's own those of Claude Code.
func (l *loader) profiles(places config.Places) map[string]loadedProfile {
	profiles := map[string]loadedProfile{}
	for _, p := range builtInProfiles() {
		profiles[p.Name] = loadedProfile{Profile: p}
	}
	add := func(place userfile.Folder, foreign, project bool) {
		found := l.profilesIn(place.Sub("agents"), foreign)
		for _, name := range slices.Sorted(maps.Keys(found)) {
			if hidden := profiles[name].path; hidden != "" {
				l.note(true, fmt.Errorf("%s is ignored: %s has the same name", hidden, found[name].path))
			}
			loaded := found[name]
			loaded.FromProject = project
			profiles[name] = loaded
		}
	}
	add(userfile.Own(places.Claude), true, false)
	add(userfile.Own(places.Home), false, false)
	add(places.ClaudeProject(), true, true)
	add(places.Project(), false, true)
	return profiles
}

// profilesIn reads a folder, which with foreign set is Claude Code's.
func (l *loader) profilesIn(folder userfile.Folder, foreign bool) map[string]loadedProfile {
	profiles, sources := map[string]loadedProfile{}, map[string]string{}
	for _, file := range l.markdownIn(folder) {
		if !foreign && filepath.Dir(file) != "." {
			continue
		}
		stem := strings.TrimSuffix(strings.ToLower(filepath.Base(file)), ".md")
		text, cut, err := folder.Read(file, maxLayer)
		if foreign && err == nil && !strings.HasPrefix(strings.TrimSpace(text), "---") { // such as a README
			l.note(true, fmt.Errorf("%s is ignored: it has no front matter", folder.Path(file)))
			continue
		}
		name := cmp.Or(declaredName(text), stem)
		var p Profile
		if cut {
			err = tooLarge(folder.Path(file))
		} else if err == nil {
			p, err = l.parseProfile(folder.Path(file), stem, text, foreign)
			name = cmp.Or(p.Name, name)
		}
		if other, taken := sources[name]; taken && err == nil {
			err = fmt.Errorf("%s: %s has the same name; rename one", folder.Path(file), other)
		}
		if err != nil {
			p, err = Profile{}, fmt.Errorf("profile %q did not load: %w", name, err)
			l.warn(err)
		}
		profiles[name], sources[name] = loadedProfile{p, folder.Path(file), err}, file
	}
	return profiles
}

// declaredName finds the name that a file claims even if it does not parse.
func declaredName(text string) string {
	for line := range strings.Lines(strings.ToLower(text)) {
		if value, ok := strings.CutPrefix(line, "name:"); ok {
			value, _, _ = strings.Cut(value, " #")
			return strings.Trim(value, "\"' \t\n")
		}
	}
	return ""
}

func (l *loader) parseProfile(path, stem, text string, foreign bool) (Profile, error) {
	doc, err := parseDocument(path, text)
	if err != nil {
		return Profile{}, err
	}
	p := Profile{Body: doc.body}
	for _, field := range doc.fields {
		switch text := strings.ToLower(field.Text); {
		case field.Key == "name":
			p.Name, err = doc.text(field.Key)
		case field.Key == "description":
			p.Description, err = doc.text(field.Key)
		case field.Key == "model":
			p.Model, err = doc.text(field.Key)
		case foreign && strings.Contains(field.Key, "tool") && field.Kind != userfile.List && field.Kind != userfile.Mapping && text == "": // there, as if left out
		case field.Key == "tools", foreign && field.Key == "allowed-tools" && p.Tools == nil:
			field.Key = "tools"
			p.Tools, err = l.toolNames(field, foreign)
		case field.Key == "disallowedtools":
			p.Without, err = l.toolNames(field, foreign)
		case field.Key == "effort" && slices.Contains(provider.Efforts, text):
			p.Effort = text
		case field.Key == "isolation" && text == "worktree":
			p.Isolate = true
		case field.Key == "permissionmode" && text == "plan":
			p.ReadOnly = true
		case field.Key == "permissionmode" && text == "dontask", field.Key == "hooks" && field.Child("PreToolUse").Kind != userfile.Empty:
			p.ReadOnly = true
			l.note(foreign, field.Errorf("tutti cannot apply the limits that %s sets here, so this agent is held to mode read; move them to your settings", field.Key))
		case field.Key == "permissionmode":
			l.note(foreign, field.Errorf("permissionMode is ignored: an agent has its session's mode, or with plan the mode read"))
		case field.Key == "skills" && field.Kind != userfile.Empty:
			p.Body += "\n\nFirst load these skills: " + cmp.Or(field.Text, strings.Join(field.Texts(), ", "))
		case field.Key == "learn":
			var learns bool
			learns, err = doc.flag(field.Key, true)
			p.NoLearning = !learns
		case strings.Contains(field.Key, "tool"): // ignoring a restriction would grant every tool
			err = field.Errorf("unknown key %q; list the allowed tools under 'tools'", field.Key)
		default:
			l.note(foreign, field.Errorf("%q is ignored; a profile has name, description, model, effort, tools, disallowedTools, skills, learn, "+
				"permissionMode: plan and isolation: worktree", field.Key))
		}
		if err != nil {
			return Profile{}, err
		}
	}
	p.Name = strings.ToLower(cmp.Or(p.Name, stem))
	p.Description = excerpt.Line(p.Description, maxDescription)
	if strings.EqualFold(p.Model, "inherit") || foreign && p.Model == "default" {
		p.Model = ""
	}
	return p, nil
}
