//go:build darwin || freebsd || netbsd || openbsd

package cli

import "golang.org/x/sys/unix"

// discardTyped drops what was typed before a question, such as half a line.
func discardTyped() { _ = unix.IoctlSetPointerInt(unix.Stdin, unix.TIOCFLUSH, unix.TCIFLUSH) } // readingTime still guards
