package memory

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/tutti/tutti/internal/excerpt"
)

const (
	// SkillFile is the file that makes a folder a skill.
	SkillFile  = "SKILL.md"
	recordFile = "receipts.json"

	// MaxBody bounds a learnt skill's body, in bytes.
	MaxBody        = 8 << 10
	maxDescription = 400
	// maxSlug leaves room for two suffixes within the format's 64 characters.
	maxSlug = 48
)

// ErrRefused says that Learn left a draft out on purpose, and would do so again.
var ErrRefused = errors.New("the skill was not kept")

// Draft is a skill as a trainer wrote it.
type Draft struct {
	Name, Description, Body, Group string
	// AntiPattern says that it describes what failed.
	AntiPattern bool
}

// Learnt is a skill that tutti wrote.
type Learnt struct {
	// Path is its SKILL.md, and Text the whole of that.
	Name, Path, Text string
	Record
}

// Edited reports whether a person has changed the skill's file.
func (l Learnt) Edited() bool { return l.Text != "" && digest(l.Text) != l.Current().Digest }

// Skills lists the project's learnt skills by name, the retired ones too, and the
// problems of those that could not be read.
func (h *Home) Skills() (skills []Learnt, problems []error) {
	names, err := list(filepath.Join(h.project, "skills"))
	if err != nil {
		problems = append(problems, err)
	}
	for _, name := range names {
		if skill, err := h.learnt(name); err != nil {
			problems = append(problems, err)
		} else if skill.Text != "" {
			skills = append(skills, skill)
		}
	}
	return skills, problems
}

// learnt returns one with no Text if there is none.
func (h *Home) learnt(name string) (skill Learnt, err error) {
	skill = Learnt{Name: name, Path: h.learntPath(name, SkillFile)}
	if skill.Text, err = readText(skill.Path); err == nil && skill.Text != "" {
		skill.Record, err = readRecord(h.learntPath(name, recordFile))
	}
	return skill, err
}

func (h *Home) learntPath(name, file string) string {
	return filepath.Join(h.Folder(name), file)
}

// Learn keeps a draft as a new skill, or as the next version of its near-duplicate,
// which stays retired if it is. Taken reports the names of people's skills; a draft
// with such a name gets a suffix. An empty draft, and one whose near-duplicate a
// person has edited, give ErrRefused.
func (h *Home) Learn(draft Draft, origin Origin, taken func(name string) bool) (skill Learnt, err error) {
	if origin.ID == "" {
		return Learnt{}, errors.New("a skill's origin needs an id")
	}
	if draft = h.cleanDraft(draft); draft.Description == "" || draft.Body == "" {
		return Learnt{}, fmt.Errorf("%w: it needs a description and a body", ErrRefused)
	}
	if taken == nil {
		taken = func(string) bool { return false }
	}
	origin.Time = orNow(origin.Time)
	err = h.locked(func() (err error) {
		all, _ := h.Skills() // a broken one matters only if the draft has its name, and then placeFor fails
		for _, skill = range all {
			if slices.ContainsFunc(skill.Versions, func(v Version) bool { return v.ID == origin.ID }) {
				return nil
			}
		}
		if skill, err = h.placeFor(draft, all, taken); err != nil {
			return err
		}
		if standing := skill.Standing(origin.Time); !origin.Checked && !draft.AntiPattern && !standing.Retired && standing.Families != nil {
			return fmt.Errorf("%w: %s has passed a check, and this work has not", ErrRefused, skill.Name) // it would inherit those receipts
		}
		defer h.keepSummaries()
		return h.addVersion(&skill, draft, origin)
	})
	if err != nil {
		return Learnt{}, err
	}
	return skill, nil
}

func (h *Home) cleanDraft(d Draft) Draft {
	d.Description = h.cleanLine(d.Description, maxDescription)
	d.Body = strings.TrimSpace(excerpt.Head(h.clean(d.Body), MaxBody))
	d.Group = slug(h.clean(d.Group))
	if d.Name = slug(h.clean(d.Name)); d.Name == "" {
		d.Name = "skill-" + digest(d.Description)
	}
	return d
}

// placeFor returns the skill that the draft is the next version of, perhaps the first.
func (h *Home) placeFor(draft Draft, all []Learnt, taken func(string) bool) (Learnt, error) {
	name := draft.Name
	if taken(name) {
		name += "-learnt"
	}
	skill, err := h.learnt(name)
	if err == nil && len(skill.Versions) > 0 && skill.Current().AntiPattern != draft.AntiPattern {
		// A warning must not replace a procedure and inherit its standing, nor the reverse.
		name += map[bool]string{true: "-pitfalls", false: "-steps"}[draft.AntiPattern]
		skill, err = h.learnt(name)
	}
	if err != nil {
		return Learnt{}, err
	}
	if taken(name) {
		return Learnt{}, fmt.Errorf("%w: %s is the name of a person's skill", ErrRefused, name)
	}
	if skill.Text == "" {
		rivals := slices.DeleteFunc(all, func(l Learnt) bool { return taken(l.Name) || l.Current().AntiPattern != draft.AntiPattern })
		if twin, found := nearest(draft.file(name), rivals); found {
			return twin, nil
		}
	}
	return skill, nil
}

// addVersion writes the record last, so that after a crash the same call completes it.
func (h *Home) addVersion(skill *Learnt, draft Draft, origin Origin) error {
	archive := h.learntPath(skill.Name, filepath.Join("versions", strconv.Itoa(len(skill.Versions)+1)+".md"))
	if unfinished, _ := readText(archive); skill.Edited() && skill.Text != unfinished {
		return fmt.Errorf("%w: a person has edited %s", ErrRefused, skill.Path)
	}
	skill.Text = draft.file(skill.Name)
	skill.Versions = append(skill.Versions, Version{
		Origin: origin, Description: draft.Description, Group: draft.Group, AntiPattern: draft.AntiPattern, Digest: digest(skill.Text),
	})
	for _, path := range []string{archive, skill.Path} {
		if err := write(path, skill.Text); err != nil {
			return err
		}
	}
	return skill.save(h.learntPath(skill.Name, recordFile))
}

// file returns the text of a SKILL.md. YAML reads Go's quoting, and the body comes
// after the front matter has closed, so no draft can add a key.
func (d Draft) file(name string) string {
	return fmt.Sprintf("---\nname: %q\ndescription: %q\n---\n\n%s\n", name, d.Description, d.Body)
}

// slug makes a name as the Agent Skills format wants it: a-z, 0-9 and single hyphens.
func slug(text string) string {
	ascii := strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Mn, r) {
			return -1
		} else if r > unicode.MaxASCII {
			return ' '
		}
		return r
	}, norm.NFKD.String(text))
	return strings.TrimRight(excerpt.Head(strings.Join(words(ascii), "-"), maxSlug), "-")
}

// Folder returns the folder of a learnt skill.
func (h *Home) Folder(name string) string { return filepath.Join(h.project, "skills", fileName(name)) }
