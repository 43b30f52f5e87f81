package web

import (
	"fmt"
	"html/template"
	"net/url"
	"strings"
	"sync"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	gfm "github.com/yuin/goldmark/v2/extension/ast"
	"github.com/yuin/goldmark/v2/parser"

	"github.com/tutti/tutti/internal/front/paint"
)

// Beyond these, Markdown is shown as it was written: the time to parse it grows with their squares.
const markdownBytes, markdownLineBytes, markdownDepth = 256 << 10, 8 << 10, 32

// A table's short rows are filled in, and a link may stand for a long address each time.
const markdownCells, markdownPageBytes = 50_000, 2 << 20

var markdownParser = sync.OnceValue(func() parser.Parser { return parser.New(parser.WithExtensions(extension.NewGFMParser())) })

// markdown writes only the tags that are named here. HTML in the source stays
// text, an image becomes a link, and only a web or mail address can be followed.
func markdown(text string) template.HTML {
	text = strings.ReplaceAll(strings.TrimPrefix(text, "\uFEFF"), "\r\n", "\n")
	w := markdownWriter{source: []byte(text), code: paint.NewHighlighter()}
	parsed := tame(text)
	if parsed {
		w.children(markdownParser().Parse(w.source))
	}
	if !parsed || w.Len() > markdownPageBytes {
		w.Reset()
		w.literal(`<p class="written">`, text, "</p>")
	}
	return template.HTML(w.String())
}

func tame(text string) bool {
	columns, cells := 0, 0
	for line := range strings.Lines(text) {
		if strings.Trim(line, " \t\n") == "" {
			columns = 0
		} else if strings.Trim(line, ">|-: \t\r\n") == "" {
			columns = max(columns, strings.Count(line, "|"))
		}
		cells += columns
		marks := line[:len(line)-len(strings.TrimLeft(line, ">-+*.)0123456789 \t"))]
		if len(line) > markdownLineBytes || cells > markdownCells || strings.Count(marks, ">")+len(strings.Fields(marks)) > markdownDepth {
			return false
		}
	}
	return len(text) <= markdownBytes
}

type markdownWriter struct {
	strings.Builder
	source []byte
	code   *paint.Highlighter
}

func (w *markdownWriter) literal(before, text, after string) {
	w.WriteString(before + template.HTMLEscapeString(text) + after)
}

func (w *markdownWriter) children(parent ast.Node) {
	for node := parent.FirstChild(); node != nil && w.Len() <= markdownPageBytes; node = node.NextSibling() {
		w.node(node)
	}
}

func (w *markdownWriter) wrap(tag, attributes string, node ast.Node) {
	w.WriteString("<" + tag + attributes + ">")
	w.children(node)
	w.WriteString("</" + tag + ">")
}

var markdownTags = sync.OnceValue(func() map[ast.NodeKind]string {
	return map[ast.NodeKind]string{
		ast.KindParagraph: "p", ast.KindBlockquote: "blockquote", ast.KindEmphasis: "em", ast.KindStrong: "strong",
		gfm.KindStrikethrough: "del", gfm.KindTable: "table", gfm.KindTableHeader: "thead", gfm.KindTableBody: "tbody", gfm.KindTableRow: "tr",
	}
})

func (w *markdownWriter) node(node ast.Node) {
	switch node := node.(type) {
	case *ast.Text:
		if w.literal("", node.Value.Value(w.source), ""); node.SoftLineBreak() || node.HardLineBreak() {
			w.WriteString("<br>")
		}
	case *ast.CodeSpan:
		w.literal("<code>", node.Value.Value(w.source), "</code>")
	case *ast.RawHTML:
		w.literal("", node.Value.Value(w.source), "")
	case *ast.HTMLBlock:
		w.literal(`<p class="written">`, node.Value.Str(w.source), "</p>")
	case *ast.CodeBlock:
		language, _, _ := strings.Cut(node.Info.Value(w.source), " ")
		w.WriteString("<pre><code>" + string(spans(w.code.Spans(language, node.Value.Str(w.source)))) + "</code></pre>")
	case *ast.ThematicBreak:
		w.WriteString("<hr>")
	case *ast.Heading: // the page's own headings come first
		w.wrap(fmt.Sprint("h", min(node.Level+2, 6)), "", node)
	case *ast.List:
		if node.IsOrdered() {
			w.wrap("ol", fmt.Sprintf(` start="%d"`, node.Start), node)
		} else {
			w.wrap("ul", "", node)
		}
	case *ast.ListItem:
		task, _ := extension.TaskStatusOf(node)
		w.wrap("li", ` class="`+string(task)+`"`, node)
	case *gfm.TableCell:
		w.wrap("td", ` class="`+node.Alignment.String()+`"`, node)
	case *ast.Link:
		w.link(node.Destination.Value(w.source), func() { w.children(node) })
	case *ast.Image:
		w.link(node.Destination.Value(w.source), func() { w.WriteString("image: "); w.children(node) })
	case *ast.AutoLink:
		w.link(node.Destination.Value(w.source), func() { w.literal("", node.Label.Value(w.source), "") })
	default:
		if tag := markdownTags()[node.Kind()]; tag != "" {
			w.wrap(tag, "", node)
		} else {
			w.children(node)
		}
	}
}

func (w *markdownWriter) link(address string, label func()) {
	if u, err := url.Parse(address); err != nil || u.Scheme != "https" && u.Scheme != "http" && u.Scheme != "mailto" {
		label()
		w.literal(" (", address, ")")
		return
	}
	w.literal(`<a target="_blank" rel="noopener noreferrer" href="`, address, `"`)
	w.literal(` title="`, address, `">`)
	label()
	w.WriteString("</a>")
}
