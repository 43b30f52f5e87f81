package files

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"sync"
	"unicode/utf8"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/picture"
	"github.com/tutti/tutti/internal/tool"
)

const (
	defaultLimit = 2000
	sniffBytes   = 8 << 10
	// footerBytes is kept free for the note on how to go on.
	footerBytes = 160
)

type readInput struct {
	Path   string `json:"path"`
	Offset int    `json:"offset,omitempty" jsonschema:"first line, from 1"`
	Limit  int    `json:"limit,omitempty" jsonschema:"number of lines"`
}

var readers = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, 64<<10) }}

// IsBinary reports whether a file that starts with head is not text.
func IsBinary(head []byte) bool {
	return bytes.IndexByte(head[:min(len(head), sniffBytes)], 0) >= 0 || bytes.HasPrefix(head, []byte("%PDF-"))
}

func (t *toolset) read(ctx context.Context, env *tool.Env, in readInput) (tool.Result, error) {
	if in.Offset < 0 || in.Limit < 0 {
		return tool.Result{}, errors.New("offset and limit cannot be negative; leave them out to read from the start")
	}
	place, err := env.Paths.Readable(env.Dir, in.Path)
	if err != nil {
		return tool.Result{}, err
	}
	file, info, err := place.Open()
	if err != nil {
		return tool.Result{}, explain("read", in.Path, err)
	}
	defer func() { _ = file.Close() }()
	buffer := readers.Get().(*bufio.Reader)
	defer readers.Put(buffer)

	r := reading{file: file, size: info.Size(), buffer: buffer}
	if err := r.survey(); err != nil {
		return tool.Result{}, explain("read", in.Path, err)
	}
	result, err := r.show(ctx, in, env.MaxOutput)
	if r.last > 0 && r.size <= maxChangeBytes {
		t.seen.saw(t.seen.viewer(env, place.Path), r.version, r.first, r.last)
	}
	if err != nil {
		return tool.Result{}, explain("read", in.Path, err)
	}
	return result, nil
}

// reading is one call of read.
type reading struct {
	file   *os.File
	size   int64
	buffer *bufio.Reader
	// version and lines are known for a file that is small enough to change.
	version version
	lines   int
	// first and last are the lines that were shown.
	first, last int
}

// survey comes before the text is read, so that a change in between leaves the
// version stale and a later write is refused.
func (r *reading) survey() error {
	if r.size > maxChangeBytes {
		return nil
	}
	hash := sha256.New()
	r.buffer.Reset(io.NewSectionReader(r.file, 0, r.size))
	endsLine := true
	for {
		chunk, err := nextChunk(r.buffer)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
		_, _ = hash.Write(chunk)
		r.lines += bytes.Count(chunk, newline)
		endsLine = chunk[len(chunk)-1] == '\n'
		_, _ = r.buffer.Discard(len(chunk))
	}
	if !endsLine {
		r.lines++
	}
	r.version = versionFrom(hash.Sum(nil))
	return nil
}

func (r *reading) show(ctx context.Context, in readInput, room int) (tool.Result, error) {
	r.buffer.Reset(r.file)
	head, err := nextChunk(r.buffer)
	switch {
	case errors.Is(err, io.EOF):
		return tool.Result{Text: "[The file is empty.]"}, nil
	case err != nil:
		return tool.Result{}, err
	case IsBinary(head) || picture.Is(head) && !utf8.Valid(head):
		r.first, r.last = 1, allLines // there is no more to learn by reading
		return r.showBinary(head)
	case bytes.HasPrefix(head, []byte(byteOrderMark)):
		_, _ = r.buffer.Discard(len(byteOrderMark))
	}
	text, err := r.showLines(ctx, max(in.Offset, 1), cmp.Or(in.Limit, defaultLimit), room)
	return tool.Result{Text: text}, err
}

func (r *reading) showBinary(head []byte) (tool.Result, error) {
	if !picture.Is(head) {
		return tool.Result{}, fmt.Errorf("it is binary (%s, %d bytes); inspect or convert it with a command",
			http.DetectContentType(head), r.size)
	}
	if r.size > picture.MaxInput {
		return tool.Result{}, picture.ErrTooLarge
	}
	data, err := io.ReadAll(io.LimitReader(r.buffer, r.size))
	if err != nil {
		return tool.Result{}, err
	}
	image, err := picture.Load(data)
	if err != nil {
		return tool.Result{}, err
	}
	return tool.Result{Text: "[The file is this image.]", Images: []chat.Image{image}}, nil
}

func (r *reading) showLines(ctx context.Context, first, limit, room int) (string, error) {
	skipped, err := skipLines(ctx, r.buffer, first-1)
	if err != nil {
		return "", err
	}
	p := &page{room: room - footerBytes}
	p.Grow(int(min(r.size+r.size/4, int64(room))))
	ended, err := p.fill(ctx, r.buffer, first, limit)
	switch {
	case err != nil:
		return "", err
	case p.lines == 0 && first > 1:
		return "", fmt.Errorf("offset %d is past the end; the file has %s", first, plural(skipped, "line"))
	case ended:
		r.first, r.last = first, allLines
		return cmp.Or(p.String(), "[The file is empty.]"), nil
	}
	r.first, r.last = first, first+p.lines-1
	whole := fmt.Sprintf("%d bytes", r.size)
	if r.lines > r.last {
		whole = plural(r.lines, "line")
	}
	return fmt.Sprintf("%s[Lines %d-%d of a file of %s. To go on, read with offset %d.]", p, r.first, r.last, whole, r.last+1), nil
}
