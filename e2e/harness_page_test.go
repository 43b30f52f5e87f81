//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// page is a Markdown file of the project, named from its root.
type page struct {
	name     string
	examples []example
	// prose is the text without the examples.
	prose string
}

// example is a fenced block. Its label is all that follows the opening fence.
type example struct {
	line        int
	label, text string
}

// file returns the name under which the example is to be saved, if its label gives one.
func (e example) file() string {
	if _, name, _ := strings.Cut(e.label, " "); strings.Contains(name, ".") {
		return name
	}
	return ""
}

// manual returns the pages whose examples are run.
func manual(t *testing.T) (pages []page) {
	for _, pattern := range []string{"*.md", "docs/*.md", "examples/*/*.md"} {
		for _, path := range glob("../" + pattern) {
			pages = append(pages, readPage(t, strings.TrimPrefix(path, "../")))
		}
	}
	return pages
}

var fence = regexp.MustCompile("^( *)(```+|~~~+)(.*)")

func readPage(t *testing.T, name string) page {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("..", name))
	must(t, err)
	p, opening := page{name: name}, []string(nil)
	for i, line := range strings.Split(string(data), "\n") {
		switch found := fence.FindStringSubmatch(line); {
		case opening == nil && found == nil:
			p.prose += line + "\n"
		case opening == nil:
			opening, p.examples = found, append(p.examples, example{line: i + 1, label: found[3]})
		case found != nil && found[2] == opening[2] && found[3] == "":
			opening = nil
		default:
			p.examples[len(p.examples)-1].text += strings.TrimPrefix(line, opening[1]) + "\n"
		}
	}
	if opening != nil {
		t.Fatalf("%s: a fence is not closed", name)
	}
	return p
}

var (
	codeSpan   = regexp.MustCompile("``[^\n]+?``|`[^`]+`")
	linkTarget = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading    = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInSlug  = regexp.MustCompile(`\]\([^)]*\)|[^\pL\pN _-]`)
)

func (p page) links() (targets []string) {
	for _, found := range linkTarget.FindAllStringSubmatch(codeSpan.ReplaceAllString(p.prose, ""), -1) {
		targets = append(targets, found[1])
	}
	return targets
}

// anchors are as GitHub makes them.
func (p page) anchors() (slugs []string) {
	for _, found := range heading.FindAllStringSubmatch(p.prose, -1) {
		slugs = append(slugs, strings.ReplaceAll(strings.ToLower(notInSlug.ReplaceAllString(found[1], "")), " ", "-"))
	}
	return slugs
}
