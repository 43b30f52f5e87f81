package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"runtime"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"

	"github.com/tutti/tutti"
)

type workerFlags struct {
	sessionFlags
	name, fingerprint string
	labels, dirs      []string
	slots             int
}

func workerCommand() *cobra.Command {
	var f workerFlags
	cmd := &cobra.Command{
		Use:   "worker --hub URL",
		Short: "Join a hub, and run its jobs on this machine",
		Long: `Join a hub, and run its sub-agents and flow steps here, with this machine's keys and sandbox. It opens no port.
It asks once for a token from 'tutti workers token', unless TUTTI_TOKEN has one.
On SIGTERM or Ctrl-C it finishes its jobs and exits; a second signal hands them back.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return withRuntime(func(home *tutti.Runtime) error { return f.work(cmd.Context(), cmd.Flags(), home) })
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.hub, "hub", "", "the hub's `URL`, or 'local' for this home's")
	flags.StringVar(&f.fingerprint, "fingerprint", "", "trust only the certificate with this `SHA256`, as 'tutti serve' prints it")
	flags.StringSliceVar(&f.labels, "label", nil, "also take jobs with this `NAME`; may be repeated")
	flags.StringArrayVar(&f.dirs, "dir", nil, "let the hub's users open sessions, and a shell, in `PATH`; may be repeated")
	flags.IntVar(&f.slots, "slots", runtime.NumCPU(), "how many jobs to run at once")
	flags.StringVar(&f.name, "name", "", "the worker's `NAME`, which is also a label (default the machine's)")
	f.registerSettings(flags)
	return cmd
}

func (f *workerFlags) work(ctx context.Context, flags *pflag.FlagSet, home *tutti.Runtime) (err error) {
	if f.hub == "" {
		return tutti.Usagef("say which hub to join: --hub URL, or --hub local for this home's; 'tutti workers token' there prints the command")
	}
	opts := tutti.WorkerOptions{Name: f.name, Labels: f.labels, Dirs: f.dirs, Slots: f.slots, Version: version()}
	if opts.Session, err = f.options(flags); err != nil {
		return err
	}
	opts.Session.Warn = withoutRepeats(complain)
	if _, err := home.CheckOptions(opts.Session); err != nil {
		return blameFlag(err)
	}
	pass, err := f.pass(ctx, home)
	if err != nil {
		return err
	}
	var w *tutti.Worker
	named, said := make(chan struct{}), ""
	opts.Hub, opts.Status = pass.endpoint, func(err error) {
		<-named
		var text string
		if err == nil {
			text = "joined the hub as " + w.Name()
			pass.remember()
		} else {
			text = err.Error() + "; trying again"
		}
		if text != said {
			said = text
			complain(text)
		}
	}
	if w, err = home.Worker(opts); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, w.Close()) }()

	signals := make(chan os.Signal, 2)
	signal.Notify(signals, stopSignals()...)
	defer signal.Stop(signals)
	close(named)
	ctx, quit := context.WithCancel(ctx)
	defer quit()
	draining, sessions := make(chan struct{}), new(errgroup.Group)
	if f.dirs != nil {
		sessions.Go(func() error {
			err := serveOffer(ctx, w, opts.Session, draining)
			if err != nil {
				quit()
			}
			return err
		})
	}
	go onEach(ctx, signals, func() {
		complain("taking no more jobs, and finishing those under way; a second signal hands them back")
		close(draining)
		w.Drain()
	}, quit)
	if err = w.Run(ctx); errors.Is(err, tutti.ErrToken) {
		pass.forget()
	}
	if err != nil {
		quit()
	}
	return errors.Join(err, sessions.Wait())
}

// onEach takes one step for each signal. A further one kills the process.
func onEach(ctx context.Context, signals chan os.Signal, steps ...func()) {
	defer signal.Stop(signals)
	for _, step := range steps {
		select {
		case <-signals:
			step()
		case <-ctx.Done():
			return
		}
	}
}
