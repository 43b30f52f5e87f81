package search

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/tutti/tutti/internal/tool/files"
)

const (
	byteOrderMark = "\xef\xbb\xbf"
	chunkBytes    = 64 << 10
	// maxChunkBytes bounds memory: a longer line is searched in pieces.
	maxChunkBytes = 32 << 20
	maxLineBytes  = 400
)

var (
	errBinary = errors.New("it is a binary file; inspect it with a command")
	newline   = []byte{'\n'}
)

// query is what the scanners of one call share.
type query struct {
	expr      *expression
	context   int
	filesOnly bool
	prefix    string
	found     *results
}

// scanner searches one file after another, a chunk of whole lines at a time.
type scanner struct {
	*query
	matcher *matcher
	buffer  []byte
	out     []byte
	progress
}

// progress is how far the scan of one file has got.
type progress struct {
	path    string
	matched bool
	// number is that of the line at the buffer's offset numbered.
	number, numbered int
	// shown is the last line in out; trailing is the last one owed as context.
	shown, trailing int
}

func newScanner(q *query) *scanner {
	return &scanner{query: q, matcher: newMatcher(q.expr), buffer: make([]byte, chunkBytes)}
}

func (s *scanner) scan(ctx context.Context, file io.Reader, path string) error {
	s.progress, s.out = progress{path: path, number: 1}, s.out[:0]
	err := s.scanChunks(ctx, file)
	if len(s.out) > 0 {
		s.found.add(path, string(s.out))
	}
	return err
}

func (s *scanner) scanChunks(ctx context.Context, file io.Reader) error {
	// The buffer holds lines kept as context, then from start those not yet searched.
	start, filled := 0, 0
	for first := true; ctx.Err() == nil; first = false {
		n, err := io.ReadFull(file, s.buffer[filled:min(len(s.buffer), 2*filled+chunkBytes)])
		atEnd := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
		if err != nil && !atEnd {
			return err
		}
		filled += n
		if first && files.IsBinary(s.buffer[:filled]) {
			return errBinary
		}
		if first && bytes.HasPrefix(s.buffer[:filled], []byte(byteOrderMark)) {
			filled = copy(s.buffer, s.buffer[len(byteOrderMark):filled])
		}
		end := filled
		if whole := bytes.LastIndexByte(s.buffer[:filled], '\n') + 1; !atEnd && (whole > start || filled < maxChunkBytes) {
			end = max(whole, start)
		}
		if !s.search(ctx, s.buffer[:end], start) || atEnd {
			break
		}
		keep := linesBack(s.buffer[:end], end, s.context)
		if filled-keep >= maxChunkBytes {
			keep = end
		}
		s.numberAt(end)
		start, filled = end-keep, copy(s.buffer, s.buffer[keep:filled])
		s.numbered = start
		if filled > len(s.buffer)/2 && len(s.buffer) < maxChunkBytes {
			s.buffer = slices.Concat(s.buffer, make([]byte, len(s.buffer)))
		}
	}
	return ctx.Err()
}

// search shows the matches in text after from, and reports whether more are wanted.
func (s *scanner) search(ctx context.Context, text []byte, from int) bool {
	s.matcher.reset(text)
	for len(s.out) <= s.found.room {
		start, found := s.matcher.nextLine(ctx, from)
		for from < start && s.numberAt(from) <= s.trailing {
			from = s.show(ctx, text, from, s.number, '-')
		}
		if !found {
			return true
		}
		if s.filesOnly {
			s.found.addPath(s.prefix, s.path)
			return false
		}
		if !s.matched && !s.found.count(s.path) {
			return false
		}
		s.matched = true
		number := s.numberAt(start)
		at := linesBack(text, start, min(s.context, number-1-s.shown))
		for at < start {
			at = s.show(ctx, text, at, number-bytes.Count(text[at:start], newline), '-')
		}
		from, s.trailing = s.show(ctx, text, start, number, ':'), number+s.context
	}
	return false
}

// numberAt counts lines only as far as asked: most files never need it.
func (s *scanner) numberAt(offset int) int {
	s.number += bytes.Count(s.buffer[s.numbered:offset], newline)
	s.numbered = offset
	return s.number
}

// show adds the line at start to the output, and returns the start of the next.
func (s *scanner) show(ctx context.Context, text []byte, start, number int, mark byte) int {
	next := lineEnd(text, start)
	line := bytes.TrimSuffix(bytes.TrimSuffix(text[start:next], newline), []byte{'\r'})
	cut := ""
	if len(line) > maxLineBytes {
		from := 0
		if mark == ':' {
			from = max(0, min(s.matcher.locate(ctx, line)-maxLineBytes/4, len(line)-maxLineBytes))
		}
		from, to := runeStart(line, from), runeStart(line, from+maxLineBytes)
		line, cut = line[from:to], fmt.Sprintf(" [line cut: bytes %d-%d of %d]", from+1, to, len(line))
	}
	s.out = append(s.out, validUTF8(fmt.Sprintf("%s%s%c%d%c%s%s\n", s.prefix, s.path, mark, number, mark, line, cut))...)
	s.shown = number
	return next
}

// lineEnd returns the offset after the line that holds offset.
func lineEnd(text []byte, offset int) int {
	if i := bytes.IndexByte(text[offset:], '\n'); i >= 0 {
		return offset + i + 1
	}
	return len(text)
}

func lineStart(text []byte, offset int) int { return bytes.LastIndexByte(text[:offset], '\n') + 1 }

// linesBack returns the start of the line n before the one that starts at offset.
func linesBack(text []byte, offset, n int) int {
	for ; n > 0 && offset > 0; n-- {
		offset = lineStart(text, offset-1)
	}
	return offset
}

func runeStart(text []byte, offset int) int {
	for limit := min(offset+utf8.UTFMax-1, len(text)); offset < limit && !utf8.RuneStart(text[offset]); {
		offset++
	}
	return offset
}
