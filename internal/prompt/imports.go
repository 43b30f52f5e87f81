package prompt

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/config/userfile"
	"github.com/tutti/tutti/internal/guard"
)

// maxImportDepth and maxImports bound what the instruction files bring in together.
const (
	maxImportDepth = 5
	maxImports     = 50
)

// importsOf returns the files that a text names as @PATH outside code. They are
// only Markdown, so that a repository cannot put a file such as .env in the prompt.
func (l *loader) importsOf(places config.Places, file instructionFile, text string, most int) (imports []instructionFile) {
	if !strings.Contains(text, "@") || file.depth == maxImportDepth {
		return nil
	}
	fenced := false
	for i, line := range strings.Split(text, "\n") {
		if strings.HasPrefix(strings.TrimSpace(line), "```") {
			fenced = !fenced
		}
		for j, piece := range strings.Split(line, "`") {
			for word := range strings.FieldsSeq(piece) {
				name, ok := strings.CutPrefix(strings.TrimRight(word, ".,;:)"), "@")
				if !ok || fenced || j%2 == 1 || filepath.Ext(name) == "" {
					continue
				}
				path := filepath.Join(filepath.Dir(file.path()), name)
				if below, ok := strings.CutPrefix(name, "~/"); ok {
					path = filepath.Join(places.UserHome, below)
				} else if filepath.IsAbs(name) {
					path = filepath.Clean(name)
				}
				folder, err := importFolder(places, file, path)
				if err == nil && len(imports) == most {
					err = fmt.Errorf("instructions have %d imports in all", maxImports)
				}
				if err != nil {
					l.note(true, userfile.Field{Path: file.path(), Line: i + 1}.Errorf("@%s is not imported: %v", name, err))
				} else {
					imports = append(imports, instructionFile{folder: folder, name: filepath.Base(path), own: file.own, imports: true, depth: file.depth + 1})
				}
			}
		}
	}
	return imports
}

func importFolder(places config.Places, by instructionFile, path string) (userfile.Folder, error) {
	real, err := filepath.EvalSymlinks(path)
	below, inside := guard.Within(places.Root, filepath.Dir(path))
	switch {
	case err != nil:
		return userfile.Folder{}, fmt.Errorf("there is no file %s", path)
	case !strings.EqualFold(filepath.Ext(real), ".md"):
		return userfile.Folder{}, fmt.Errorf("only Markdown files are; the agent can read %s itself", path)
	case by.own:
		return userfile.Own(filepath.Dir(path)), nil
	case !inside:
		return userfile.Folder{}, fmt.Errorf("%s is outside the repository; import it from your own CLAUDE.md", path)
	}
	return userfile.Repository(places.Root).Sub(below), nil
}
