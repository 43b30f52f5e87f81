package prompt

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/config/userfile"
	"github.com/tutti/tutti/internal/excerpt"
)

const (
	skillFile    = "SKILL.md"
	maxSkillName = 64
	skillsLead   = "When a task fits a skill, read its file first and follow it. Paths in it are relative to its folder."
)

type skillIndex struct {
	text string
	// outside lists the folders of the skills that are not the repository's.
	outside []string
}

type skill struct {
	name, description string
	// manual skills are for a person to invoke.
	manual bool
}

// skills indexes the project's skills, then the user's. The first of a name wins.
func (l *loader) skills(places config.Places) (index skillIndex) {
	repository, userHome := userfile.Repository(places.Root), userfile.Own(places.UserHome)
	if places.Root == places.UserHome {
		repository = userfile.Folder{}
	}
	project := []userfile.Folder{places.Project(), repository.Sub(".agents"), repository.Sub(".claude")}
	own := []userfile.Folder{userfile.Own(places.Home), userHome.Sub(".agents"), userHome.Sub(".claude")}

	var lines []string
	seen, room := map[string]bool{}, maxLayer
	for _, place := range slices.Concat(project, own) {
		names, err := place.Sub("skills").List()
		l.warn(err)
		for _, name := range names {
			folder := place.Sub("skills").Sub(name)
			s, err := readSkill(folder, name)
			l.warn(err)
			if s.name == "" || seen[s.name] {
				continue
			}
			if seen[s.name] = true; s.manual {
				continue
			}
			dir, err := filepath.EvalSymlinks(folder.Path(""))
			line := fmt.Sprintf("- %s: %s (%s)", s.name, s.description, filepath.Join(dir, skillFile))
			if err == nil && len(line) > room {
				err = fmt.Errorf("%s: left out, since the skill index gets %d KiB in all; remove some skills", folder.Path(skillFile), maxLayer>>10)
			}
			if l.warn(err); err != nil {
				continue
			}
			lines, room = append(lines, line), room-len(line)
			if slices.Contains(own, place) {
				index.outside = append(index.outside, dir)
			}
		}
	}
	if len(lines) > 0 {
		slices.Sort(lines)
		index.text = skillsLead + "\n" + strings.Join(lines, "\n")
	}
	return index
}

// readSkill returns the zero skill if the folder holds none.
func readSkill(folder userfile.Folder, folderName string) (skill, error) {
	path := folder.Path(skillFile)
	text, _, err := folder.Read(skillFile, maxLayer) // only the front matter is needed
	if err != nil || text == "" {
		return skill{}, err
	}
	doc, err := parseDocument(path, text)
	if err != nil {
		return skill{}, err
	}
	name, nameErr := doc.text("name")
	description, descriptionErr := doc.text("description")
	manual, manualErr := doc.text("disable-model-invocation")
	if err := errors.Join(nameErr, descriptionErr, manualErr); err != nil {
		return skill{}, err
	}
	if description == "" {
		return skill{}, &userfile.Error{Path: path, Line: 1, Message: "no description; add one that says when to use the skill"}
	}
	return skill{
		name:        excerpt.Line(strings.ToLower(cmp.Or(name, folderName)), maxSkillName),
		description: excerpt.Line(description, maxDescription),
		manual:      strings.EqualFold(manual, "true"),
	}, nil
}
