package cli

import (
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tutti/tutti"
)

// maxFileBytes stops the reading of a file that no limit further on would accept.
const maxFileBytes = 64<<20 + 1

// input gathers the prompt from the arguments, standard input and the flags' files.
func (f *sessionFlags) input(args []string) (in tutti.Input, err error) {
	piped, err := readPiped()
	if err != nil {
		return in, tutti.Usagef("standard input: %w", err)
	}
	in.Text = strings.TrimSpace(strings.Join(args, " "))
	if strings.TrimSpace(piped) != "" {
		in.Text = strings.TrimPrefix(in.Text+"\n\n"+piped, "\n\n")
	}
	for _, path := range f.images {
		data, err := readFile(path, func(r io.Reader) io.Reader { return r })
		if err != nil {
			return in, tutti.Usagef("--image: %w", err)
		}
		in.Images = append(in.Images, tutti.Image{Name: path, Data: data})
	}
	return in, nil
}

func readPiped() (string, error) {
	if isTerminal(os.Stdin) {
		return "", nil
	}
	// A parent that leaves the pipe open would otherwise look like a hang.
	hint := time.AfterFunc(3*time.Second, func() {
		complain("waiting for standard input to end; if there is none, add </dev/null")
	})
	defer hint.Stop()
	data, err := io.ReadAll(io.LimitReader(asUTF8(os.Stdin), tutti.MaxInputBytes+1))
	return string(data), err
}

func readFile(path string, decode func(io.Reader) io.Reader) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(decode(file), maxFileBytes))
}

// asUTF8 drops a byte order mark, and converts the UTF-16 that one announces.
func asUTF8(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
}
