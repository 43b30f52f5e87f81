//go:build unix

package userfile

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestRead(t *testing.T) {
	outside, root := t.TempDir(), t.TempDir()
	at := func(name string) string { return filepath.Join(root, name) }
	write := func(path, text string) error { return os.WriteFile(path, []byte(text), 0o600) }
	for _, err := range []error{
		write(filepath.Join(outside, "secret"), "secret"),
		write(at("clean"), "é\nb\n"),
		write(at("windows"), "\uFEFFé\r\nb\r\n"),
		write(at("utf16"), "\xff\xfe\xe9\x00\r\x00\n\x00b\x00\n\x00"),
		write(at("lines"), strings.Repeat("\r\n", 9)),
		write(at("huge"), "12345678"),
		os.Truncate(at("huge"), 1<<36),
		os.Symlink("clean", at("inner")),
		os.Symlink(filepath.Join(outside, "secret"), at("absolute")),
		os.Symlink(filepath.Join("..", filepath.Base(outside)), at("up")),
		os.Symlink("nowhere", at("dangling")),
		syscall.Mkfifo(at("fifo"), 0o600),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	repository := Repository(root)
	for _, tc := range []struct {
		folder          Folder
		name, text, err string
		cut             bool
	}{
		{folder: repository, name: "missing"},
		{folder: repository.Sub("clean"), name: "under-a-file"},
		{folder: Folder{}.Sub(root), name: "clean"},
		{folder: repository, name: "windows", text: "é\nb\n"},
		{folder: repository, name: "utf16", text: "é\nb\n"},
		{folder: repository, name: "inner", text: "é\nb\n"},
		{folder: repository, name: "huge", text: "12345678", cut: true},
		{folder: repository, name: "lines", text: strings.Repeat("\n", 8), cut: true},
		{folder: repository, name: "absolute", err: "inside the repository"},
		{folder: repository.Sub("up"), name: "secret", err: "inside the repository"},
		{folder: repository, name: "dangling", err: "cannot be read"},
		{folder: repository, name: "fifo", err: "not a regular file"},
		{folder: Own(root), name: "fifo", err: "not a regular file"},
		{folder: Own(root), name: "absolute", text: "secret"},
	} {
		text, cut, err := tc.folder.Read(tc.name, 8)
		if text != tc.text || cut != tc.cut || (err == nil) != (tc.err == "") || err != nil && !strings.Contains(err.Error(), tc.err) {
			t.Errorf("%+v: got %q, %v, %v", tc, text, cut, err)
		}
	}
	for _, name := range []string{"up", "fifo"} {
		if names, err := repository.Sub(name).List(); len(names) > 0 || err == nil {
			t.Errorf("list %s: got %q, %v", name, names, err)
		}
	}
}
