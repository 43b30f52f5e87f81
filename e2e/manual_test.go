//go:build unix

package e2e

import (
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestManual(t *testing.T) {
	t.Parallel()
	pages := manual(t)
	for name := range preparations {
		if !slices.ContainsFunc(pages, func(p page) bool { return p.name == name && p.examples != nil }) {
			t.Errorf("onPage prepares %s, which has no examples", name)
		}
	}
	for _, p := range pages {
		t.Run(p.name, func(t *testing.T) {
			checkLinks(t, p)
			checkMentions(t, p)
			if p.examples != nil {
				newReader(t, p).follow()
			}
		})
	}
}

func TestTheIndexListsEveryPage(t *testing.T) {
	listed := readPage(t, "docs/README.md").links()
	for _, p := range manual(t) {
		if name, ok := strings.CutPrefix(p.name, "docs/"); ok && name != "README.md" && !slices.Contains(listed, name) {
			t.Errorf("docs/README.md has no link to %s", name)
		}
	}
}

func checkLinks(t *testing.T, p page) {
	for _, target := range p.links() {
		if strings.HasPrefix(target, "https://") {
			continue
		}
		name, anchor, _ := strings.Cut(target, "#")
		if name = path.Join(path.Dir(p.name), name); target[0] == '#' {
			name = p.name
		}
		if _, err := os.Stat("../" + name); err != nil {
			t.Errorf("%s links to %s, which is not there", p.name, target)
		} else if anchor != "" && !slices.Contains(readPage(t, name).anchors(), anchor) {
			t.Errorf("%s links to %s, which has no such heading", p.name, target)
		}
	}
}

var (
	commandWord = regexp.MustCompile(`^[a-z][a-z-]*$`)
	longFlag    = regexp.MustCompile(`^\[?--([a-z][a-z-]*)`)
)

// checkMentions looks up the commands and flags that the text names as `tutti …`.
func checkMentions(t *testing.T, p page) {
	for _, span := range codeSpan.FindAllString(p.prose, -1) {
		cmd, rest := tuttiCommand(strings.Fields(strings.Trim(span, "`")))
		if cmd == nil {
			continue
		}
		if len(rest) > 0 && commandWord.MatchString(rest[0]) && (!cmd.HasParent() || cmd.Use == cmd.Name()) {
			t.Errorf("%s: %s: %s has no command %s", p.name, span, cmd.CommandPath(), rest[0])
		}
		for _, word := range rest {
			if found := longFlag.FindStringSubmatch(word); found != nil && cmd.Flag(found[1]) == nil {
				t.Errorf("%s: %s: %s has no flag --%s", p.name, span, cmd.CommandPath(), found[1])
			}
		}
	}
}
