package worktree

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os/exec"

	"github.com/tutti/tutti/internal/worktree/object"
)

// blobs reads stored contents through one git, which starts at the first get.
type blobs struct {
	git     call
	cmd     *exec.Cmd
	ask     io.WriteCloser
	answers *bufio.Reader
}

func (b *blobs) start() error {
	cmd, err := b.git.command(context.Background(), "cat-file", "--batch")
	if err != nil {
		return err
	}
	if b.ask, err = cmd.StdinPipe(); err != nil {
		return err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	b.cmd, b.answers = cmd, bufio.NewReader(out)
	return nil
}

func (b *blobs) get(id object.ID) ([]byte, error) {
	if b.cmd == nil {
		if err := b.start(); err != nil {
			return nil, err
		}
	}
	data, err := b.exchange(id)
	if err != nil || object.Hash(data) != id {
		b.close()
		return nil, fmt.Errorf("the saved content %s is missing or damaged in %s", id, b.git.dir)
	}
	return data, nil
}

func (b *blobs) exchange(id object.ID) ([]byte, error) {
	if _, err := fmt.Fprintln(b.ask, id); err != nil {
		return nil, err
	}
	header, err := b.answers.ReadString('\n')
	if err != nil {
		return nil, err
	}
	var size uint32
	if _, err := fmt.Sscanf(header, string(id)+" blob %d", &size); err != nil {
		return nil, err
	}
	data := make([]byte, size+1) // and a newline
	_, err = io.ReadFull(b.answers, data)
	return data[:size], err
}

func (b *blobs) close() {
	if b.cmd != nil {
		_ = b.ask.Close()
		_, _ = io.Copy(io.Discard, b.answers)
		_ = b.cmd.Wait() // every answer was checked
		b.cmd = nil
	}
}
