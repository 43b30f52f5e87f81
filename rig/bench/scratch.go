//go:build linux

package bench

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

const nobody = 65534

// scratch is a throwaway directory with a git repository and a HOME.
type scratch string

func (s scratch) repo() string  { return filepath.Join(string(s), "repo") }
func (s scratch) home() string  { return filepath.Join(string(s), "home") }
func (s scratch) temp() string  { return filepath.Join(string(s), "tmp") }
func (s scratch) state() string { return filepath.Join(s.home(), ".tutti") }

func (s scratch) file(i int) string {
	return filepath.Join(s.repo(), fmt.Sprintf("data/%d/f%04d.txt", i/loopSteps, i))
}

// fileText is 4 KB in 64 lines, no two alike in the whole repository.
func fileText(i int) string {
	var text strings.Builder
	for line := range 64 {
		fmt.Fprintf(&text, "file %04d line %02d the quick brown fox jumps over a lazy old dog\n", i, line)
	}
	return text.String()
}

// populate commits that many files to a new repository.
func (s scratch) populate(files int) error {
	for _, dir := range []string{s.home(), s.temp(), s.repo()} {
		if err := os.Mkdir(dir, 0o755); err != nil {
			return err
		}
	}
	for i := range files {
		if err := writeFile(s.file(i), fileText(i)); err != nil {
			return err
		}
	}
	return s.commit()
}

// commit puts all that is in the repository into git.
func (s scratch) commit() error {
	if err := s.handOver(string(s)); err != nil {
		return err
	}
	out, err := s.command("/usr/bin:/bin", "/bin/sh", "-c",
		"git init -qb main && git add . && git -c user.name=rig -c user.email=rig@example.com -c gc.autoDetach=false commit --allow-empty -qm files").CombinedOutput()
	if err != nil {
		return fmt.Errorf("making the repository: %w: %s", err, out)
	}
	return nil
}

func (s scratch) configure(files map[string]string) error {
	for name, text := range files {
		if err := writeFile(filepath.Join(s.home(), name), text); err != nil {
			return err
		}
	}
	if len(files) == 0 { // a fixture's home is large
		return nil
	}
	return s.handOver(s.home())
}

// command prepares a process in the repository, in its own group, with nothing
// of the rig's environment. It never runs as root.
func (s scratch) command(searchPath, program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = s.repo()
	cmd.Env = []string{
		"PATH=" + searchPath, "HOME=" + s.home(), "TMPDIR=" + s.temp(), "PWD=" + s.repo(),
		"SHELL=/bin/bash", "LANG=C.UTF-8", "TERM=dumb",
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if os.Geteuid() == 0 {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	return cmd
}

// handOver gives a directory to the user that commands run as.
func (s scratch) handOver(dir string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	return filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return os.Lchown(path, nobody, nobody)
	})
}

func writeFile(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(text), 0o644)
}
