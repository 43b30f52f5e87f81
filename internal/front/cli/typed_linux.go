package cli

import "golang.org/x/sys/unix"

// discardTyped drops what was typed before a question, such as half a line.
func discardTyped() { _ = unix.IoctlSetInt(unix.Stdin, unix.TCFLSH, unix.TCIFLUSH) } // readingTime still guards
