package guard

import (
	"errors"
	"fmt"
	"path/filepath"
)

// Why Paths refused. An approval can lift the first two, never the others.
var (
	ErrOutside = errors.New("outside the repository")
	ErrControl = errors.New("a control file")
	ErrHidden  = errors.New("private (a credential file, /proc or tutti's own state)")
	ErrDenied  = errors.New("denied by one of the user's rules")
)

// Refusal is the error for a path that is out of bounds. It wraps the reason.
type Refusal struct {
	// Path is where the path lands: absolute, and with no link.
	Path string

	named, root string
	reason      error
}

func (r *Refusal) Unwrap() error { return r.reason }

func (r *Refusal) Error() string {
	subject := r.named
	if r.Path != filepath.Clean(r.named) && r.Path != filepath.Join(r.root, r.named) {
		subject = fmt.Sprintf("%s leads to %s, which", r.named, r.Path)
	}
	switch {
	case errors.Is(r.reason, ErrOutside):
		return fmt.Sprintf("%s is %v %s; use a path inside it or in the temp directory, or ask the user by running a bash command with unlock",
			subject, r.reason, r.root)
	case errors.Is(r.reason, ErrControl):
		return fmt.Sprintf("%s is %v of git or tutti in %s, which changes only with the user's approval; use a git command, or ask by running a bash command with unlock",
			subject, r.reason, r.root)
	}
	return fmt.Sprintf("%s is %v, and no approval opens it to this tool; go on without it inside %s, or tell the user what you need",
		subject, r.reason, r.root)
}
