// Package paint turns text into rows for a terminal.
//
// It uses only the terminal's own sixteen colours, which a theme has already
// matched to its background, so light and dark need no detection. A row holds
// no line break or tab, and leaves no style switched on.
package paint

import (
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// Style is a look, as the parameters of an SGR sequence.
type Style string

// The styles.
const (
	Plain    Style = ""
	Bold     Style = "1"
	Dim      Style = "2"
	Italic   Style = "3"
	Thought  Style = "2;3"
	Selected Style = "7"
	Bad      Style = "31"
	Good     Style = "32"
	Warning  Style = "33"
	Accent   Style = "35"
	Name     Style = "36"
)

const (
	underlined Style = "4"
	struck     Style = "9"
	blue       Style = "34"
)

// with adds another style, whose colour wins.
func (s Style) with(other Style) Style {
	if s == Plain || other == Plain {
		return s + other
	}
	if strings.Contains(";"+string(s)+";", ";"+string(other)+";") {
		return s
	}
	return s + ";" + other
}

func (s Style) withoutColor() (kept Style) {
	for parameter := range strings.SplitSeq(string(s), ";") {
		// Attributes have one digit, and colours two.
		if len(parameter) == 1 {
			kept = kept.with(Style(parameter))
		}
	}
	return kept
}

// Painter knows what a terminal can show.
type Painter struct {
	// Color is unset under NO_COLOR. Bold, dim and the like remain.
	Color bool
	// Method is how the terminal counts the cells of a character.
	Method ansi.Method
}

// Paint styles text that has no styles or line breaks of its own.
func (p Painter) Paint(style Style, text string) string {
	if !p.Color {
		style = style.withoutColor()
	}
	if text == "" || style == Plain {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + ansi.ResetStyle
}

// Width counts the cells of a row.
func (p Painter) Width(row string) int { return p.Method.StringWidth(row) }

// Warm has the table of widths built, which at its first use would hold up a frame by 2 ms.
func Warm() { Painter{}.Width("♪") }

// Clip shortens a row to width cells, and marks the cut.
func (p Painter) Clip(row string, width int) string {
	// Truncate leaves alone what would fit as graphemes, whatever the method.
	for cells := max(width, 0); cells >= 0 && p.Width(row) > max(width, 0); cells-- {
		row = p.Method.Truncate(row, cells, "…")
	}
	return row
}

// Pad clips a row or fills it with spaces, to exactly width cells.
func (p Painter) Pad(row string, width int) string {
	row = p.Clip(row, width)
	return row + strings.Repeat(" ", max(width-p.Width(row), 0))
}
