package lock

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tutti/tutti/internal/guard/policy"
)

// WatchGit returns what lists the hooks and settings that git has gained since.
// Landlock cannot keep a script from them, no diff shows them, and a person's
// next git command would run them outside the lock.
func (w *Workspace) WatchGit() (gained func() []string) {
	dir := append(slices.Clip(w.git().dirs), filepath.Join(w.root, ".git"))[0]
	before := gitTriggers(dir)
	return func() (names []string) {
		for trigger := range gitTriggers(dir) {
			if !before[trigger] {
				names = append(names, trigger.name)
			}
		}
		slices.Sort(names)
		return slices.Compact(names)
	}
}

// trigger is one state of a hook or a setting.
type trigger struct{ name, state string }

func gitTriggers(dir string) map[trigger]bool {
	found := map[trigger]bool{}
	hooks, _ := os.ReadDir(filepath.Join(dir, "hooks")) // git could not run them either
	for _, hook := range hooks {
		path := filepath.Join(dir, "hooks", hook.Name())
		if strings.HasSuffix(path, ".sample") {
			continue
		}
		if info, err := os.Stat(path); err == nil {
			found[trigger{path, fmt.Sprint(info.Mode(), info.Size(), readSmall(path))}] = true
		}
	}
	for _, name := range []string{"config", "config.worktree"} {
		noteSettings(found, filepath.Join(dir, name))
	}
	return found
}

func noteSettings(found map[trigger]bool, config string) {
	section := ""
	for line := range strings.Lines(readSmall(config)) {
		if header, isHeader := strings.CutPrefix(strings.TrimSpace(line), "["); isHeader {
			section, line, _ = strings.Cut(header, "]")
			section = strings.NewReplacer(` "`, ".", `"`, "").Replace(section)
		}
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		if key := strings.ToLower(section + "." + strings.TrimSpace(name)); strings.IndexAny(name+"#", "#;") > 0 && !policy.IsRoutineSetting(key) {
			found[trigger{key + " in " + config, strings.TrimSpace(value)}] = true
		}
	}
}
