// Command packaging writes what an archive or a package holds beside the
// binary: man pages, shell completions and the licences of what is linked.
//
//	go run ./packaging DIR
package main

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/tutti/tutti/internal/front/cli"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: go run ./packaging DIR")
		os.Exit(2)
	}
	if err := writeAll(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, "packaging:", err)
		os.Exit(1)
	}
}

func writeAll(dir string) error {
	root := cli.Command()
	root.InitDefaultCompletionCmd()
	root.InitDefaultVersionFlag()

	var bash, zsh, fish bytes.Buffer
	licences, err := notices()
	if err := errors.Join(err, root.GenBashCompletionV2(&bash, true), root.GenZshCompletion(&zsh), root.GenFishCompletion(&fish, true)); err != nil {
		return err
	}
	files := map[string][]byte{
		"completions/tutti.bash": bash.Bytes(), "completions/_tutti": zsh.Bytes(), "completions/tutti.fish": fish.Bytes(),
		"THIRD-PARTY-NOTICES.txt": licences,
	}
	for name, page := range manPages(root) {
		files["man/man1/"+name+".1.gz"] = compressed(page)
	}
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, content, 0o644)); err != nil {
			return err
		}
	}
	return nil
}

func compressed(text string) []byte {
	var out bytes.Buffer
	writer, _ := gzip.NewWriterLevel(&out, gzip.BestCompression) // the level is valid, and a buffer takes every write
	_, _ = writer.Write([]byte(text))
	_ = writer.Close()
	return out.Bytes()
}
