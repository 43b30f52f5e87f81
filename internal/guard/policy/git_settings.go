package policy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tutti/tutti/internal/excerpt"
)

func (g gitCall) readsConfig() bool {
	if among(g.operand(0), "get list") || g.has("--get --get-all --get-regexp -l --list") {
		return true
	}
	return len(g.operands) == 1 && g.operands[0] != "edit" && g.only("--global --local --system --show-origin --bool --type -f --file")
}

func (g gitCall) configure() {
	if g.readsConfig() || g.inScratch() && len(g.flags) == 0 {
		return
	}
	key := g.operand(0)
	if among(key, "set unset") {
		key = g.operand(1)
	}
	if !isHarmlessSetting(strings.ToLower(key)) {
		g.harm("git config changes %s, which may run a program or redirect git", cmp.Or(key, "any setting"))
	}
}

// ownProgram says which of the repository's own settings has git run a program
// as it reads, if one does. A repository that came as an archive has a stranger's.
func (g gitCall) ownProgram() string {
	dir := g.dir
	if !isKnown(dir) {
		dir = g.root
	}
	if repo := g.repositoryOf(g.landing(dir)); repo != nil && repo.program != "" {
		return "git may run the program that this repository's config names in " + excerpt.Line(repo.program, 60)
	}
	return ""
}

// runsOnRead reports whether a setting names a program that status, diff or log may start.
func runsOnRead(key, value string) bool {
	section, _, _ := strings.Cut(key, ".")
	return among(section+key[max(0, strings.LastIndexByte(key, '.')):], `core.fsmonitor diff.external diff.command diff.textconv
		filter.clean filter.smudge filter.process merge.driver gpg.program hook.command`) &&
		!slices.Contains([]string{"", "true", "false", "git-lfs clean -- %f", "git-lfs smudge -- %f", "git-lfs filter-process"}, value)
}

func namesProgram(key string) bool {
	return strings.HasPrefix(key, "pager.") ||
		among(key[strings.LastIndexByte(key, '.')+1:], "pager editor sshcommand command cmd fsmonitor helper external textconv clean smudge")
}

// IsRoutineSetting reports whether a key in lower case is harmless, or one that
// git's everyday commands write.
func IsRoutineSetting(key string) bool {
	section, name := key[:strings.IndexByte(key, '.')], key[strings.LastIndexByte(key, '.')+1:]
	return isHarmlessSetting(key) || among(section, "branch extensions index") ||
		among(section+"."+name, `remote.url remote.fetch remote.gh-resolved remote.promisor remote.partialclonefilter submodule.url submodule.active
		core.repositoryformatversion core.bare core.logallrefupdates core.symlinks core.precomposeunicode core.sparsecheckoutcone lfs.repositoryformatversion lfs.access`)
}

// isHarmlessSetting is a closed list, because git keeps adding keys that run programs.
func isHarmlessSetting(key string) bool {
	section, _, _ := strings.Cut(key, ".")
	return among(section, "user author committer color advice column i18n rerere status log") && key != "log.showsignature" ||
		among(key, `core.autocrlf core.eol core.safecrlf core.filemode core.ignorecase core.quotepath core.longpaths
		core.abbrev core.whitespace core.sparsecheckout init.defaultbranch pull.rebase pull.ff push.default
		push.autosetupremote fetch.prune merge.conflictstyle merge.ff rebase.autostash rebase.autosquash commit.gpgsign
		tag.gpgsign diff.renames diff.algorithm diff.noprefix diff.context diff.colormoved gc.auto commit.template
		commit.verbose commit.cleanup blame.ignorerevsfile core.excludesfile core.commentchar branch.sort tag.sort
		branch.autosetuprebase rebase.updaterefs push.followtags format.pretty http.postbuffer`)
}
