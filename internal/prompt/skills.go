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
	"github.com/tutti/tutti/internal/memory"
)

const maxSkillName = 64

// Source says where a skill comes from.
type Source string

// The sources, in the order in which they win a name.
const (
	FromProject Source = "project"
	FromUser    Source = "user"
	Learnt      Source = "learnt"
)

// Skill is a folder with a SKILL.md.
type Skill struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Path is the SKILL.md, with links to its folder resolved.
	Path   string `json:"path"`
	Source Source `json:"source"`
	// Manual keeps it from the model.
	Manual bool `json:"manual,omitempty"`
	// Edited is set for a learnt skill that a person has changed.
	Edited bool          `json:"edited,omitempty"`
	Record memory.Record `json:"receipts"`
	// Text is the body, below the front matter.
	Text string `json:"text"`

	// unlisted keeps it from the commands, where hint describes its arguments.
	unlisted bool
	hint     string
}

// withFolder returns the text of a person's skill as an agent gets it.
func (s Skill) withFolder() string {
	folder := filepath.Dir(s.Path)
	return fmt.Sprintf("Skill %s. Paths in it are relative to its folder, %s\n\n%s", s.Name, folder, strings.ReplaceAll(s.Text, "${CLAUDE_SKILL_DIR}", folder))
}

func (s Skill) offered() bool { return !s.Manual && !s.Record.Retired() }

// Skills reads the project's skills, the user's, then the learnt ones, retired or
// not. Only the first of a name is listed.
func Skills(places config.Places) (skills []Skill, warnings []string) {
	var l loader
	home := memory.Open(places, nil)
	skills = l.personalSkills(places, home)
	learnt, problems := home.Skills()
	l.warnOfAll(problems)
	for _, s := range learnt {
		skill, err := learntSkill(s)
		if l.warn(err); err == nil && !hasSkill(skills, s.Name) {
			skills = append(skills, skill)
		}
	}
	return skills, l.warnings
}

func hasSkill(skills []Skill, name string) bool {
	return slices.ContainsFunc(skills, func(s Skill) bool { return s.Name == name })
}

func (l *loader) personalSkills(places config.Places, home *memory.Home) (skills []Skill) {
	repository, userHome := userfile.Repository(places.Root), userfile.Own(places.UserHome)
	if places.Root == places.UserHome {
		repository = userfile.Folder{}
	}
	addFrom := func(source Source, folders ...userfile.Folder) {
		for _, folder := range folders {
			names, err := folder.Sub("skills").List()
			l.warn(err)
			for _, name := range names {
				s, err := ReadSkill(folder.Sub("skills").Sub(name))
				if s.Source = source; s.Name != "" && !hasSkill(skills, s.Name) {
					s.Record, err = home.PersonalRecord(s.Name)
					skills = append(skills, s)
				} else if s.Name == "" && err == nil {
					err = misplacedSkill(folder.Sub("skills"), name)
				}
				l.warn(err)
			}
		}
	}
	addFrom(FromProject, places.Project(), repository.Sub(".agents"), repository.Sub(".claude"))
	addFrom(FromUser, userfile.Own(places.Home), userHome.Sub(".agents"), userfile.Own(places.Claude))
	return skills
}

// misplacedSkill names a file that was meant as a skill, but is not where one is read.
func misplacedSkill(skills userfile.Folder, name string) error {
	files := []string{filepath.Join(name, "skill.md"), filepath.Join(name, "Skill.md")}
	if filepath.Ext(name) == ".md" {
		files = []string{name}
	}
	for _, file := range files {
		if text, _, _ := skills.Read(file, maxLayer); strings.HasPrefix(text, "---") {
			return fmt.Errorf("%s is not read; move it to %s", skills.Path(file), filepath.Join(strings.TrimSuffix(name, ".md"), memory.SkillFile))
		}
	}
	return nil
}

// ReadSkill returns the zero Skill if the folder holds none.
func ReadSkill(folder userfile.Folder) (Skill, error) {
	text, cut, err := folder.Read(memory.SkillFile, maxLayer)
	if err != nil || strings.TrimSpace(text) == "" {
		return Skill{}, err
	}
	if cut {
		text += cutMark
	}
	s, err := parseSkill(folder.Path(memory.SkillFile), text)
	if err != nil {
		return Skill{}, err
	}
	dir, err := filepath.EvalSymlinks(folder.Path(""))
	if err != nil {
		return Skill{}, err
	}
	s.Path = filepath.Join(dir, memory.SkillFile)
	return s, nil
}

func learntSkill(l memory.Learnt) (Skill, error) {
	s, err := parseSkill(l.Path, l.Text)
	s.Name, s.Path, s.Source, s.Edited, s.Record = l.Name, l.Path, Learnt, l.Edited(), l.Record
	return s, err
}

func parseSkill(path, text string) (Skill, error) {
	doc, err := parseDocument(path, text)
	if err != nil {
		return Skill{}, err
	}
	hint, _ := doc.text("argument-hint")          // one that YAML takes for a list is no reason to lose the skill
	listed, _ := doc.flag("user-invocable", true) // nor is this
	name, nameErr := doc.text("name")
	description, descriptionErr := doc.text("description")
	manual, manualErr := doc.flag("disable-model-invocation", false)
	if err := errors.Join(nameErr, descriptionErr, manualErr); err != nil {
		return Skill{}, err
	}
	if description == "" {
		return Skill{}, &userfile.Error{Path: path, Line: 1, Message: "no description; add one that says when to use the skill"}
	}
	return Skill{
		Name:        excerpt.Line(strings.ToLower(cmp.Or(name, filepath.Base(filepath.Dir(path)))), maxSkillName),
		Description: excerpt.Line(description, maxDescription),
		Manual:      manual,
		Text:        doc.body,
		unlisted:    !listed,
		hint:        excerpt.Line(hint, maxDescription),
	}, nil
}

// FindSkill returns the skill of that name, in any letter case, or an error that
// lists near names.
func FindSkill(skills []Skill, name string) (Skill, error) {
	name = excerpt.Line(strings.ToLower(name), maxSkillName+len("…"))
	var names []string
	for _, s := range skills {
		if s.Name == name {
			return s, nil
		}
		names = append(names, s.Name)
	}
	if len(names) == 0 {
		return Skill{}, fmt.Errorf("no skill named %q; there are none here", name)
	}
	// Scoring each run of three letters finds a name despite a typing mistake.
	score := map[string]int{}
	for letters, i := []rune(name), 0; i < len(letters); i++ {
		for _, other := range names {
			if strings.Contains(other, string(letters[i:min(i+3, len(letters))])) {
				score[other] += min(3, len(letters)-i)
			}
		}
	}
	slices.SortStableFunc(names, func(a, b string) int { return score[b] - score[a] })
	return Skill{}, fmt.Errorf("no skill named %q; the nearest are %s", name, strings.Join(names[:min(len(names), 5)], ", "))
}
