package files

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tutti/tutti/internal/excerpt"
)

const maxLineBytes = 4000

var newline = []byte{'\n'}

// page is numbered lines of valid UTF-8, within a size.
type page struct {
	strings.Builder
	room  int
	lines int
}

// add appends a line, of which unread more bytes were skipped. It reports
// whether the line fitted; the first always does.
func (p *page) add(number int, line []byte, unread int) bool {
	if width := min(maxLineBytes, p.room/2); len(line) > width || unread > 0 || !utf8.Valid(line) {
		valid := strings.ToValidUTF8(string(line), "\uFFFD")
		shown := excerpt.Head(valid, width)
		if unread > 0 || len(shown) < len(valid) {
			shown += fmt.Sprintf("… [line cut: it has %d bytes; grep shows the part around a match]", len(line)+unread)
		}
		line = []byte(shown)
	}
	label := append(strconv.AppendInt(make([]byte, 0, 24), int64(number), 10), '\t')
	if p.Len()+len(label)+len(line) >= p.room && p.lines > 0 {
		return false
	}
	p.Write(label)
	p.Write(line)
	p.WriteByte('\n')
	p.lines++
	return true
}

// fill adds up to limit lines from r, and reports whether they were its last.
func (p *page) fill(ctx context.Context, r *bufio.Reader, number, limit int) (ended bool, err error) {
	for ; p.lines < limit; number++ {
		line, unread, err := nextLine(ctx, r)
		if errors.Is(err, io.EOF) {
			return true, nil
		}
		if err != nil || !p.add(number, line, unread) {
			return false, err
		}
	}
	_, err = r.Peek(1)
	return errors.Is(err, io.EOF), nil
}

// nextLine returns a line without its ending. Of a line longer than r's buffer
// it returns the start, and how many bytes followed.
func nextLine(ctx context.Context, r *bufio.Reader) (line []byte, unread int, err error) {
	line, more, err := r.ReadLine()
	if more {
		line = bytes.Clone(line)
	}
	for more && err == nil {
		if err := ctx.Err(); err != nil {
			return nil, 0, err
		}
		var rest []byte
		if rest, more, err = r.ReadLine(); errors.Is(err, io.EOF) {
			return line, unread, nil
		}
		unread += len(rest)
	}
	return line, unread, err
}

// skipLines passes over n lines, or as many as there are, and returns how many.
func skipLines(ctx context.Context, r *bufio.Reader, n int) (skipped int, err error) {
	unfinished := 0
	for skipped < n {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		chunk, err := nextChunk(r)
		if errors.Is(err, io.EOF) {
			return skipped + unfinished, nil
		}
		if err != nil {
			return 0, err
		}
		count := bytes.Count(chunk, newline)
		if skipped+count >= n {
			chunk, count = chunk[:bytes.IndexByte(chunk, '\n')+1], 1
		}
		skipped += count
		unfinished = 1 - bytes.Count(chunk[len(chunk)-1:], newline)
		_, _ = r.Discard(len(chunk))
	}
	return skipped, nil
}

// nextChunk returns the bytes that r has ready, at least one, and leaves them there.
func nextChunk(r *bufio.Reader) ([]byte, error) {
	if _, err := r.Peek(1); err != nil {
		return nil, err
	}
	return r.Peek(r.Buffered())
}

// quote numbers lines from first, as read would show them.
func quote(lines []string, first, room int) string {
	p := &page{room: room - footerBytes}
	for i, line := range lines {
		if !p.add(first+i, []byte(line), 0) {
			return fmt.Sprintf("%s[For more, read with offset %d.]", p, first+i)
		}
	}
	return p.String()
}
