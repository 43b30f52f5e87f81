package lock

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/tutti/tutti/internal/guard"
)

// toolchain lists the caches of some programs. A command could not make a
// missing cache, so the lock does, if one of the programs is on PATH or in the
// root. No entry holds settings, or programs that the user runs by name.
type toolchain struct{ programs, folders, files string }

var toolchains = []toolchain{
	{programs: "bash", folders: "$XDG_CACHE_HOME"},
	{programs: "go", folders: "$GOCACHE, $GOMODCACHE, $GOTMPDIR, $GOPATH/pkg, ~/go/pkg"},
	{
		programs: "cargo",
		folders:  "$CARGO_HOME/registry, $CARGO_HOME/git, ~/.cargo/registry, ~/.cargo/git, $CARGO_TARGET_DIR, $SCCACHE_DIR",
		files:    `$CARGO_HOME/.package-cache, $CARGO_HOME/.package-cache-mutate, ~/.cargo/.package-cache, ~/.cargo/.package-cache-mutate`,
	},
	{programs: "npm", folders: "~/.npm, $npm_config_cache, $NPM_CONFIG_CACHE"},
	{programs: "pnpm", folders: "$XDG_DATA_HOME/pnpm/store, $PNPM_HOME/store"},
	{programs: "yarn", folders: "~/.yarn/berry, $YARN_CACHE_FOLDER"},
	{programs: "bun", folders: "~/.bun/install/cache, $BUN_INSTALL_CACHE_DIR"},
	{programs: "deno", folders: "$DENO_DIR"},
	{programs: "python3 uv", folders: "$PIP_CACHE_DIR, $UV_CACHE_DIR, $POETRY_CACHE_DIR"},
	{programs: "mvn mvnw", folders: "~/.m2/repository, ~/.m2/wrapper"},
	{programs: "sbt", folders: "~/.ivy2/cache, ~/.sbt/boot"},
	{programs: "gradle gradlew", folders: `~/.gradle/caches, ~/.gradle/wrapper, ~/.gradle/daemon,
		~/.gradle/native, ~/.gradle/jdks, ~/.gradle/notifications, ~/.gradle/workers, ~/.gradle/.tmp`},
	{programs: "dotnet", folders: "~/.nuget/packages, $NUGET_PACKAGES, $XDG_DATA_HOME/NuGet"},
	{programs: "bundle", folders: "~/.bundle/cache"},
	{programs: "composer", folders: "$COMPOSER_CACHE_DIR"},
	{programs: "dart", folders: "~/.pub-cache/hosted, ~/.pub-cache/hosted-hashes, ~/.pub-cache/git, ~/.pub-cache/_temp"},
	{programs: "mix", folders: "~/.hex/packages"},
	{programs: "ccache", folders: "$CCACHE_DIR"},
}

// macCaches includes the folder beside TMPDIR in which compilers keep modules.
var macCaches = toolchain{programs: "bash", folders: "~/Library/Caches, ~/Library/pnpm/store, ~/Library/Developer/Xcode/DerivedData, $TMPDIR/../C"}

type cache struct {
	guard.Route
	programs string
	isFile   bool
}

func (u user) caches() (caches []cache) {
	all := toolchains
	if runtime.GOOS == "darwin" {
		all = append(slices.Clip(all), macCaches)
	}
	for _, t := range all {
		for _, route := range u.locate(t.folders) {
			caches = append(caches, cache{Route: route, programs: t.programs})
		}
		for _, route := range u.locate(t.files) {
			caches = append(caches, cache{Route: route, programs: t.programs, isFile: true})
		}
	}
	for _, route := range u.locate(u.storedGoCaches()) {
		caches = append(caches, cache{Route: route, programs: "go"})
	}
	onPath := landings(u.locate("$PATH"))
	return slices.DeleteFunc(caches, func(c cache) bool { return slices.Contains(onPath, c.Landing) })
}

// storedGoCaches lists what `go env -w` has set.
func (u user) storedGoCaches() string {
	var list []string
	for _, file := range u.locate("$XDG_CONFIG_HOME/go/env, ~/Library/Application Support/go/env") {
		for line := range strings.Lines(readSmall(file.Landing)) {
			switch name, value, _ := strings.Cut(strings.TrimSpace(line), "="); {
			case !filepath.IsAbs(value):
			case name == "GOCACHE" || name == "GOMODCACHE":
				list = append(list, value)
			case name == "GOPATH":
				list = append(list, filepath.Join(filepath.SplitList(value)[0], "pkg"))
			}
		}
	}
	return strings.Join(list, ",")
}

// makeCaches makes the missing caches of installed programs. If one cannot be
// made, its program could not have made it either.
func (s *survey) makeCaches(v *variables) {
	dirs, known := append(filepath.SplitList(v.get("PATH")), s.root), map[string]bool{}
	installed := func(program string) bool {
		if _, looked := known[program]; !looked {
			known[program] = slices.ContainsFunc(dirs, func(dir string) bool { return exists(filepath.Join(dir, program)) })
		}
		return known[program]
	}
	for i := range s.caches {
		c := &s.caches[i]
		inRepository := s.inRoot(c.Landing) && len(s.home) > 0
		if c.Exists || inRepository || !slices.ContainsFunc(strings.Fields(c.programs), installed) {
			continue
		}
		if !c.isFile {
			c.Exists = os.MkdirAll(c.Landing, 0o700) == nil
		} else if file, err := os.OpenFile(c.Landing, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
			c.Exists = file.Close() == nil
		}
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
