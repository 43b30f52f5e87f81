package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"testing/iotest"

	"golang.org/x/term"
)

// ask reads a line from the terminal, and not a byte beyond it: what follows is
// for the UI. Ctrl+C and Ctrl+D end the command.
func ask(ctx context.Context, prompt string, read func(*term.Terminal, string) (string, error)) (string, error) {
	stdin := int(os.Stdin.Fd())
	before, err := term.MakeRaw(stdin)
	if err != nil {
		return "", fmt.Errorf("cannot read from the terminal: %w", err)
	}
	editor := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{iotest.OneByteReader(os.Stdin), os.Stderr}, "")
	if columns, rows, _ := term.GetSize(int(os.Stderr.Fd())); columns > 0 { // or it assumes 80
		_ = editor.SetSize(columns, rows) // a write that fails here fails again below
	}
	line, err := interruptible(ctx, func() (string, error) { return read(editor, prompt) })
	_ = term.Restore(stdin, before) // it fails only if the terminal is gone
	if err != nil && !errors.Is(err, term.ErrPasteIndicator) {
		tell("")
		return "", exit(exitInterrupted)
	}
	return strings.TrimSpace(line), nil
}

// visibly is the counterpart of ReadPassword.
func visibly(editor *term.Terminal, prompt string) (string, error) {
	editor.SetPrompt(prompt)
	return editor.ReadLine()
}

// interruptible leaves a read of standard input behind if ctx ends first, since
// it cannot be called off. The process is then about to exit.
func interruptible(ctx context.Context, read func() (string, error)) (string, error) {
	var text string
	done := make(chan error, 1)
	go func() {
		var err error
		text, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return text, err
	case <-ctx.Done():
		return "", exit(exitInterrupted)
	}
}

// pick lists the ids and takes a number or an id. Other text narrows the list.
func pick(ctx context.Context, noun string, ids []string) (string, error) {
	const screenful = 15
	for part := ""; ; {
		matches := 0
		for i, id := range ids {
			if strings.Contains(strings.ToLower(id), strings.ToLower(part)) {
				if matches++; matches <= screenful {
					tell("  %2d  %s", i+1, id)
				}
			}
		}
		if matches == 0 {
			tell("  No %s has that in its name.", noun)
		} else if matches > screenful {
			tell("  and %d more; type part of a name to see those that have it", matches-screenful)
		}
		var err error
		if part, err = ask(ctx, "The "+noun+"'s number or name: ", visibly); err != nil {
			return "", err
		}
		for i, id := range ids {
			if part == id && id != "" || part == strconv.Itoa(i+1) {
				return id, nil
			}
		}
	}
}
