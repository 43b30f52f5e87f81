package tutti

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/tutti/tutti/internal/demo"
)

// Demo is a session on a throwaway repository with a bug. A scripted model
// fixes it through the real engine and tools, with no key and no network.
type Demo struct {
	*Session
	// Prompt is the input that the script expects.
	Prompt string
	// Dir is the repository, and Home the TUTTI_HOME that the session is stored in.
	Dir, Home string

	runtime *Runtime
}

// NewDemo sets the demo up inside dir. Each of the model's replies takes pause.
func NewDemo(ctx context.Context, dir string, pause time.Duration) (*Demo, error) {
	d := &Demo{Prompt: demo.Prompt, Dir: filepath.Join(dir, "bills"), Home: filepath.Join(dir, "home")}
	// None of the user's settings, for tutti or for git, may change the play.
	environ := []string{"PATH=" + os.Getenv("PATH"), "HOME=" + d.Home, "TUTTI_HOME=" + d.Home, "GIT_CONFIG_NOSYSTEM=1"}
	err := demo.Plant(ctx, d.Dir, environ)
	if err == nil {
		d.runtime, err = Open(Options{Dir: d.Dir, Environ: environ})
	}
	if err != nil {
		return nil, err
	}
	if d.Session, err = d.runtime.Start(SessionOptions{Model: demo.ModelName, OneTurn: true, only: demo.Model{Pause: pause}}); err != nil {
		return nil, errors.Join(err, d.runtime.Close())
	}
	return d, nil
}

// Close closes the session and its home. It deletes nothing.
func (d *Demo) Close() error { return errors.Join(d.Session.Close(), d.runtime.Close()) }
