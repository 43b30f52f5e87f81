package policy

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tutti/tutti/internal/guard"
)

const (
	gitReads = `status diff log show blame annotate grep ls-files ls-tree cat-file rev-parse rev-list describe shortlog
		merge-base name-rev show-ref for-each-ref diff-tree diff-index diff-files check-ignore check-attr count-objects
		cherry range-diff whatchanged show-branch version`
	// gitOpensNoFile read neither the index nor a file's content.
	gitOpensNoFile = "version rev-parse config remote merge-base name-rev show-ref count-objects ls-tree"
	// gitOrdinary is here so that nobody asks git whether these are aliases.
	gitOrdinary = "add commit merge cherry-pick revert fetch pull init clone am format-patch archive help fsck notes ls-remote"
)

// gitCall is a call whose args follow git's subcommand.
type gitCall struct {
	*call
	options
	// elsewhere is set if the work tree or the repository is not the one at dir.
	elsewhere bool
}

func (c *call) git() {
	own := parseLeading(c.args, "-C -c --git-dir --work-tree --namespace --config-env")
	inner := *c
	for _, dir := range own.values("-C") {
		inner.dir = within(inner.dir, dir)
	}
	sub := own.operand(0)
	inner.name, inner.args = "git "+sub, from(own.operands, 1)
	g := gitCall{call: &inner, options: parseOptions(inner.args, gitValued(sub))}
	g.elsewhere = own.has("--git-dir --work-tree") || c.vars["GIT_DIR"] != nil || c.vars["GIT_WORK_TREE"] != nil
	c.part.Plain = append([]string{"git"}, own.operands...)
	c.part.dir, c.part.names = inner.dir, slices.Concat(g.operands, g.values("-F --file --output"))
	if sub == "grep" && !g.has("-e") {
		c.part.names = from(g.operands, 1)
	}

	plain := own.only("-C -c -P --no-pager --no-optional-locks --literal-pathspecs --version")
	aliases := map[string]string{}
	for _, setting := range own.values("-c") {
		key, value, _ := strings.Cut(setting, "=")
		if key = strings.ToLower(key); isHarmlessSetting(key) {
			continue
		}
		plain = false
		aliases[key] = value
		c.launchScripts([]string{strings.TrimPrefix(value, "!")}, namesProgram(key))
	}
	c.part.Changes = !plain || !g.isReadOnly(sub) || !c.hasPlainArguments()
	if !c.part.Changes && !among(sub, gitOpensNoFile) {
		c.part.Doubt = g.ownProgram()
		c.part.Changes = c.part.Doubt != ""
	}
	g.overwrite(g.values("--output")...)
	if !slices.Equal(g.args, []string{"--help"}) && !slices.Equal(g.args, []string{"-h"}) && !g.judge(sub) {
		g.alias(sub, aliases, own.values("-c"))
	}
	g.output(sub)
}

func gitValued(sub string) string {
	switch sub {
	case "commit", "tag", "merge", "stash", "notes":
		return "-m --message -F --file"
	case "checkout", "switch", "restore", "worktree":
		return "-b -B -c -C --orphan -s --source"
	case "clean":
		return "-e --exclude"
	case "push":
		return "-o --push-option --repo --receive-pack --exec"
	case "rebase":
		return "-x --exec"
	case "config":
		return "-f --file --type --default"
	case "log", "grep":
		return "-e -S -G --grep --output"
	}
	return "--output"
}

func (g gitCall) isReadOnly(sub string) bool {
	action := g.operand(0)
	switch {
	case g.has("--output --help") || sub == "grep" && g.has("-O --open-files-in-pager"):
		return false
	case sub == "" || among(sub, gitReads):
		return true
	}
	switch sub {
	case "branch", "tag":
		const selects = "-l --list --contains --no-contains --merged --no-merged --points-at"
		return g.only(selects+" -a --all -r --remotes -v --verbose -n --show-current --sort --format --no-color") && (action == "" || g.has(selects))
	case "stash":
		return len(g.args) > 0 && among(g.args[0], "list show")
	case "worktree":
		return action == "list"
	case "remote":
		return action == "" || action == "get-url"
	case "reflog":
		return action == "" || among(action, "show HEAD")
	case "config":
		return g.readsConfig()
	}
	return false
}

// judge reports whether sub is one of git's own.
func (g gitCall) judge(sub string) bool {
	action, forced := g.operand(0), g.has("-f --force")
	dryRun := (slices.Contains(g.flags, flag{name: "-n"}) || slices.Contains(g.flags, flag{name: "--dry-run"})) && !g.has("--no-dry-run")
	when := func(harms bool, reason string) {
		if harms {
			g.harm("%s %s", g.name, reason)
		}
	}
	switch sub {
	case "push", "send-pack", "send-email":
		when(!dryRun, "publishes commits")
	case "subtree", "lfs", "svn":
		when(among(action, "push dcommit"), "publishes commits")
		when(action == "migrate", "rewrites history")
	case "reset":
		when(g.has("--hard") && !g.inScratch(), "--hard discards uncommitted work")
	case "read-tree", "checkout-index":
		when((forced || g.has("--reset") && g.has("-u")) && !g.inScratch(), "discards uncommitted work")
	case "clean":
		if !dryRun && !g.inScratch() {
			g.clean()
		}
	case "checkout", "switch":
		g.checkout(sub)
	case "restore":
		if !g.has("-S --staged") || g.has("-W --worktree") {
			g.discard(g.operands)
		}
	case "rm":
		if !g.has("--cached") && !dryRun {
			g.write(g.operands...)
			if forced {
				g.discard(g.operands)
			}
		}
	case "apply":
		when(g.has("-R --reverse") && !g.has("--cached --check") && g.stdin == fromGit, "-R discards the changes that git shows")
	case "mv":
		g.write(g.operands...)
	case "stash":
		when(among(action, "drop clear"), action+" destroys stashed work")
		g.unsettled = g.unsettled || among(action, "pop apply")
	case "branch":
		when(g.has("-D") || g.has("-d --delete") && forced, "-D deletes commits that are not merged")
	case "worktree":
		when(action == "remove" && forced, "remove --force discards a worktree's uncommitted work")
	case "submodule":
		when(among(action, "deinit update") && forced, action+" --force discards uncommitted work")
		if i := slices.Index(g.args, "foreach"); i >= 0 {
			g.dir = unknown
			g.launchScripts([]string{strings.Join(parseLeading(g.args[i+1:], "").operands, " ")}, true)
		}
	case "rebase":
		g.launchScripts(g.values("-x --exec"), true)
	case "bisect":
		if action == "run" {
			g.launch(from(g.args, 1))
		}
	case "filter-branch", "filter-repo":
		when(true, "rewrites history")
	case "update-ref":
		when(g.has("-d --stdin"), "deletes refs")
	case "reflog":
		when(among(action, "expire delete drop") && !dryRun, action+" destroys the way back to old commits")
	case "prune", "gc":
		when(sub == "prune" && !dryRun || g.has("--prune"), "destroys unreachable commits")
	case "config":
		g.configure()
	case "remote":
		when(among(action, "set-url remove rm rename"), action+" changes where git fetches and pushes")
	case "credential":
		when(true, "handles stored credentials")
	default:
		when(!isKnown(sub), "is not known until it runs")
		return sub == "" || sub == "tag" || among(sub, gitReads) || among(sub, gitOrdinary)
	}
	return true
}

// alias judges what an alias stands for. Those given with -c come first.
func (g gitCall) alias(name string, given map[string]string, settings []string) {
	key := "alias." + strings.ToLower(name)
	text, ok := given[key]
	if !ok {
		if repo := g.repositoryOf(g.landing(g.dir)); repo != nil {
			text, ok = repo.settings[key]
		}
	}
	if !ok {
		return
	}
	if script, isShell := strings.CutPrefix(text, "!"); isShell {
		g.dir, text = g.top(), script
	} else {
		for _, setting := range settings {
			text = quoted([]string{"-c", setting}) + " " + text
		}
		text = "git " + text
	}
	if g.elsewhere {
		g.dir = unknown
	}
	g.launchScripts([]string{text + quoted(g.args)}, true)
}

// top returns the work tree's root, without asking git.
func (g gitCall) top() string {
	for dir := g.dir; isKnown(dir) && !g.elsewhere && g.spend(pathCost); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir
		}
		if filepath.Dir(dir) == dir {
			break
		}
	}
	return unknown
}

func (g gitCall) output(sub string) {
	switch asked := strings.Join(g.args, " "); {
	case sub == "rev-parse" && asked == "--show-toplevel":
		g.print(g.top() + "\n")
	case sub == "rev-parse" && (among(asked, "--git-dir --git-common-dir --absolute-git-dir") || g.has("--git-path")):
		g.print(filepath.Join(g.top(), ".git", g.operand(0)) + "\n")
	case among(sub, "diff show status ls-files cat-file"):
		g.print(fromGit)
	default:
		g.print(unknown)
	}
}

// inScratch reports whether the work tree is in a temp folder.
func (g gitCall) inScratch() bool {
	if g.elsewhere || !isKnown(g.dir) {
		return false
	}
	z, _ := g.zoneOf(g.landing(g.dir))
	return z == temp
}

func (g gitCall) clean() {
	if len(g.operands) == 0 || g.elsewhere || slices.ContainsFunc(g.operands, func(spec string) bool {
		return hasGlob(spec) || strings.HasPrefix(spec, ":") || guard.Contains(within(g.dir, spec), g.dir)
	}) {
		g.harm("git clean deletes files that git cannot bring back")
	}
	g.remove(true, g.operands...)
}

func (g gitCall) checkout(sub string) {
	dashes := slices.Index(g.args, "--")
	switch {
	case dashes >= 0 && dashes+1 < len(g.args) && sub == "checkout":
		g.discard(g.args[dashes+1:])
	case g.has("-f --force --discard-changes"):
		g.discard([]string{":/"})
	case sub == "checkout":
		// A lone word that is not known is most likely a branch.
		g.discard(slices.DeleteFunc(slices.Clone(g.operands), func(word string) bool {
			if !isKnown(word) {
				return word == g.operands[0] && word != fromGit && !strings.HasPrefix(word, found) && g.stdin == ""
			}
			_, err := os.Lstat(within(g.dir, word))
			return err != nil && !hasGlob(word) && !strings.HasPrefix(word, ":") && word != "."
		}))
	}
}

// discard judges putting back the files that pathspecs name.
func (g gitCall) discard(specs []string) {
	if g.has("--pathspec-from-file") {
		specs = []string{":/"}
	}
	if len(specs) == 0 || g.inScratch() {
		return
	}
	var states map[string]state
	if !g.elsewhere && isKnown(g.dir) {
		states = g.statesOf(g.repositoryOf(g.landing(g.dir)))
	}
	if states == nil {
		g.harm("%s may discard uncommitted work, and git cannot tell", g.name)
		return
	}
	resolves := g.has("--ours --theirs -m --merge --conflict")
	files := slices.Sorted(maps.Keys(states))
	for _, spec := range specs {
		paths, known := g.paths(spec, g.dir)
		// Git's own globs cross folders, so take all that lies below the first one.
		if at := strings.IndexAny(spec, globCharacters); at >= 0 {
			paths, known = g.paths(cmp.Or(spec[:strings.LastIndexByte(spec[:at], '/')+1], "."), g.dir)
		}
		suffix := spec[strings.LastIndexAny(spec, "*?]"+unknown)+1:]
		for _, file := range files {
			if s := states[file]; !g.spend(1+len(paths)) || s != changed && (s != conflicted || resolves) {
				continue
			}
			if !known || strings.HasPrefix(spec, ":") || slices.ContainsFunc(paths, func(path Path) bool {
				return guard.Contains(path.Real, file) && (!hasGlob(spec) || strings.Contains(filepath.ToSlash(file), suffix))
			}) {
				g.harm("%s discards the uncommitted changes to %s", g.name, g.display(file))
				return
			}
		}
	}
}
