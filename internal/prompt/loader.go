package prompt

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/tutti/tutti/internal/config/userfile"
)

// loader reads files and gathers warnings.
type loader struct {
	warnings []string
	// ignored is what is not worth a warning at each run.
	ignored []string
}

func (l *loader) warn(err error) {
	if err != nil {
		l.warnings = append(l.warnings, err.Error())
	}
}

func (l *loader) warnOfAll(problems []error) {
	for _, problem := range problems {
		l.warn(problem)
	}
}

// note is warn, or with quiet only lists the problem, as for a foreign file, in which much is not meant for tutti.
func (l *loader) note(quiet bool, err error) {
	if quiet {
		l.ignored = append(l.ignored, err.Error())
	} else {
		l.warn(err)
	}
}

func tooLarge(path string) error {
	return fmt.Errorf("%s: larger than %d KiB; shorten it", path, maxLayer>>10)
}

const cutMark = "\n[… the rest of this file is left out …]"

func (l *loader) layer(folder userfile.Folder, name string) string {
	text, cut, err := folder.Read(name, maxLayer)
	l.warn(err)
	if cut {
		l.warn(fmt.Errorf("%s: only the first %d KiB are in the prompt; shorten it", folder.Path(name), maxLayer>>10))
		text += cutMark
	}
	return strings.TrimSpace(text)
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// markdownIn lists the Markdown files of a folder and of those below it.
func (l *loader) markdownIn(folder userfile.Folder) (files []string) {
	const maxDepth, maxFolders = 4, 100
	folders := []string{""}
	for i := 0; i < min(len(folders), maxFolders); i++ {
		names, err := folder.Sub(folders[i]).List()
		l.warn(err)
		for _, name := range names {
			path := filepath.Join(folders[i], name)
			if strings.EqualFold(filepath.Ext(name), ".md") {
				files = append(files, path)
			} else if isFolder(folder.Path(path)) && strings.Count(path, string(filepath.Separator)) < maxDepth {
				folders = append(folders, path)
			}
		}
	}
	return files
}
