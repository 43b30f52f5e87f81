//go:build unix

package worktree

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/iotest"
	"time"
)

// far is a worker with a home of its own, and a count of what has crossed the wire.
type far struct {
	*fixture
	owner        *fixture
	depot        *Depot
	fetches, got atomic.Int64
}

func (f *fixture) worker() *far {
	home, err := filepath.EvalSymlinks(f.TempDir())
	f.must(err)
	w := &far{fixture: attach(f.TB, home), owner: f}
	w.depot = OpenDepot(w.git, filepath.Join(home, "depot"))
	return w
}

func (w *far) sealed(spec Spec) Parcel {
	w.Helper()
	p, err := w.owner.Seal(w.Context(), spec)
	w.must(err)
	return p
}

func (w *far) fetch(p Parcel) Fetch {
	return func(ctx context.Context, have []string) (io.ReadCloser, error) {
		data, err := io.ReadAll(w.owner.Bundle(ctx, p, have))
		w.fetches.Add(1)
		w.got.Add(int64(len(data)))
		return io.NopCloser(bytes.NewReader(data)), err
	}
}

func (w *far) take(spec Spec) *Checkout {
	w.Helper()
	p := w.sealed(spec)
	c, err := w.depot.Checkout(w.Context(), p, w.fetch(p))
	w.must(err)
	w.Cleanup(func() { w.must(c.Remove()) })
	w.must(c.Baseline(w.Context()))
	return c
}

func (w *far) reply(c *Checkout, script string) []byte {
	w.Helper()
	w.shIn(c.Root, script)
	bundle, err := c.Pack(w.Context())
	w.must(err)
	data, err := io.ReadAll(bundle)
	w.must(err)
	w.must(bundle.Close())
	return data
}

func (f *fixture) unpacked(spec Spec, bundle []byte) []string {
	f.Helper()
	left, err := f.reopened().Unpack(f.Context(), spec, bytes.NewReader(bundle))
	f.must(err)
	return leftPaths(left)
}

const gitView = "git status --porcelain; git log --format='%H %s' 2>/dev/null || :; git diff; git diff --cached"

func TestAWorkerSeesWhatTheOwnerSeesAndItsWorkComesBack(t *testing.T) {
	const usual = "echo 1 >a; echo 1 >gone; echo 1 >b; git add .; git commit -qm one; echo 2 >a; git commit -qam two\n"
	const clone = usual + "git config uploadpack.allowFilter true; cd ..; mv repo origin; git clone -q "
	for name, script := range map[string]string{
		"no commit":    "echo 1 >a; git add a; echo 2 >b",
		"uncommitted":  usual + "echo 3 >a; git add a; echo 4 >a; rm gone; echo n >new; echo i >intent; git add -N intent; chmod +x b; ln -s /nowhere link",
		"odd names":    usual + `for n in 'a b' '"q' 'x\y' "$(printf 'l\nf')" -r é '*' ' s '; do echo 1 >"./$n"; done; git add ./-r '"q'; printf '\0\1' >binary`,
		"sha256":       "rm -rf .git; git init -q --object-format=sha256\n" + usual + "echo 3 >a; echo n >new",
		"shallow":      clone + `--depth 1 "file://$PWD/origin" repo`,
		"partial":      clone + `--filter=blob:none "file://$PWD/origin" repo`,
		"autocrlf":     usual + "git config core.autocrlf true; rm a b; git checkout -q a b; echo '* ident' >.gitattributes; echo '$Id$' >id",
		"conflict":     usual + "git checkout -qb side HEAD~; echo 3 >a; git commit -qam three; git merge main || :",
		"split index":  usual + "git update-index --split-index; echo 3 >a; git add a",
		"submodule":    usual + "mkdir sub; git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),sub; git commit -qm sub",
		"own excludes": usual + "mkdir -p ~/.config/git; echo '*.tmp' >~/.config/git/ignore; echo '*.o' >>.git/info/exclude",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := committed(t, nil)
			f.sh(script)
			view, before, spec, w := f.sh(gitView), f.gitState(), f.isolate(f.spec("job")), f.worker()
			c := w.take(spec)
			f.equal("files", w.contents(c.Root), f.contents(f.root))
			f.equal("git", w.shIn(c.Root, gitView), view)
			bundle := w.reply(c, "rm b; mkdir b; echo '#!' >b/c; chmod +x b/c; echo far >>a; ln -s a to-a; echo o >x.o; echo t >x.tmp; git clean -qfX")
			f.equal("left", f.unpacked(spec, bundle), []string(nil))
			f.merged(spec)
			f.equal("merged files", f.contents(f.root), w.contents(c.Root))
			f.equal("kept", f.removed(spec), Removal{})
			f.equal("git's state", f.gitState(), before)
		})
	}
}

func TestFilteredFilesTravelAsTheyAreAndNoFilterRuns(t *testing.T) {
	f := committed(t, files{".gitattributes": "*.big filter=lfs\n", "x.big": "pointer\n"})
	w := f.worker()
	ran := filepath.Join(f.base, "ran")
	for _, side := range []*fixture{f, w.fixture} {
		side.shIn(side.base, fmt.Sprintf("for k in clean smudge; do git config --global filter.lfs.$k 'touch %s; cat'; done", ran))
	}
	f.sh("echo content >x.big")
	spec := f.isolate(f.spec("job"))
	c := w.take(spec)
	f.unpacked(spec, w.reply(c, "echo more >>x.big"))
	f.merged(spec)
	f.equal("file", f.contents(f.root)["x.big"], "content\nmore\n")
	f.equal("a filter ran", exists(ran), false)
}

func TestNothingTravelsTwice(t *testing.T) {
	f := committed(t, files{"a": "1\n"})
	f.sh("head -c 300000 /dev/urandom >tracked; git add .; git commit -qm two; head -c 300000 /dev/urandom >untracked")
	w := f.worker()
	var parcels []Parcel
	for i := range 3 {
		parcels = append(parcels, w.sealed(f.isolate(f.spec(fmt.Sprint("fan", i)))))
	}
	var all sync.WaitGroup
	for _, p := range parcels {
		all.Go(func() {
			c, err := w.depot.Checkout(t.Context(), p, w.fetch(p))
			if err != nil || len(w.contents(c.Root)) != 3 || c.Remove() != nil {
				t.Errorf("a checkout failed: %v", err)
			}
		})
	}
	all.Wait()
	if first := w.got.Swap(0); w.fetches.Load() != 1 || first > 610_000 {
		t.Errorf("three jobs took %d bundles of %d bytes", w.fetches.Load(), first)
	}
	f.sh("echo 2 >a; git commit -qam three; mv untracked moved; echo more >>tracked")
	spec := f.isolate(f.spec("later"))
	c := w.take(spec)
	f.equal("files", w.contents(c.Root), f.contents(f.root))
	reply := w.reply(c, "cp moved copy; echo more >>tracked")
	f.unpacked(spec, reply)
	f.equal("merged", f.merged(spec).Files, []string{"copy", "tracked"})
	if w.got.Load() > 5000 || len(reply) > 5000 {
		t.Errorf("a later job took %d bytes, and its reply %d", w.got.Load(), len(reply))
	}
}

func TestAPartialOrDeepenedCloneSendsWhatItLacked(t *testing.T) {
	for later, clone := range map[string]string{
		"git fetch -q --unshallow":           "--depth 1",
		"git checkout -q HEAD~":              "--filter=blob:none",
		"git checkout -q HEAD~; echo 3 >a":   "--filter=blob:none", // only the index names what is lacking
		"git checkout -q HEAD~; echo 3 >>a ": "--filter=blob:none", // and this may go as a change to it
	} {
		f := committed(t, files{"a": numbered(500)})
		f.sh(`echo 2 >a; git commit -qam two; git config uploadpack.allowFilter true; cd ..; mv repo origin; git clone -q ` + clone + ` "file://$PWD/origin" repo`)
		w := f.worker()
		w.take(f.isolate(f.spec("first")))
		f.sh("GIT_NO_LAZY_FETCH=0 " + later)
		c := w.take(f.isolate(f.spec("second")))
		f.equal(later, w.shIn(c.Root, "cat a;"+gitView), f.sh("cat a;"+gitView))
	}
}

func TestACacheThatHasLostItsObjectsIsFilledAgain(t *testing.T) {
	f := committed(t, files{"a": numbered(500)})
	w := f.worker()
	w.shIn(w.take(f.isolate(f.spec("first"))).Objects, "rm -f pack/*")
	f.sh("echo more >>a")
	f.equal("files", w.contents(w.take(f.isolate(f.spec("second"))).Root), f.contents(f.root))
}

func TestIgnoredAndPrivateFilesStayHome(t *testing.T) {
	f := committed(t, files{".gitignore": ".env\n*.local\nout/\n"})
	f.plant(f.root, files{".env": "secret", "private": "secret", "untracked": "wanted"})
	w, spec := f.worker(), f.isolate(f.spec("job", ".env"))
	spec.Private = func(file string) bool { return file != "untracked" }
	p := w.sealed(spec)
	c, err := w.depot.Checkout(t.Context(), p, w.fetch(p))
	f.must(err)
	f.equal("sent", w.contents(c.Root), files{".gitignore": ".env\n*.local\nout/\n", "untracked": "wanted"})
	w.shIn(c.Root, "echo x >from-setup")
	f.must(c.Baseline(t.Context()))
	f.must(c.Writing(t.Context(), filepath.Join(c.Root, "b.local")))
	f.unpacked(spec, w.reply(c, "mkdir out; echo x >out/built; echo x >a.local; echo written >b.local; echo '*.local\nout/' >.gitignore"))
	f.must(c.Remove())
	f.equal("merged", f.merged(spec).Files, []string{".gitignore", "b.local"})
	f.equal("sent once it is not ignored", w.contents(w.take(spec).Root)[".env"], "")
}

func TestALargeFileTravelsBothWays(t *testing.T) {
	f := committed(t, files{"a": "1\n"})
	f.sh(huge + "in")
	w, spec := f.worker(), f.isolate(f.spec("job"))
	f.unpacked(spec, w.reply(w.take(spec), "cp in out; echo end >>out"))
	f.equal("in the worktree", f.shIn(spec.Path, "{ cat in; echo end; } | cmp - out"), "")
	f.equal("left by the merge", leftPaths(f.merged(spec).Left), []string{"out"})
}

func TestAWorkersCommitsAndIndexComeBack(t *testing.T) {
	for name, content := range map[string]files{"history": {"a": "1\n"}, "no commit": nil} {
		t.Run(name, func(t *testing.T) {
			f := committed(t, content)
			f.sh("echo mine >uncommitted")
			w, spec := f.worker(), f.isolate(f.spec("job"))
			c := w.take(spec)
			f.unpacked(spec, w.reply(c, `git add .; git commit -qm base; git branch merged; git checkout -qb side; echo s >s; git add s; git commit -qm side
				git checkout -q -; echo 2 >a; git add a; git commit -qm far; echo 3 >a; git add a; echo 4 >a`))
			f.equal("the worktree", f.shIn(spec.Path, gitView), w.shIn(c.Root, gitView))
			f.equal("the next job", w.shIn(w.take(spec).Root, gitView), w.shIn(c.Root, gitView))
			f.merged(spec)
			side := "tutti/job-" + w.shIn(c.Root, "git rev-parse side")[:8]
			f.equal("branches", f.removed(spec).Branches, []string{"tutti/job", side})
			f.must(os.RemoveAll(f.state))
			f.equal("commits", f.sh("git fsck --no-dangling 2>/dev/null; git log -1 --format=%s tutti/job; git log -1 --format=%s "+side), "far\nside\n")
		})
	}
}

func TestWorkThatAnAgentStashedComesBack(t *testing.T) {
	f := committed(t, files{"a": "1\n"})
	w, spec := f.worker(), f.isolate(f.spec("job"))
	f.unpacked(spec, w.reply(w.take(spec), "echo stashed >a; git tag -am tag v1; git stash -q"))
	branches := f.removed(spec).Branches
	if len(branches) != 1 {
		t.Fatalf("the branches are %v", branches)
	}
	f.equal("applied", f.sh("git stash apply -q "+branches[0]+"; cat a"), "stashed\n")
}

func TestFilesSurviveWhatAnAgentDoesToGit(t *testing.T) {
	plant := `mkdir -p .git/hooks; printf '#!/bin/sh\ntouch %[1]s\n' >.git/run; chmod +x .git/run
		for h in post-index-change reference-transaction; do cp .git/run .git/hooks/$h; done; echo '* filter=x' >.git/info/attributes
		for k in core.fsmonitor filter.x.clean core.alternateRefsCommand; do git config $k "$PWD/.git/run"; done; git config core.worktree /`
	for script, left := range map[string][]string{
		plant:                             nil,
		"rm -rf .git":                     {".git"},
		"echo '[' >.git/config":           {".git"},
		"echo junk >.git/index":           {".git"},
		"rm -rf .git; ln -s %[2]s/.git .": {".git"},
		"git init -q sub; echo x >sub/x":  {"sub"},
		"echo x >b; git add b; git commit -qam x; rm -rf b .git/objects/$(git rev-parse HEAD | cut -c1-2)": {".git"},
	} {
		f := committed(t, files{"a": "1\n"})
		w, spec, ran := f.worker(), f.isolate(f.spec("job")), filepath.Join(f.base, "ran")
		script = strings.NewReplacer("%[1]s", ran, "%[2]s", f.root).Replace(script)
		f.equal(script, f.unpacked(spec, w.reply(w.take(spec), "echo 2 >a\n"+script)), left)
		f.merged(spec)
		f.holds(files{"a": "2\n"})
		f.equal("a program ran", exists(ran), false)
	}
}

func TestABadReplyChangesNothing(t *testing.T) {
	f := committed(t, files{"a": "1\n", "out": "-> ../../../outside"})
	f.must(os.Mkdir(filepath.Join(f.base, "outside"), 0o755))
	w, spec := f.worker(), f.isolate(f.spec("job"))
	c := w.take(spec)
	good := w.reply(c, "echo 2 >a")
	// forged has a tree of these entries as its files. mktree takes any name.
	forged := func(entries, parent string) []byte {
		return []byte(w.shIn(c.Root, `blob=$(echo x | git hash-object -w --stdin); link=$(git rev-parse HEAD:out); sub=$(printf "100644 blob $blob\tconfig" | git mktree)
			files=$(printf "`+entries+`" | git mktree --missing); id=$(git commit-tree -m {} -p `+parent+` $(printf "040000 tree $files\tfiles" | git mktree))
			printf '# v3 git bundle\n%s refs/tutti/parcel\n\n' $id; printf '%s\n' $id ^`+parent+` | git pack-objects -q --revs --stdout --missing=allow-any`))
	}
	flipped := bytes.Clone(good)
	flipped[len(flipped)-30] ^= 1
	for name, bundle := range map[string][]byte{
		"empty": nil, "text": []byte("hello\n"), "cut short": good[:len(good)-10], "flipped": flipped,
		".git":           forged(`040000 tree $sub\t.git`, c.parcel.ID),
		".GIT":           forged(`040000 tree $sub\t.GIT`, c.parcel.ID),
		"..":             forged(`040000 tree $sub\t..`, c.parcel.ID),
		"through a link": forged(`120000 blob $link\tout\n040000 tree $sub\tout`, c.parcel.ID),
		"no content":     forged(`100644 blob `+strings.Repeat("1", 40)+`\tb`, c.parcel.ID),
		"other files":    forged(`100644 blob $blob\ta`, "HEAD"),
	} {
		if _, err := f.Unpack(t.Context(), spec, bytes.NewReader(bundle)); err == nil {
			t.Errorf("%s was taken", name)
		}
		f.equal(name, f.contents(spec.Path), f.contents(f.root))
	}
	broken := io.MultiReader(bytes.NewReader(good[:len(good)-10]), iotest.ErrReader(os.ErrDeadlineExceeded))
	if _, err := f.Unpack(t.Context(), spec, broken); err == nil || !strings.Contains(err.Error(), "timeout") {
		t.Errorf("a broken stream gave %v", err)
	}
	f.unpacked(spec, forged(`040000 tree $sub\tout`, c.parcel.ID))
	f.equal("a folder in a link's place", f.contents(spec.Path), files{"out/config": "x\n"})
	f.equal("outside", f.contents(filepath.Join(f.base, "outside")), files{})
}

func TestAReplyCountsOnceAndReplacesAnEarlierAttempts(t *testing.T) {
	f := committed(t, files{"a": "1\n"})
	w, spec := f.worker(), f.isolate(f.spec("job"))
	first, second := w.reply(w.take(spec), "echo x >first; echo x >>a; git add .; git commit -qm first"), w.reply(w.take(spec), "echo x >second")
	for _, bundle := range [][]byte{first, first, second, first} {
		f.unpacked(spec, bundle)
	}
	f.merged(spec)
	f.holds(files{"a": "1\n", "second": "x\n"})
	f.equal("status", f.shIn(spec.Path, "git status --porcelain"), "?? second\n")
}

func TestSweepTakesOnlyWhatNobodyUses(t *testing.T) {
	f := committed(t, files{"a": "1\n"})
	w, spec := f.worker(), f.isolate(f.spec("job"))
	live, dead := w.take(spec), w.take(spec)
	f.must(dead.held.Close())
	f.must(w.depot.Sweep(t.Context()))
	f.equal("there", []bool{exists(live.Root), exists(live.Objects), exists(dead.Root)}, []bool{true, true, false})
	_, err := w.depot.Checkout(t.Context(), Parcel{live.parcel.Repo, strings.Repeat("1", 40), "cut"}, func(context.Context, []string) (io.ReadCloser, error) {
		return io.NopCloser(strings.NewReader(bundleMagic + "\n" + strings.Repeat("1", 40) + bundleRef + "\n\nPACK")), nil
	})
	f.equal("a bundle that broke off is taken", err == nil, false)
	w.shIn(live.Objects, "touch -t 200001010000 pack/*; touch pack/tmp_pack_arriving")
	f.must(w.depot.Sweep(t.Context()))
	f.equal("halves of packs", w.shIn(live.Objects, "ls pack/tmp_*"), "pack/tmp_pack_arriving\n")
	w.shIn(live.Root, "git log")
	w.shIn(live.Objects, "touch -t 200001010000 ..")
	f.must(w.depot.Sweep(t.Context()))
	f.equal("an idle cache is there", exists(live.Objects), false)
}

func TestUnpackingSurvivesACrashAtEveryGitCall(t *testing.T) {
	victim(t, func(f *fixture, nth string) {
		// Where the files are being written, git stops after two of them.
		f.wrapGit(fmt.Sprintf(`printf . >>~/calls; [ $(wc -c <~/calls) -lt %s ] && exec git "$@"
			case "$*" in *'--batch '*) head -2 | git "$@"; sleep 0.1;; *) git "$@";; esac; kill -9 $PPID`, nth))
		bundle, err := os.Open(filepath.Join(f.base, "bundle"))
		f.must(err)
		_, err = f.Unpack(t.Context(), f.spec("job"+nth), bundle)
		f.must(err)
		f.plant(f.base, files{"lived": ""})
		die()
	})
	f := committed(t, files{"a": "a", "b/x": "x", "y": "y", "z": "z"})
	w := f.worker()
	c := w.take(f.isolate(f.spec("job")))
	f.plant(f.base, files{"bundle": string(w.reply(c, "echo 1 >a; rm -r b; echo 2 >b; git commit -qam far; rm y; mkdir y; echo 4 >y/y; echo 5 >z; git add z"))})
	want, view := w.contents(c.Root), w.shIn(c.Root, gitView)
	for nth := 1; !exists(filepath.Join(f.base, "lived")); nth++ {
		spec := f.isolate(f.spec(fmt.Sprint("job", nth)))
		f.equal("parcel", w.sealed(spec).ID, c.parcel.ID)
		f.sh("rm -f ~/calls")
		f.crash(fmt.Sprint(nth))
		if nth%2 == 0 { // as an owner may that has started again
			w.sealed(spec)
		}
		f.unpacked(spec, readRegular(filepath.Join(f.base, "bundle")))
		f.equal(fmt.Sprint("files after call ", nth), f.contents(spec.Path), want)
		f.equal(fmt.Sprint("git after call ", nth), f.shIn(spec.Path, gitView), view)
	}
}

func TestHalfAReplyIsNeverMerged(t *testing.T) {
	victim(t, func(f *fixture, mishap string) {
		spec := f.spec(mishap)
		if mishap == "crash" {
			f.wrapGit(`case "$*" in *'--batch '*) head -1 | git "$@"; until [ -s ` + spec.Path + `/a ]; do sleep 0.01; done; kill -9 $PPID; exit;; esac`)
		} else { // as on a full disk, the write of big stops midway
			f.must(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 64 << 10, Max: 64 << 10}))
		}
		_, unpack := f.Unpack(t.Context(), spec, bytes.NewReader(readRegular(filepath.Join(f.base, "bundle"))))
		_, _, patch := f.Patch(t.Context(), spec)
		_, merge := f.Merge(t.Context(), spec)
		_, remove := f.Remove(t.Context(), spec)
		for name, err := range map[string]error{"Unpack": unpack, "Patch": patch, "Merge": merge, "Remove": remove} {
			if !errors.Is(err, syscall.EFBIG) {
				t.Errorf("%s gave %v", name, err)
			}
		}
		if !t.Failed() {
			die()
		}
	})
	for _, mishap := range []string{"crash", "full"} {
		before := files{"gone": "g", "z": "z"}
		f := committed(t, before)
		w, spec := f.worker(), f.isolate(f.spec(mishap))
		c := w.take(spec)
		f.plant(f.base, files{"bundle": string(w.reply(c, "rm gone; echo 1 >a; yes | head -c 100000 >big; echo 2 >z; git add .; git commit -qm far"))})
		f.crash(mishap)
		f.holds(before)
		f.equal("half-way after "+mishap, []bool{exists(spec.Path + "/gone"), f.contents(spec.Path)["z"] == "z"}, []bool{false, true})
		f.equal("merged after "+mishap, f.merged(spec).Files, []string{"a", "big", "gone", "z"})
		f.holds(w.contents(c.Root))
		f.equal("kept after "+mishap, f.removed(spec), Removal{Branches: []string{spec.Branch}})
	}
}

// BenchmarkJobOnAWorker times each stage of a first job, and of a second after one file has changed.
func BenchmarkJobOnAWorker(b *testing.B) {
	f := large(b)
	f.sh("git repack -adq")
	f.writing(f.track(), "lead", "nothing")()
	w := f.worker()
	for _, job := range []string{"first", "second"} {
		b.Run(job, func(b *testing.B) {
			f.plant(f.root, files{"changing": job})
			last := time.Now()
			lap := func(stage string) {
				b.ReportMetric(time.Since(last).Seconds(), stage+"-s")
				last = time.Now()
			}
			spec := f.isolate(f.spec(job))
			lap("worktree")
			p := w.sealed(spec)
			lap("seal")
			c, err := w.depot.Checkout(b.Context(), p, w.fetch(p))
			f.must(err)
			f.must(c.Baseline(b.Context()))
			lap("checkout")
			f.unpacked(spec, w.reply(c, "echo "+job+" >work"))
			lap("return")
			f.merged(spec)
			f.removed(spec)
			f.must(c.Remove())
			lap("merge+remove")
			b.ReportMetric(float64(w.got.Swap(0)), "bytes-sent")
		})
	}
}
