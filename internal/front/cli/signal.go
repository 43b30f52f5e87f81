package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

func stopSignals() []os.Signal {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	return signals
}

// onSignal returns a context that the first signal ends. A second one kills
// the process, which loses nothing.
func onSignal(parent context.Context) (context.Context, func()) {
	ctx, stop := signal.NotifyContext(parent, stopSignals()...)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}
