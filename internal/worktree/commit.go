package worktree

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
)

// A parcel is a commit with these folders.
const (
	// filesFolder is the working tree byte for byte, so no filter or line ending matters.
	filesFolder = "files/"
	// stagedFolder holds what the index names, in a folder for each stage.
	stagedFolder = "staged/"
	// gitFolder holds files for the checkout's git directory.
	gitFolder = "git/"

	linkMode, submoduleMode = "120000", "160000"
)

// builder tells git fast-import what a commit holds. A failed write shows when it is flushed.
type builder struct{ *bufio.Writer }

// commit stores a commit that starts with its first parent's files, and has a
// note as its message. The same content always gets the same name.
func (v vault) commit(ctx context.Context, note any, parents []string, fill func(builder) error) (id string, err error) {
	message, err := json.Marshal(note)
	if err != nil {
		return "", err
	}
	from, to := io.Pipe()
	filled := make(chan error, 1)
	go func() {
		b := builder{bufio.NewWriterSize(to, 64<<10)}
		b.say("commit refs/tutti/parcel\nmark :1\ncommitter tutti <tutti@localhost> 0 +0000\ndata %d\n%s", len(message), message)
		for i, verb := 0, "from"; i < len(parents); i, verb = i+1, "merge" {
			b.say("%s %s", verb, parents[i])
		}
		err := fill(b)
		if err == nil {
			b.say("\nget-mark :1\nreset refs/tutti/parcel\n\ndone") // so that no ref is written
			err = b.Flush()
		}
		filled <- err
		_ = to.Close()
	}()
	var out bytes.Buffer
	err = v.pipe(ctx, from, &out, "fast-import", "--quiet", "--done", "--depth=0")
	_ = from.Close()
	if failed := <-filled; !errors.Is(failed, io.ErrClosedPipe) {
		err = cmp.Or(failed, err)
	}
	return strings.TrimSpace(out.String()), err
}

// readNote reads the message of a commit that commit made, and returns its parents.
func (v vault) readNote(ctx context.Context, id string, note any) (parents []string, err error) {
	text, err := v.bounded(ctx, "cat-file", "commit", id)
	if err != nil {
		return nil, err
	}
	header, message, _ := strings.Cut(text, "\n\n")
	for line := range strings.SplitSeq(header, "\n") {
		if parent, ok := strings.CutPrefix(line, "parent "); ok && isID(parent) {
			parents = append(parents, parent)
		}
	}
	return parents, json.Unmarshal([]byte(message), note)
}

func (b builder) say(format string, args ...any) { _, _ = fmt.Fprintf(b, format+"\n", args...) }

func (b builder) name(path, mode, id string) { b.say("M %s %s %s", mode, id, quotePath(path)) }

func (b builder) remove(path string) { b.say("D %s", quotePath(strings.TrimSuffix(path, "/"))) }

func (b builder) add(path, mode string, size int64, content io.Reader) error {
	b.say("M %s inline %s\ndata %d", mode, quotePath(path), size)
	if _, err := io.CopyN(b, content, size); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return b.WriteByte('\n')
}

func (b builder) addText(path, text string) error {
	return b.add(path, "100644", int64(len(text)), strings.NewReader(text))
}

// addFile streams a file or link of the tree at top into a folder. It skips
// what has vanished, cannot be read, lies behind a link or is neither.
func (b builder) addFile(folder, top, file string) error {
	added := false
	err := inFolder(top, file, false, func(dir *os.Root, name string) error {
		info, err := dir.Lstat(name)
		if err != nil || info.Mode().Type()&^fs.ModeSymlink != 0 {
			return err
		}
		if !info.Mode().IsRegular() {
			target, err := dir.Readlink(name)
			if added = err == nil; !added {
				return err
			}
			return b.add(folder+file, linkMode, int64(len(target)), strings.NewReader(target))
		}
		content, err := openFile(dir, name, info)
		if added = err == nil; !added {
			return err
		}
		defer func() { _ = content.Close() }()
		return b.add(folder+file, version{Mode: info.Mode()}.gitMode(), info.Size(), content)
	})
	if !added {
		return unlessUnreadable(err)
	}
	return err
}

// staged is an entry of an index.
type staged struct{ mode, id, stage, path string }

// readIndex returns a tree's index as git lists it, and taken apart.
func readIndex(ctx context.Context, git call) (listed string, entries []staged, err error) {
	ctx, cancel := context.WithTimeout(ctx, listPatience)
	defer cancel()
	out, err := git.run(ctx, "ls-files", "--stage", "-z")
	for _, record := range records(string(out)) {
		about, path, _ := strings.Cut(record, "\t")
		if fields := strings.Fields(about); len(fields) == 3 && ordinary(path) {
			entries = append(entries, staged{fields[0], fields[1], fields[2], path})
		}
	}
	return string(out), entries, err
}

func idsOf(entries []staged) []string {
	ids := make([]string, len(entries))
	for i, e := range entries {
		ids[i] = e.id
	}
	return ids
}

// addIndex leaves out the entries whose content is not here, as in a partial clone.
func (b builder) addIndex(entries []staged, here map[string]int64) {
	for _, e := range entries {
		if _, found := here[e.id]; found || e.mode == submoduleMode {
			b.name(stagedFolder+e.stage+"/"+e.path, e.mode, e.id)
		}
	}
}
