package policy

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tutti/tutti/internal/guard"
)

// changeFiles judges what a program that is not read-only does to the files that it names.
func (c *call) changeFiles() {
	o := parseOptions(c.args, "")
	switch c.name {
	case "rm", "unlink":
		c.remove(o.has("-r -R --recursive"), o.operands...)
	case "rimraf", "shred", "trash":
		c.remove(true, o.operands...)
	case "cp", "mv", "ln", "install", "rsync":
		c.copy()
	case "tee":
		if o.has("-a --append") {
			c.write(o.operands...)
		} else {
			c.overwrite(o.operands...)
		}
		c.remember(c.part.Writes, c.stdin)
	case "truncate":
		c.overwrite(parseOptions(c.args, "-s --size -r").operands...)
	case "touch", "rmdir":
		c.write(parseOptions(c.args, "-d -t -r").operands...)
	case "sed":
		if o = parseOptions(c.args, "-e --expression -f --file"); o.has("-i --in-place") {
			c.write(c.part.names...)
		}
	case "chmod", "chown", "chgrp":
		c.changeModes(o)
	case "dd":
		for _, arg := range c.args {
			if target, ok := strings.CutPrefix(arg, "of="); ok {
				c.overwrite(target)
			}
		}
	case "curl", "wget":
		c.download()
	case "tar":
		o = parseOptions(c.args, "-C --directory -f --file --exclude")
		if o.has("-x --extract") || len(c.args) > 0 && strings.HasPrefix(c.args[0], "x") {
			c.write(o.values("-C --directory")...)
		}
		if o.has("--remove-files") {
			c.remove(true, o.operands...)
		}
	case "unzip":
		c.write(parseOptions(c.args, "-d").values("-d")...)
	case "patch":
		if o.has("-R --reverse") && c.stdin == fromGit {
			c.harm("patch -R discards the changes that git shows")
		}
		c.write(o.operands...)
	case "shellcheck", "yamllint", "less", "more", "bat", "awk", "rg", "test", "[":
	default:
		// Any other program may write what it is given. A bare .git is most often an exclusion.
		for _, word := range c.part.names {
			if !isFlag(word) && !hasGlob(word) && hasControlName(path.Dir(word)) {
				c.write(word)
			}
		}
	}
}

// write records changes to the files that words name.
func (c *call) write(words ...string) {
	for _, word := range words {
		if isStream(word) {
			continue
		}
		paths, known := c.paths(word, c.dir)
		if !known && hasControlName(word) {
			c.harm("%s may change %s, a control file of git or tutti", c.name, word)
		}
		for _, path := range paths {
			c.touch(path)
		}
	}
}

func (c *call) touch(path Path) {
	c.part.Writes = append(c.part.Writes, path)
	if c.isControl(path) {
		c.harm("%s changes %s, a control file of git or tutti", c.name, c.display(path.Real))
	}
	if slices.ContainsFunc([]string{"sd", "hd", "vd", "xvd", "nvme", "mmcblk", "disk", "rdisk"}, func(disk string) bool {
		return strings.HasPrefix(path.Real, "/dev/"+disk)
	}) {
		c.harm("%s overwrites the disk %s", c.name, path.Real)
	}
}

// overwrite is a write that loses what the file held.
func (c *call) overwrite(words ...string) {
	before := len(c.part.Writes)
	c.write(words...)
	for _, path := range c.part.Writes[before:] {
		if isPrecious(filepath.Base(path.Real)) {
			if loss := c.loss(path.Real, false); loss != "" {
				c.harm("%s overwrites %s", c.name, loss)
			}
		}
	}
}

// restore judges a write of old text, as in "git show HEAD:file > file".
func (c *call) restore(paths []Path) {
	for _, path := range paths {
		if _, err := os.Lstat(path.Real); err == nil && c.stateOf(path.Real) == changed {
			c.harm("%s discards the uncommitted changes to %s", c.name, c.display(path.Real))
		}
	}
}

// remove judges a delete. To delete one file by name is ordinary, as to write it is.
func (c *call) remove(recursive bool, words ...string) {
	for _, word := range words {
		names, known := c.names(word, c.dir)
		if !known && (recursive || word != "" && !isKnown(word[len(word)-1:])) {
			c.harm("%s deletes paths that are not known until it runs", c.name)
		}
		if path.Base(word) == "*" {
			folder := c.landing(within(c.dir, path.Dir(word)))
			if z, top := c.zoneOf(folder); z == temp && top == folder {
				c.harm("%s empties %s, which other programs use", c.name, top)
			}
		}
		for _, name := range names {
			// A link is deleted, not what it leads to, unless a slash follows it.
			folder, last := filepath.Split(name)
			c.delete(Path{Named: filepath.Clean(name), Real: filepath.Join(c.landing(folder), last)}, recursive, hasGlob(word) || !isKnown(word))
		}
	}
}

func (c *call) delete(path Path, recursive, inBulk bool) {
	if info, err := os.Lstat(path.Real); err == nil && info.IsDir() && !recursive {
		return
	}
	lost := []string{path.Real}
	for _, m := range slices.Backward(c.moves) {
		if c.spend(len(lost)) && slices.ContainsFunc(lost, func(path string) bool { return guard.Contains(path, m.to) || guard.Contains(m.to, path) }) {
			lost = append(lost, m.from)
		}
	}
	for _, each := range lost {
		if c.part.Harm != "" {
			break
		}
		if loss := c.loss(each, recursive || inBulk); loss != "" {
			c.harm("%s deletes %s", c.name, loss)
		}
	}
	c.touch(path)
}

func (c *call) copy() {
	valued := "-t --target-directory -S --suffix -m --mode -o -g"
	if c.name == "rsync" {
		valued = "-e --rsh --exclude --include --filter --exclude-from"
	}
	o := parseOptions(c.args, valued)
	sources, target := o.operands, cmp.Or(o.values("--target-directory -t")...)
	if target == "" && len(sources) > 1 {
		sources, target = sources[:len(sources)-1], sources[len(sources)-1]
	}
	if c.name == "rsync" && o.has("-n --dry-run") {
		return
	}
	if c.name == "rsync" && slices.ContainsFunc(o.flags, func(f flag) bool { return strings.HasPrefix(f.name, "--del") }) {
		c.remove(true, target)
	}
	intoFolder := !o.has("-T") && (strings.HasSuffix(target, "/") || c.willBeFolder(within(c.dir, target)))
	if !intoFolder && o.has("-n --no-clobber") {
		c.write(target)
	} else if !intoFolder {
		c.overwrite(target)
	}
	for _, word := range sources {
		paths, _ := c.paths(word, c.dir)
		for _, source := range paths {
			dest := target
			if intoFolder {
				dest += "/" + filepath.Base(source.Named)
				c.overwrite(dest)
			}
			c.remember([]Path{{Named: within(c.dir, dest)}}, c.written[source.Named])
			switch {
			case c.name == "mv":
				c.touch(source)
				c.moves = append(c.moves, move{source.Real, c.landing(within(c.dir, dest))})
				if guard.Contains(source.Real, c.landing(c.root)) {
					c.harm("mv moves the repository")
				}
			case c.name == "ln" && (c.isControl(source) || hasControlName(word)):
				c.harm("ln links to %s, a control file of git or tutti", word)
			}
		}
	}
}

func (c *call) changeModes(o options) {
	// A mode such as -x reads as a flag, and then the first operand is a file.
	if o.only("-R --recursive -v -f -c -h") {
		o.operands = from(o.operands, 1)
	}
	c.write(o.operands...)
	if !o.has("-R --recursive") {
		return
	}
	for _, word := range o.operands {
		paths, known := c.paths(word, c.dir)
		if !known || slices.ContainsFunc(paths, func(path Path) bool {
			z, top := c.zoneOf(path.Real)
			return z == outside || z == temp && (top == path.Real || guard.Contains(path.Real, c.landing(c.root)))
		}) {
			c.harm("%s -R changes everything in %s, outside the repository %s", c.name, word, c.root)
		}
	}
}

func (c *call) download() {
	valued, output := "-o --output -H -d -X -u -A -F -T", "-o --output"
	if c.name == "wget" {
		valued, output = "-O --output-document -P", "-O --output-document"
	}
	o := parseOptions(c.args, valued)
	targets := o.values(output)
	if len(targets) == 0 && (c.name == "wget" || o.has("-O --remote-name")) {
		for _, url := range o.operands {
			targets = append(targets, path.Join(cmp.Or(o.values("-P")...), path.Base(url)))
		}
	}
	c.overwrite(slices.DeleteFunc(targets, func(target string) bool { return target == "-" })...)
	c.remember(c.part.Writes, downloaded)
}
