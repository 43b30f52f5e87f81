package fetch

import (
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// A few bytes of HTML can stand for gigabytes of Markdown, and the converter
// cannot be stopped. Past these, a page is given as plain text.
const (
	// maxCopies bounds the tags that the parser opens again in later blocks.
	maxCopies = 2_000_000
	// maxWork is about the bytes that the converter may copy; a table's cell counts as cellWork.
	maxWork, cellWork = 128 << 20, 256
)

// parsesCheaply errs towards no: it takes each block to copy every unclosed tag.
func parsesCheaply(source string) bool {
	styles := []atom.Atom{atom.B, atom.Big, atom.Code, atom.Em, atom.Font, atom.I, atom.S, atom.Small, atom.Strike, atom.Strong, atom.Tt, atom.U}
	open, total, copies := map[atom.Atom]int{}, 0, 0
	for tokens := html.NewTokenizer(strings.NewReader(source)); copies <= maxCopies; copies += total {
		kind := tokens.Next()
		name, _ := tokens.TagName()
		switch tag := atom.Lookup(name); {
		case kind == html.ErrorToken:
			return true
		case !slices.Contains(styles, tag):
		case kind != html.EndTagToken:
			open[tag], total = open[tag]+1, total+1
		case open[tag] > 0:
			open[tag], total = open[tag]-1, total-1
		}
	}
	return false
}

// work estimates the cost of converting a node. Each tag around a text copies
// it, and each quote or list puts a longer mark before each of its lines.
func work(node *html.Node, address string, depth, indents int) (total int) {
	size := len(node.Data)
	for _, a := range node.Attr {
		if a.Key == "href" || a.Key == "src" || a.Key == "alt" || a.Key == "title" {
			size += 4 * (len(address) + len(a.Val))
		}
	}
	total = size*(1+depth/4) + 8*indents*indents*(1+strings.Count(node.Data, "\n"))
	switch node.DataAtom {
	case atom.Blockquote, atom.Ul, atom.Ol:
		indents++
	case atom.Table:
		total += cellWork * cells(node)
	}
	for child := node.FirstChild; child != nil && total <= maxWork; child = child.NextSibling {
		total += work(child, address, depth+1, indents)
	}
	return total
}

// cells returns at least as many as a table has once its spans and short rows are filled in.
func cells(table *html.Node) int {
	var rows, widest, spanned, deepest int
	for row := range table.Descendants() {
		if row.DataAtom != atom.Tr {
			continue
		}
		width := 0
		for cell := range row.ChildNodes() {
			if cell.Type == html.ElementNode {
				across, down := span(cell, "colspan"), span(cell, "rowspan")
				width, spanned, deepest = width+across, min(spanned+across*(down-1), maxWork), max(deepest, down)
			}
		}
		rows, widest = rows+1, min(max(widest, width), maxWork)
	}
	return min((rows+deepest)*widest+spanned, maxWork)
}

func span(cell *html.Node, name string) (n int) {
	for _, a := range cell.Attr {
		if a.Key == name {
			given, _ := strconv.Atoi(a.Val) // what is no number is 1
			n = max(n, given)
		}
	}
	return min(max(n, 1), 1<<20)
}

// bareText returns a page's words, a line for each run of them.
func bareText(source string) string {
	var text strings.Builder
	text.WriteString("[The page is too intricate for Markdown; this is its text alone.]\n")
	hidden := false
	for tokens := html.NewTokenizer(strings.NewReader(source)); ; {
		kind := tokens.Next()
		if kind == html.ErrorToken {
			return text.String()
		}
		if words := strings.Fields(string(tokens.Text())); kind == html.TextToken && !hidden && len(words) > 0 {
			text.WriteString(strings.Join(words, " ") + "\n")
		}
		name, _ := tokens.TagName()
		hidden = kind == html.StartTagToken && (string(name) == "script" || string(name) == "style")
	}
}
