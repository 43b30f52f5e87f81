//go:build linux

package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/tutti/tutti/rig/standin"
)

// searches are over Go's own source tree. Each must find the text beside it.
var searches = []struct{ tool, pattern, finds string }{
	{"grep", "ErrUnexpectedEOF", "archive/tar"},
	{"grep", "internal error", "internal error"},
	{"grep", "return nil", "return nil"},
	{"grep", "(?i)deadline exceeded", "context"},
	{"grep", "(?i)session", "ession"},
	{"grep", `func \(\w+ \*Server\) \w+\(`, "*Server"},
	{"grep", `^func \w+Handler\w*\(`, "Handler"},
	{"grep", "TODO|FIXME|XXX|HACK", "TODO"},
	{"grep", `[A-Z]{12}\d{3}`, ".go"},
	{"glob", "**/*_test.go", "_test.go"},
}

// search times the grep and glob tools from the reply to the next request, and then ripgrep from start to end.
func search() scenario {
	ask := func(_ *driver, _ scratch, i int) standin.Call {
		return call(searches[i/tries].tool, object{"pattern": searches[i/tries].pattern})
	}
	s := sequence("search", tries*len(searches), ask, func(i int) string { return searches[i/tries].finds },
		func(t *trial, entries []standin.Entry) (figures []Metric, err error) {
			rg, err := lookPath("rg", filepath.SplitList(t.peer.searchPath))
			if err != nil {
				return nil, fmt.Errorf("%w: it needs rg", errUnsupported)
			}
			for i, s := range searches {
				flags := []string{"--no-config", "--hidden", "-n", "-e", s.pattern, "."}
				if s.tool == "glob" {
					flags = []string{"--no-config", "--hidden", "--files", "-g", s.pattern, "."}
				}
				theirs, err := timed("ripgrep for "+s.tool+" ms: "+s.pattern, func(int) (time.Duration, error) {
					_, whole, err := timeCommand(t.place.command(t.peer.searchPath, rg, flags...), s.finds)
					return whole, err
				})
				if err != nil {
					return nil, err
				}
				figures = append(figures, lower(s.tool+" ms: "+s.pattern, median(gaps(entries)[i*tries:][:tries])), theirs)
			}
			return figures, nil
		})
	s.own, s.fixture = true, &fixture{name: "go-source", fill: copyGoSource}
	return s
}

func copyGoSource(place scratch) error {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err == nil {
		err = os.CopyFS(place.repo(), os.DirFS(filepath.Join(strings.TrimSpace(string(root)), "src")))
	}
	if err != nil {
		return err
	}
	return place.commit()
}

// gigabyte has a command print that much. The model must get its first line and its last.
func gigabyte() scenario {
	flood := func(d *driver, _ scratch, _ int) standin.Call {
		return d.shell("echo the  head; yes 'the quick brown fox jumps over a lazy old dog' | head -c 1G; echo; echo the  tail")
	}
	s := sequence("gigabyte", 1, flood, func(int) string { return "the head\nthe tail" }, func(t *trial, entries []standin.Entry) ([]Metric, error) {
		return append([]Metric{lower("gap ms", gaps(entries)[0])}, t.resources()...), nil
	})
	s.own = true
	return s
}

// repository is a turn among n files, whose one command writes and so waits for the undo snapshot.
func repository(n int) scenario {
	write := func(d *driver, _ scratch, _ int) standin.Call {
		return d.shell("date +%N > stamp && echo was  written")
	}
	s := sequence(fmt.Sprint("repository-", n), 1, write, func(int) string { return "was written" }, func(t *trial, entries []standin.Entry) ([]Metric, error) {
		return []Metric{
			lower("first request ms", ms(entries[0].ArrivalNS-t.startNS)), lower("gap ms", gaps(entries)[0]), lower("wall ms", ms(t.endNS-t.startNS)),
		}, nil
	})
	s.own, s.brief, s.fixture = true, true, &fixture{name: s.name, files: n}
	return s
}
