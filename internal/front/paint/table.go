package paint

import (
	"slices"
	"strings"
)

const (
	// measuredRows is how many rows wait to decide the widths of the columns.
	// Later rows are final at once, and widen a column if they must.
	measuredRows = 40
	columnGap    = 2
	// longestHeader bounds what a table that is too wide repeats for each row.
	longestHeader = 1000
)

type alignment int

// An alignment is the halves of the spare width that go before the text.
const (
	left alignment = iota
	centre
	right
)

// A record is the text in each column of a table's row.
type record [][]cell

type table struct {
	header     record
	alignments []alignment
	widths     []columnWidth
	held       []record
	begun      bool
}

// A columnWidth is that of the column's longest text and longest word.
type columnWidth struct{ text, word int }

// fields splits a row at the bars that are neither escaped nor inside code.
func fields(row string) (fields []string) {
	var field []byte
	inCode := false
	for i := 0; i < len(row); i++ {
		switch {
		case strings.HasPrefix(row[i:], `\|`):
			field, i = append(field, '|'), i+1
		case strings.HasPrefix(row[i:], "<br>") && !inCode:
			field, i = append(field, "&#10;"...), i+len("br>")
		case row[i] == '|' && !inCode:
			if i > 0 {
				fields = append(fields, strings.TrimSpace(string(field)))
			}
			field = nil
		default:
			if row[i] == '`' && (i == 0 || row[i-1] != '`') {
				inCode = !inCode && strings.Contains(strings.TrimLeft(row[i:], "`"), "`")
			}
			field = append(field, row[i])
		}
	}
	if field != nil {
		fields = append(fields, strings.TrimSpace(string(field)))
	}
	return fields
}

// beginTable makes the paragraph a header if line is the dashes below one.
func (d *document) beginTable(line string) bool {
	if !strings.Contains(line, "|") || strings.Trim(line, "|-: ") != "" || strings.Contains(d.paragraph.text, "\n") || len(d.paragraph.text) > longestHeader {
		return false
	}
	var alignments []alignment
	for _, dashes := range fields(line) {
		switch {
		case !strings.Contains(dashes, "-"):
			return false
		case !strings.HasSuffix(dashes, ":"):
			alignments = append(alignments, left)
		case strings.HasPrefix(dashes, ":"):
			alignments = append(alignments, centre)
		default:
			alignments = append(alignments, right)
		}
	}
	header := fields(d.paragraph.text)
	if len(header) == 0 || len(header) != len(alignments) {
		return false
	}
	d.table = table{alignments: alignments, widths: make([]columnWidth, len(header))}
	d.table.header, d.paragraph, d.gap = d.record(Bold, header), paragraph{}, true
	return true
}

// record styles and measures a row. Fields past the last column join it.
func (d *document) record(style Style, fields []string) (r record) {
	widths := d.table.widths
	if last := len(widths) - 1; len(fields) > len(widths) {
		fields = append(fields[:last], strings.Join(fields[last:], " | "))
	}
	for i, field := range fields {
		cells := d.cells(d.inline(style, field)...)
		text, word := 0, 0
		for j, c := range cells {
			if j > 0 && breaksBetween(cells[j-1], c) {
				word = 0
			}
			if text, word = text+c.width, word+c.width; c.text == "\n" {
				text, word = 0, 0
			}
			widths[i] = columnWidth{max(widths[i].text, text), max(widths[i].word, word)}
		}
		r = append(r, cells)
	}
	return r
}

func (d *document) tableRow(line string) {
	d.table.held = append(d.table.held, d.record(Plain, fields(line)))
	if d.table.begun || len(d.table.held) >= measuredRows {
		d.flushTable()
	}
}

func (d *document) endTable() {
	if d.table.header != nil {
		d.flushTable()
		d.table, d.gap = table{}, true
	}
}

func (d *document) flushTable() {
	t := &d.table
	if widths, wraps := fit(t.widths, d.room()); widths != nil {
		d.grid(widths, wraps)
	} else {
		d.labelled()
	}
	t.held, t.begun = nil, true
}

// fit shares out the room. It returns nil if the columns would be too narrow to read.
func fit(columns []columnWidth, room int) (widths []int, wraps bool) {
	const narrowest, longestWord = 12, 32
	room += columnGap
	for _, c := range columns {
		width := max(min(c.text, max(narrowest, min(c.word, longestWord))), 1)
		widths, room = append(widths, width), room-width-columnGap
	}
	if room < 0 {
		return nil, false
	}
	for {
		neediest := -1
		for i, c := range columns {
			if widths[i] < c.text && (neediest < 0 || widths[i] < widths[neediest]) {
				neediest = i
			}
		}
		if neediest < 0 || room == 0 {
			return widths, neediest >= 0
		}
		widths[neediest]++
		room--
	}
}

// grid paints the held records in columns, with gaps between them if any wraps.
func (d *document) grid(widths []int, wraps bool) {
	t := &d.table
	if !t.begun {
		d.gridRecord(t.header, widths)
		var rules []string
		for _, width := range widths {
			rules = append(rules, d.rule(width))
		}
		d.put(strings.Join(rules, spaces(columnGap)))
	}
	for i, r := range t.held {
		d.gap = wraps && (i > 0 || t.begun)
		d.gridRecord(r, widths)
	}
}

func (d *document) gridRecord(r record, widths []int) {
	var rows []string
	start := 0
	for i, cells := range r {
		for j, text := range d.rows(cells, widths[i], betweenWords) {
			if j == len(rows) {
				rows = append(rows, "")
			}
			if text != "" {
				before := (widths[i] - d.Width(text)) * int(d.table.alignments[i]) / 2
				rows[j] += spaces(start+before-d.Width(rows[j])) + text
			}
		}
		start += widths[i] + columnGap
	}
	d.put(rows...)
}

// labelled paints each of the held records as a list of "heading: text".
func (d *document) labelled() {
	t := &d.table
	records := t.held
	if len(records) == 0 && !t.begun {
		records = []record{make(record, len(t.header))}
	}
	for _, r := range records {
		d.gap = true
		for i, cells := range r {
			if len(t.header[i]) > 0 {
				cells = slices.Concat(t.header[i], d.cells(span{": ", Dim}), cells)
			}
			d.put(d.hanging(cells, d.room(), betweenWords, span{text: "  "})...)
		}
	}
}
