//go:build linux

package bench

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// fixture is a scratch directory that is too slow to make for each run.
type fixture struct {
	name  string
	files int
	// fill, if set, adds to a new one.
	fill func(scratch) error
	// adopt, if set, does what depends on the build of tutti. It is called once for each build.
	adopt func(context.Context, peer, scratch, Options) error
	// restored says that a run spoils the home for the next, so it is put back.
	restored bool
}

// ready makes the fixture, unless an earlier run or invocation has.
func (f *fixture) ready(ctx context.Context, p peer, opts Options) (scratch, error) {
	program, err := os.Stat(p.path)
	if err != nil {
		return "", err
	}
	place := scratch(filepath.Join(opts.Fixtures, f.name))
	stamp, pristine, build := filepath.Join(string(place), "ready"), place.home()+".pristine", program.ModTime().String()
	madeFor, err := os.ReadFile(stamp)
	if err != nil {
		_, _ = fmt.Fprintln(opts.Progress, "making", place)
		if err := f.make(place); err != nil {
			return "", err
		}
		if err := os.WriteFile(stamp, nil, 0o644); err != nil { // it need not be made again if adopt is cut off
			return "", err
		}
	}
	if string(madeFor) != build && f.adopt != nil {
		if err := f.adopt(ctx, p, place, opts); err != nil {
			return "", err
		}
		if f.restored {
			if err := replaceWithCopy(pristine, place.home()); err != nil {
				return "", err
			}
		}
	}
	if err := os.WriteFile(stamp, []byte(build), 0o644); err != nil || !f.restored {
		return place, err
	}
	return place, replaceWithCopy(place.home(), pristine)
}

func (f *fixture) make(place scratch) error {
	if err := errors.Join(os.RemoveAll(string(place)), os.MkdirAll(string(place), 0o755)); err != nil {
		return err
	}
	if err := place.populate(f.files); err != nil || f.fill == nil {
		return err
	}
	return errors.Join(f.fill(place), place.handOver(place.home()))
}

// replaceWithCopy keeps owners and modes. It waits for the disk, so that the next run does not.
func replaceWithCopy(target, source string) error {
	if out, err := exec.Command("sh", "-c", `rm -rf "$1" && cp -a "$2" "$1" && find "$1" -type f -exec sync {} +`, "sh", target, source).CombinedOutput(); err != nil {
		return fmt.Errorf("copying %s: %w: %s", source, err, out)
	}
	return nil
}
