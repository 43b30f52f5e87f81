package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/front/api"
)

// hubStartsWithin is how long /detach waits for a hub that it has started.
const hubStartsWithin = 20 * time.Second

// startHub returns this home's hub, which it starts in the background if none runs.
func startHub(ctx context.Context, runtime *tutti.Runtime, say func(string)) (*api.Home, error) {
	client, err := localHub(runtime)
	if errors.Is(err, tutti.ErrNoHub) {
		if err = serveInBackground(ctx, runtime, say); err == nil {
			client, err = localHub(runtime)
		}
	}
	if err != nil {
		return nil, err
	}
	return client.Home(ctx, runtime, runtime.Dir())
}

// hubLog is for a hub with no terminal. It is in the home, which agents cannot read.
func hubLog(runtime *tutti.Runtime) string { return filepath.Join(runtime.Home(), "hub.log") }

func serveInBackground(ctx context.Context, runtime *tutti.Runtime, say func(string)) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(runtime.Home(), 0o700); err != nil {
		return err
	}
	log, err := os.OpenFile(hubLog(runtime), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }() // the hub has its own handle
	earlier, err := log.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	cmd := exec.Command(self, "serve", "--no-link")
	cmd.Dir, cmd.Stderr, cmd.SysProcAttr = runtime.Dir(), log, detached()
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	ctx, cancel := context.WithTimeout(ctx, hubStartsWithin)
	defer cancel()
	for tick := time.Tick(20 * time.Millisecond); ; {
		if _, err := runtime.FindHub(); !errors.Is(err, tutti.ErrNoHub) {
			say(fmt.Sprintf("started a hub, which runs until you end process %d; it logs to %s", cmd.Process.Pid, log.Name()))
			return err
		}
		select {
		case <-tick:
		case <-exited:
			said, _ := os.ReadFile(log.Name()) // with nothing, the rest still says it
			said = said[min(int(earlier), len(said)):]
			return fmt.Errorf("the hub did not start: %s", strings.TrimSpace(strings.TrimPrefix(string(said), "tutti: ")))
		case <-ctx.Done():
			return fmt.Errorf("the hub is not ready after %v; see %s", hubStartsWithin, log.Name())
		}
	}
}
