package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/tutti/tutti/internal/view"
)

// minute is how a table shows a time.
const minute = "2006-01-02 15:04"

// say prints text, unless there is an error to return instead.
func say(err error, text string) error {
	if err == nil {
		_, err = fmt.Println(view.Safe(text))
	}
	return err
}

func tell(format string, args ...any) {
	fmt.Fprintln(os.Stderr, view.Safe(fmt.Sprintf(format, args...)))
}

func complain(message string) { fmt.Fprintln(os.Stderr, "tutti:", view.Safe(message)) }

func complainOf(warnings []string) {
	for _, warning := range warnings {
		complain(warning)
	}
}

func printJSON[T any](list []T) error {
	encoder := newEncoder(os.Stdout)
	for _, s := range list {
		if err := encoder.Encode(s); err != nil {
			return err
		}
	}
	return nil
}

func newEncoder(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder
}

// printTable also tells of the files that are left out of it.
func printTable(rows [][]string, problems ...error) error {
	for _, problem := range problems {
		complain(problem.Error())
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = oneLine(view.Safe(cell))
		}
		_, _ = fmt.Fprintln(table, strings.Join(row, "\t")) // Flush reports it
	}
	return table.Flush()
}

// printRecords prints JSON, or else a table whose heading and rows have tabs between their cells.
func printRecords[T any](records []T, asJSON bool, none, heading string, row func(T) string) error {
	switch {
	case asJSON:
		return printJSON(records)
	case len(records) == 0:
		complain(none)
		return nil
	}
	rows := [][]string{strings.Split(heading, "\t")}
	for _, record := range records {
		rows = append(rows, strings.Split(row(record), "\t"))
	}
	return printTable(rows)
}

func listed(heading string, lines []string) string {
	return heading + "\n  " + strings.Join(lines, "\n  ")
}

// oneLine keeps text to one line, and to one cell of a table.
func oneLine(text string) string { return strings.NewReplacer("\n", `\n`, "\t", " ").Replace(text) }

func clip(text string, width int) string {
	if runes := []rune(text); len(runes) > width {
		return string(append(runes[:max(width-1, 0)], '…')[:max(width, 0)])
	}
	return text
}

func either(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}
