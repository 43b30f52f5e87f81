package prompt

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/config/userfile"
	"github.com/tutti/tutti/internal/excerpt"
	"github.com/tutti/tutti/internal/guard"
)

const instructionsLead = "Follow these. Where they disagree the later file wins, and the user's own words win over all."

type instructionFile struct {
	folder userfile.Folder
	name   string
	// own is set for the user's, imports for one that can name others, and rule for one of .claude/rules.
	own, imports, rule bool
	// depth counts the imports that led to it.
	depth int
}

func (f instructionFile) path() string { return f.folder.Path(f.name) }

// instructions joins the AGENTS.md and CLAUDE.md files that apply in dir, the
// nearest last. The nearest are also the first to get room.
func (l *loader) instructions(places config.Places, dir string) string {
	var sections []string
	seen, importsLeft, room := map[string]bool{"": true}, maxImports, instructionRoom{loader: l, bytes: maxLayer}
	for _, level := range slices.Backward(l.instructionLevels(places, dir)) {
		var found []string
		for i := 0; i < len(level); i++ {
			file := level[i]
			text, cut, err := file.folder.Read(file.name, maxLayer)
			l.warn(err)
			if file.imports && !seen[file.path()] {
				imports := l.importsOf(places, file, text, importsLeft)
				seen[file.path()], importsLeft, level = true, importsLeft-len(imports), slices.Insert(level, i+1, imports...)
			}
			if file.rule {
				text = scoped(file.name, text)
			}
			if text = strings.TrimSpace(text); !seen[text] {
				seen[text], found = true, append(found, room.section(file, text, cut))
			}
		}
		sections = append(found, sections...)
	}
	if len(sections) == 0 {
		return ""
	}
	return instructionsLead + "\n\n" + paragraphs(sections)
}

// instructionRoom is what the files so far leave of the instructions' limit.
type instructionRoom struct {
	*loader
	bytes int
	// spent is set once a rule or an import has been cut.
	spent bool
}

// section returns as much of a file as fits, under its path. There may be thousands
// of rules and imports, so their paths take room too, and one warning stands for all.
func (r *instructionRoom) section(file instructionFile, text string, cut bool) string {
	heading, oneOfMany := "## "+file.path()+"\n", file.rule || file.depth > 0
	if oneOfMany {
		r.bytes -= len(heading)
	}
	kept := excerpt.Head(text, r.bytes)
	if r.bytes -= len(kept); !cut && len(kept) == len(text) {
		return heading + kept
	}
	leftOut := oneOfMany && r.spent
	r.note(leftOut, fmt.Errorf("%s: only %d bytes are in the prompt, since instructions get %d KiB in all; shorten them", file.path(), len(kept), maxLayer>>10))
	if r.bytes, r.spent = 0, r.spent || oneOfMany; leftOut {
		return ""
	}
	return heading + kept + cutMark
}

// instructionLevels lists the files of the home, then of each directory from
// the root down to dir. A dir outside the repository gets those of the root.
func (l *loader) instructionLevels(places config.Places, dir string) [][]instructionFile {
	in := func(folder userfile.Folder) []instructionFile {
		return []instructionFile{{folder: folder, name: "AGENTS.md"}, {folder: folder, name: "CLAUDE.md", imports: true}, {folder: folder, name: "CLAUDE.local.md", imports: true}}
	}
	inClaude := func(folder userfile.Folder, own bool) []instructionFile {
		files := []instructionFile{{folder: folder, name: "CLAUDE.md", own: own, imports: true}}
		for _, name := range l.markdownIn(folder.Sub("rules")) {
			files = append(files, instructionFile{folder: folder.Sub("rules"), name: name, rule: true})
		}
		return files
	}
	folder := userfile.Repository(places.Root)
	levels := [][]instructionFile{
		append(inClaude(userfile.Own(places.Claude), true), instructionFile{folder: userfile.Own(places.Home), name: "AGENTS.md"}),
		append(in(folder), inClaude(places.ClaudeProject(), false)...),
	}
	if below, inside := guard.Within(places.Root, dir); inside && below != "." {
		for name := range strings.SplitSeq(below, string(filepath.Separator)) {
			folder = folder.Sub(name)
			levels = append(levels, in(folder))
		}
	}
	return levels
}

// scoped replaces a file of .claude/rules that is for certain paths with a pointer to it.
func scoped(path, text string) string {
	front, body, err := splitDocument(path, text)
	if err != nil || front == nil {
		return text
	}
	for i, line := range front {
		if strings.HasPrefix(line, "paths:") {
			return "Read this file before you work on these " + strings.Join(front[i:], "\n")
		}
	}
	return body
}
