package files

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"image/png"
	"os"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"
)

func TestRead(t *testing.T) {
	a := newAgent(t)
	for _, tc := range []struct {
		content       string
		offset, limit int
		want          string
	}{
		{"a\n\nb", 0, 0, "1\ta\n2\t\n3\tb\n"},
		{byteOrderMark + "a\r\nb\r\n", 1, 0, "1\ta\n2\tb\n"},
		{"caf\xe9\n", 0, 0, "1\tcaf\uFFFD\n"},
		{"", 0, 0, "[The file is empty.]"},
		{byteOrderMark, 0, 0, "[The file is empty.]"},
		{"a\nb\nc\nd", 2, 2, "2\tb\n3\tc\n[Lines 2-3 of a file of 4 lines. To go on, read with offset 4.]"},
		{"a\nb\n", 2, 1, "2\tb\n"},
		{"GIF89a is a format\n", 0, 0, "1\tGIF89a is a format\n"},
	} {
		// The name must not matter.
		a.put("f.jpeg", tc.content)
		result, err := a.call("read", args{"path": "f.jpeg", "offset": tc.offset, "limit": tc.limit})
		if result.Text != tc.want || result.Images != nil {
			t.Errorf("%q: got %q, %v; want %q", tc.content, result.Text, err, tc.want)
		}
	}
}

func TestReadRefusals(t *testing.T) {
	a := newAgent(t)
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	_, err := writer.Create("inside")
	check(t, errors.Join(err, writer.Close(), os.Mkdir(a.path("dir"), 0o700)))
	a.put("a.txt", archive.String())
	a.put("two", "a\nb")

	a.refused("read", args{"path": "a.txt"}, fmt.Sprintf("it is binary (application/zip, %d bytes)", archive.Len()))
	a.refused("read", args{"path": "dir"}, "is a directory; list it with glob")
	a.refused("read", args{"path": "."}, "is a directory")
	a.refused("read", args{"path": "dir/missing"}, "find the file with glob")
	a.refused("read", args{"path": "two/x"}, "not a directory")
	a.refused("read", args{"path": "../x"}, "outside the repository")
	a.refused("read", args{"path": "two", "offset": 3}, "past the end; the file has 2 lines")
	a.refused("read", args{"path": "two", "offset": -1}, "negative")
}

func TestReadJudgesImagesByContent(t *testing.T) {
	a := newAgent(t)
	var data bytes.Buffer
	check(t, png.Encode(&data, image.NewGray(image.Rect(0, 0, 8, 8))))
	a.put("wrong.jpeg", data.String())
	result, err := a.call("read", args{"path": "wrong.jpeg"})
	if len(result.Images) != 1 || result.Images[0].MediaType != "image/png" || !bytes.Equal(result.Images[0].Data, data.Bytes()) {
		t.Errorf("got %+v, %v", result, err)
	}
	for _, n := range []int{8, data.Len() - 20} {
		a.put("cut.png", data.String()[:n])
		a.refused("read", args{"path": "cut.png"}, "damaged")
	}
}

func TestReadCutsLongLines(t *testing.T) {
	a := newAgent(t)
	for _, a.env.MaxOutput = range []int{2 << 10, 32 << 10} {
		for _, line := range []string{strings.Repeat("é", 1<<19), strings.Repeat("\xffa", 1500), strings.Repeat("x", 64<<10)} {
			for _, rest := range []string{"", "\r\nnext\n"} {
				a.put("f", line+rest)
				got := a.ok("read", args{"path": "f"})
				if !strings.Contains(got, fmt.Sprintf("[line cut: it has %d bytes", len(line))) || strings.HasSuffix(got, "\n2\tnext\n") != (rest != "") {
					t.Errorf("a line of %d bytes ends as %q", len(line), got[len(got)-100:])
				}
			}
		}
	}
}

func TestFollowingTheFooterShowsEveryLineOnce(t *testing.T) {
	a := newAgent(t)
	var content, want strings.Builder
	for n := 1; n <= 5000; n++ {
		line := strings.Repeat("é", n%40)
		fmt.Fprintf(&content, "%s\n", line)
		fmt.Fprintf(&want, "%d\t%s\n", n, line)
	}
	footer := regexp.MustCompile(`\[Lines .* of 5000 lines.* offset (\d+)\.\]$`)
	for _, a.env.MaxOutput = range []int{2 << 10, 1 << 20} {
		a.put("f", content.String())
		var got strings.Builder
		for offset := 1; offset > 0; {
			text := a.ok("read", args{"path": "f", "offset": offset})
			offset = 0
			if m := footer.FindStringSubmatch(text); m != nil {
				offset, _ = strconv.Atoi(m[1])
				text = strings.TrimSuffix(text, m[0])
			}
			got.WriteString(text)
		}
		if got.String() != want.String() {
			t.Errorf("pages of %d bytes do not add up to the file", a.env.MaxOutput)
		}
		a.ok("write", args{"path": "f", "content": "all of it was read"})
	}
}

func TestReadStreamsAHugeFile(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("files are not sparse by default")
	}
	a := newAgent(t)
	a.put("f", strings.Repeat("line\n", 10_000))
	check(t, os.Truncate(a.path("f"), 10<<30))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	got := a.ok("read", args{"path": "f", "offset": 9000, "limit": 1})
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; !strings.HasPrefix(got, "9000\tline\n[") || used > 1<<20 {
		t.Errorf("got %q with %d bytes of memory", got, used)
	}

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, in := range []string{`{"path":"f","offset":20000}`, `{"path":"f","limit":20000}`} {
		a.env.MaxOutput = 1 << 20
		if _, err := a.tools["read"].Run(ctx, &a.env, in); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: got %v, want it stopped", in, err)
		}
	}
	a.refused("edit", swap("f", "line", "x"), "larger than 64 MiB")
}

func BenchmarkRead4KB(b *testing.B) {
	a := newAgent(b)
	a.put("f.txt", strings.Repeat(strings.Repeat("x", 63)+"\n", 64))
	read := a.tools["read"].Run
	for b.Loop() {
		if _, err := read(b.Context(), &a.env, `{"path":"f.txt"}`); err != nil {
			b.Fatal(err)
		}
	}
}
