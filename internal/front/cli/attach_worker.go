package cli

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/front/api"
)

// worker splits --on.
func (f *hubFlags) worker() (name, dir string) {
	name, dir, _ = strings.Cut(strings.TrimSpace(f.on), ":")
	return strings.ToLower(name), dir
}

// onWorker is the home that --on names. With anywhere, it need name no directory.
func (f *hubFlags) onWorker(ctx context.Context, runtime *tutti.Runtime, client *api.Client, anywhere bool) (*api.Home, error) {
	workers, err := client.Workers(ctx)
	if err != nil {
		return nil, err
	}
	name, dir := f.worker()
	i := slices.IndexFunc(workers, func(w tutti.WorkerInfo) bool { return w.Name == name })
	switch {
	case i < 0:
		return nil, tutti.Usagef("the hub has no worker called %q; %s", name, offering(workers))
	case len(workers[i].Dirs) == 0:
		return nil, tutti.Usagef("worker %s offers no directory; start it with --dir PATH", name)
	case anywhere:
		dir = ""
	default:
		if dir, err = offeredDir(workers[i], dir, runtime.Dir()); err != nil {
			return nil, err
		}
	}
	client.Worker = name
	return client.Home(ctx, runtime, dir)
}

func offering(workers []tutti.WorkerInfo) string {
	var names []string
	for _, w := range workers {
		if len(w.Dirs) > 0 {
			names = append(names, w.Name)
		}
	}
	if names == nil {
		return "add one with 'tutti worker --hub URL --dir PATH'"
	}
	return "those that offer a directory are " + strings.Join(names, ", ")
}

// offeredDir takes a path on the worker, or one that begins with the last name of
// an offered directory. With none, it is the only one on offer, or the one named like here.
func offeredDir(w tutti.WorkerInfo, given, here string) (string, error) {
	isPath := strings.HasPrefix(given, "/") || strings.Contains(given, ":") // the worker's system may not be ours
	switch {
	case isPath:
		return given, nil
	case given == "" && len(w.Dirs) == 1:
		return w.Dirs[0], nil
	case given == "":
		given = filepath.Base(here)
	}
	first, below, _ := strings.Cut(given, "/")
	fitting := slices.DeleteFunc(slices.Clone(w.Dirs), func(dir string) bool { return dir[strings.LastIndexAny(dir, `/\`)+1:] != first })
	if len(fitting) != 1 {
		return "", tutti.Usagef("worker %s offers %s; choose one, as in --on %[1]s:%[3]s", w.Name, strings.Join(w.Dirs, ", "), w.Dirs[0])
	}
	return strings.TrimSuffix(fitting[0]+"/"+below, "/"), nil
}
