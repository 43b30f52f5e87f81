package cli

import "golang.org/x/sys/windows"

// discardTyped drops what was typed before a question, such as half a line.
func discardTyped() { _ = windows.FlushConsoleInputBuffer(windows.Stdin) } // readingTime still guards
