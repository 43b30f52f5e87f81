package channel

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/tutti/tutti"
)

const (
	mostFiles = 10
	// largestFile is also the most that Telegram lets a bot download.
	largestFile  = 20 << 20
	filePatience = 20 * time.Second
)

var (
	errTooLarge = &Refusal{Reason: fmt.Sprintf("it is over %d MiB; put it on the hub's machine and name its path", largestFile>>20), Final: true}
	imageTypes  = []string{"image/jpeg", "image/png", "image/gif", "image/webp"}
)

// attach adds the message's files to in. Pictures go to the lead as they are;
// all else is saved outside the repository, where agents can read it.
func (e *errand) attach(ctx context.Context, in *tutti.Input) error {
	if len(e.Files) > mostFiles {
		return fmt.Errorf("a message can have %d files; send the others in another", mostFiles)
	}
	for i, file := range e.Files {
		data, err := e.download(ctx, file)
		if err != nil {
			return fmt.Errorf("nothing was sent, because of the file %s: %w", Clip(file.Name, 80), err)
		}
		if in.Flow == "" && in.Agent == "" && slices.Contains(imageTypes, http.DetectContentType(data)) {
			in.Images = append(in.Images, tutti.Image{Name: file.Name, Data: data})
			continue
		}
		path, err := e.save(fmt.Sprintf("%d-%s", i+1, fileName(file.Name)), data)
		if err != nil {
			return err
		}
		in.Text = strings.TrimSpace(in.Text + "\n\nAttached file: " + path)
	}
	return nil
}

func (e *errand) download(ctx context.Context, file File) (data []byte, err error) {
	if file.Size > largestFile {
		return nil, errTooLarge
	}
	err = e.line.retry(ctx, filePatience, func() error {
		body, err := e.line.Download(ctx, file)
		if err != nil {
			return err
		}
		defer func() { _ = body.Close() }() // only read
		if data, err = io.ReadAll(io.LimitReader(body, largestFile+1)); len(data) > largestFile {
			return errTooLarge
		}
		return err
	})
	return data, err
}

func (e *errand) save(name string, data []byte) (path string, err error) {
	if _, missing := os.Stat(e.stored.Folder); missing != nil {
		if e.stored.Folder, err = os.MkdirTemp("", "tutti-chat-"); err != nil {
			return "", err
		}
		if err := e.mail.Put(e.stored.Key, e.stored); err != nil { // so that it is pruned even if the hub stops now
			return "", err
		}
	}
	path = filepath.Join(e.stored.Folder, name)
	return path, os.WriteFile(path, data, 0o600)
}

// fileName keeps of a sender's name for a file what is safe in a path and a prompt.
func fileName(name string) string {
	const longest = 50
	runes := []rune(strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '.' || r == '-' {
			return r
		}
		return '_'
	}, name))
	return string(runes[max(len(runes)-longest, 0):])
}
