package files

import (
	"slices"
	"strings"
)

// document is a file's content together with its text as read shows it: with
// no byte order mark and only LF endings. Edits match the text, and are applied
// to the content.
type document struct {
	content, text string
	markBytes     int
	// returns holds the offset in text of each LF that is CRLF in content.
	returns []int
}

func newDocument(content string) document {
	doc := document{content: content, text: plain(content), returns: occurrences(content, "\r\n", false)}
	if strings.HasPrefix(content, byteOrderMark) {
		doc.markBytes = len(byteOrderMark)
	}
	for i := range doc.returns {
		doc.returns[i] -= doc.markBytes + i
	}
	return doc
}

func plain(content string) string { return unixEndings(strings.TrimPrefix(content, byteOrderMark)) }

func unixEndings(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

func (d document) lineAt(offset int) int { return 1 + strings.Count(d.text[:offset], "\n") }

func (d document) contentOffset(offset int) int {
	returnsBefore, _ := slices.BinarySearch(d.returns, offset)
	return d.markBytes + offset + returnsBefore
}

// usesCRLF reports how the line at offset ends or, if it does not, the one before.
func (d document) usesCRLF(offset int) bool {
	if len(d.returns) == 0 {
		return false
	}
	end := offset + strings.IndexByte(d.text[offset:], '\n')
	if end < offset {
		end = strings.LastIndexByte(d.text, '\n')
	}
	_, found := slices.BinarySearch(d.returns, end)
	return found
}

// replace returns the content with old replaced at each of starts. What old and
// replacement share at either end keeps its bytes, and so its line endings.
func (d document) replace(starts []int, old, replacement string) string {
	head := commonPrefix(old, replacement)
	tail := commonSuffix(old[head:], replacement[head:])
	middle := replacement[head : len(replacement)-tail]

	var out strings.Builder
	out.Grow(len(d.content))
	copied := 0
	for _, start := range starts {
		out.WriteString(d.content[copied:d.contentOffset(start+head)])
		if strings.Contains(middle, "\n") && d.usesCRLF(start) {
			out.WriteString(strings.ReplaceAll(middle, "\n", "\r\n"))
		} else {
			out.WriteString(middle)
		}
		copied = d.contentOffset(start + len(old) - tail)
	}
	out.WriteString(d.content[copied:])
	return out.String()
}

func commonPrefix(a, b string) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

func commonSuffix(a, b string) (n int) {
	for n < min(len(a), len(b)) && a[len(a)-1-n] == b[len(b)-1-n] {
		n++
	}
	return n
}

// inFormOf gives text the byte order mark and the CRLF of the content that it
// replaces, since read shows neither. To write the same text is to ask for its form.
func inFormOf(content, text string) string {
	if text == "" || plain(content) == plain(text) {
		return text
	}
	if returns := strings.Count(content, "\r\n"); 2*returns > strings.Count(content, "\n") && !strings.Contains(text, "\r") {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	if strings.HasPrefix(content, byteOrderMark) && !strings.HasPrefix(text, byteOrderMark) {
		text = byteOrderMark + text
	}
	return text
}
