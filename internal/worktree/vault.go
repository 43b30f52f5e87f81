package worktree

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/tutti/tutti/internal/worktree/object"
)

const (
	// maxBundle bounds a bundle, and the files that a worker's unpacks to.
	maxBundle = 4 << 30
	// maxListing bounds what git may say about a bundle: a few small trees can name billions of files.
	maxListing = 128 << 20

	bundleMagic = "# v3 git bundle"
	noHead      = "ref: refs/heads/none\n"
	bundleRef   = " refs/tutti/parcel"
)

// vault is a git directory of tutti's own for objects that travel. It has no
// refs and reads nobody's settings, so nothing that it does runs a program.
type vault struct {
	call
	format string // of object names: sha1 or sha256
}

// openVault makes dir a vault that can also read the objects in other folders.
// shallow is a file that lists the commits whose parents are absent, or need not exist.
func openVault(git *Git, dir, format, shallow string, borrowed ...string) (vault, error) {
	v := vault{format: format, call: call{
		git: git, dir: dir, options: []string{"--bare", "-c", "core.bigFileThreshold=" + strconv.Itoa(MaxFileSize), "-c", "core.compression=1"},
		environ: []string{"GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_SHALLOW_FILE=" + shallow},
	}}
	return v, makeGitDir(dir, formatConfig(format), noHead, borrowed)
}

func (v vault) objects() string { return filepath.Join(v.dir, "objects") }

func formatConfig(format string) string {
	if format == "sha1" {
		return "[core]\n\trepositoryformatversion = 0\n"
	}
	return "[core]\n\trepositoryformatversion = 1\n[extensions]\n\tobjectformat = " + format + "\n"
}

// makeGitDir writes what differs, and HEAD last: without it git sees no repository.
func makeGitDir(dir, config, head string, borrowed []string) error {
	for _, folder := range []string{"objects/pack", "refs/heads"} {
		if err := os.MkdirAll(filepath.Join(dir, folder), 0o700); err != nil {
			return err
		}
	}
	var alternates string
	for _, objects := range borrowed {
		alternates += quotePath(objects) + "\n"
	}
	for _, file := range [][2]string{{"config", config}, {"objects/info/alternates", alternates}, {"HEAD", head}} {
		if path := filepath.Join(dir, file[0]); string(readRegular(path)) != file[1] {
			if err := object.WriteFile(path, []byte(file[1])); err != nil {
				return err
			}
		}
	}
	return nil
}

// quotePath writes a name as git reads it in a line, and a value as it does in a config file.
func quotePath(name string) string {
	if !strings.ContainsAny(name, "\\\"\n") {
		return name
	}
	return quoted(name)
}

func quoted(text string) string { return `"` + escaper.Replace(text) + `"` }

var escaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// isID reports whether text is an object's whole name.
func isID(text string) bool {
	return (len(text) == 40 || len(text) == 64) && strings.Trim(text, "0123456789abcdef") == ""
}

func lines(items []string) io.Reader {
	if len(items) == 0 {
		return strings.NewReader("")
	}
	return strings.NewReader(strings.Join(items, "\n") + "\n")
}

// sizes returns the size of each of these objects that the vault has.
func (v vault) sizes(ctx context.Context, ids []string) (map[string]int64, error) {
	found := make(map[string]int64, len(ids))
	if len(ids) == 0 {
		return found, nil
	}
	var out bytes.Buffer
	err := v.pipe(ctx, lines(ids), &out, "cat-file", "--buffer", "--batch-check=%(objectname) %(objectsize)")
	for line := range strings.Lines(out.String()) {
		id, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		if size, err := strconv.ParseInt(rest, 10, 64); err == nil {
			found[id] = size
		}
	}
	return found, err
}

// stream lends read the output of git, which is stopped if read fails.
func (v vault) stream(ctx context.Context, in io.Reader, read func(*bufio.Reader) error, args ...string) error {
	from, to := io.Pipe()
	ended := make(chan error, 1)
	go func() {
		err := v.pipe(ctx, in, to, args...)
		_ = to.CloseWithError(err)
		ended <- err
	}()
	err := read(bufio.NewReaderSize(from, 64<<10))
	_ = from.Close()
	if failed := <-ended; err == nil {
		err = failed
	}
	return err
}

// bounded is run for a question about objects that came from elsewhere.
func (v vault) bounded(ctx context.Context, args ...string) (string, error) {
	var out strings.Builder
	err := v.stream(ctx, nil, func(from *bufio.Reader) error {
		n, err := io.Copy(&out, io.LimitReader(from, maxListing))
		if n == maxListing {
			return errors.New("it names too many files")
		}
		return err
	}, args...)
	return out.String(), err
}

// writePack writes the objects that want needs and the commits in have do not.
// What a partial clone lacks is left out.
func (v vault) writePack(ctx context.Context, to io.Writer, want, have []string) error {
	// With --shallow and --no-sparse, all that have holds counts, under any name. A
	// small window finds a file's earlier version, and spares a first job most of the search.
	return v.pipe(ctx, io.MultiReader(lines(want), lines([]string{"--not"}), lines(have)), to,
		"pack-objects", "--quiet", "--stdout", "--revs", "--thin", "--window=2", "--shallow", "--no-sparse", "--delta-base-offset", "--missing=allow-any")
}

// writeBundle writes a commit in the format of gitformat-bundle(5). git bundle
// would need a ref, and could leave out only what the commit's ancestors hold.
func (v vault) writeBundle(ctx context.Context, to io.Writer, id string, have []string) error {
	header := bundleMagic + "\n@object-format=" + v.format + "\n"
	for _, commit := range have {
		header += "-" + commit + "\n"
	}
	if _, err := io.WriteString(to, header+id+bundleRef+"\n\n"); err != nil {
		return err
	}
	return v.writePack(ctx, to, []string{id}, have)
}

// bundleHead reads a bundle up to its pack, and returns the commit that it is of.
func bundleHead(bundle *bufio.Reader) (id string, err error) {
	const mostLines = 1000
	for n := range mostLines {
		line, err := bundle.ReadSlice('\n')
		text := strings.TrimSuffix(string(line), "\n")
		if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, bufio.ErrBufferFull) {
			return "", err
		}
		if err != nil || n == 0 && text != bundleMagic || text == "" && !isID(id) {
			break
		}
		if text == "" {
			return id, nil
		}
		if named, ok := strings.CutSuffix(text, bundleRef); ok {
			id = named
		}
	}
	return "", errors.New("it is not a bundle of tutti's")
}

// readPack stores the rest of a bundle.
func (v vault) readPack(ctx context.Context, pack io.Reader, flags ...string) error {
	source := &watched{Reader: pack}
	err := v.pipe(ctx, source, nil, append([]string{"index-pack", "--stdin", "--fix-thin", fmt.Sprint("--max-input-size=", int64(maxBundle))}, flags...)...)
	if err != nil && source.failure != nil { // of which git knows only that the pack ended early
		return source.failure
	}
	return err
}

// watched remembers why a stream broke off.
type watched struct {
	io.Reader
	failure error
}

func (w *watched) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		w.failure = err
	}
	return n, err
}
