// Package demo is a small repository with a real bug, and a scripted model
// that fixes it. Only the model is scripted: the engine and tools are the real ones.
package demo

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
)

//go:embed project
var project embed.FS

// Prompt is what the lead is asked.
const Prompt = "Splitting a bill of 20.08 crashes. Find the cause, fix it, and show that the tests pass."

// Plant makes the repository in dir. Git runs with environ.
func Plant(ctx context.Context, dir string, environ []string) error {
	files, err := fs.Sub(project, "project")
	if err != nil {
		return err
	}
	if err := os.CopyFS(dir, files); err != nil {
		return err
	}
	for _, args := range [][]string{
		{"init", "-q"}, {"add", "."}, {"-c", "user.name=tutti", "-c", "user.email=demo@example.invalid", "commit", "-qm", "Split bills"},
	} {
		git := exec.CommandContext(ctx, "git", args...)
		git.Dir, git.Env = dir, environ
		if out, err := git.CombinedOutput(); err != nil {
			return fmt.Errorf("the demo needs a working git: %w %s", err, out)
		}
	}
	return nil
}
