package prompt

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/config/userfile"
	"github.com/tutti/tutti/internal/excerpt"
)

const instructionsLead = "Follow these. Where they disagree the later file wins, and the user's own words win over all."

type instructionFile struct {
	folder userfile.Folder
	name   string
}

// instructions joins the AGENTS.md and CLAUDE.md files that apply in dir, the
// nearest last. The nearest are also the first to get room.
func (l *loader) instructions(places config.Places, dir string) string {
	var sections []string
	seen := map[string]bool{"": true}
	room := maxLayer
	for _, level := range slices.Backward(instructionLevels(places, dir)) {
		var found []string
		for _, file := range level {
			text, cut, err := file.folder.Read(file.name, maxLayer)
			l.warn(err)
			if text = strings.TrimSpace(text); seen[text] {
				continue
			}
			seen[text] = true
			path, kept := file.folder.Path(file.name), excerpt.Head(text, room)
			room -= len(kept)
			if cut || len(kept) < len(text) {
				l.warn(fmt.Errorf("%s: only %d bytes are in the prompt, since instructions get %d KiB in all; shorten them", path, len(kept), maxLayer>>10))
				kept, room = kept+cutMark, 0
			}
			found = append(found, "## "+path+"\n"+kept)
		}
		sections = append(found, sections...)
	}
	if len(sections) == 0 {
		return ""
	}
	return instructionsLead + "\n\n" + paragraphs(sections)
}

// instructionLevels lists the files of the home, then of each directory from
// the root down to dir. A dir outside the repository gets those of the root.
func instructionLevels(places config.Places, dir string) [][]instructionFile {
	in := func(folder userfile.Folder) []instructionFile {
		return []instructionFile{{folder, "AGENTS.md"}, {folder, "CLAUDE.md"}}
	}
	folder := userfile.Repository(places.Root)
	levels := [][]instructionFile{{{userfile.Own(places.Home), "AGENTS.md"}}, in(folder)}
	if below, err := filepath.Rel(places.Root, dir); err == nil && below != "." && filepath.IsLocal(below) {
		for name := range strings.SplitSeq(below, string(filepath.Separator)) {
			folder = folder.Sub(name)
			levels = append(levels, in(folder))
		}
	}
	return levels
}
