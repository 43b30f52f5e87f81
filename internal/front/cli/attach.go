package cli

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/front/api"
	"github.com/tutti/tutti/internal/front/hub"
)

// hubFlags say where sessions are, if not in this process.
type hubFlags struct{ hub, hubDir, on string }

func (f *hubFlags) registerHub(flags *pflag.FlagSet, doing string) {
	flags.StringVar(&f.hub, "hub", "", doing+" on the hub at `URL`, or with 'local' on this home's")
	flags.StringVar(&f.hubDir, "hub-dir", "", "the `DIR` to work in on the hub's machine (default this one)")
	flags.StringVar(&f.on, "on", "", doing+" on a `WORKER[:DIR]` of the hub, in a directory that it offers")
}

func (f *hubFlags) checkHub(flags *pflag.FlagSet) error {
	switch worker, _ := f.worker(); {
	case flags.Changed("hub") && f.hub == "":
		return tutti.Usagef("--hub needs a hub's URL, or 'local' for this home's")
	case flags.Changed("on") && worker == "":
		return tutti.Usagef("--on needs a worker's name; 'tutti workers' lists them")
	case flags.Changed("on") && flags.Changed("hub-dir"):
		return tutti.Usagef("--hub-dir is a directory of the hub's machine; name a worker's with --on WORKER:DIR")
	case flags.Changed("hub-dir") && f.hub == "":
		return tutti.Usagef("--hub-dir is a directory on a hub; name that with --hub")
	}
	return nil
}

// home is where the flags say that the session runs. One to resume has a
// directory of its own, and this one may not exist there.
func (f *sessionFlags) home(ctx context.Context, runtime *tutti.Runtime) (*api.Home, error) {
	return f.homeOf(ctx, runtime, f.resume != "")
}

func (f *hubFlags) homeOf(ctx context.Context, runtime *tutti.Runtime, anywhere bool) (*api.Home, error) {
	if f.hub == "" && f.on == "" {
		return api.Local(runtime, tutti.SessionOptions{}), nil
	}
	client, err := hubClient(runtime, cmp.Or(f.hub, "local"))
	if err != nil {
		return nil, err
	}
	if f.on != "" {
		return f.onWorker(ctx, runtime, client, anywhere)
	}
	dir := cmp.Or(f.hubDir, runtime.Dir())
	if anywhere {
		dir = ""
	}
	home, err := client.Home(ctx, runtime, dir)
	if refused, ok := errors.AsType[*api.Error](err); ok && refused.Code == "usage" {
		cause, _, _ := strings.Cut(refused.Message, "; ") // its remedy is for the hub's own terminal
		err = tutti.Usagef("on the hub: %s; give --hub-dir the absolute path of a directory there", cause)
	}
	return home, err
}

// hubFlag is what to add to a command that goes on with the session.
func (f *hubFlags) hubFlag() (flags string) {
	if f.hub != "" {
		flags = " --hub " + f.hub
	}
	if worker, _ := f.worker(); worker != "" {
		flags += " --on " + worker
	}
	return flags
}

// hubClient sends the home's own token only to the hub that runs in this home.
// Another port of this machine may be another person's.
func hubClient(runtime *tutti.Runtime, target string) (*api.Client, error) {
	address, err := hubURL(runtime, target)
	token := strings.TrimSpace(os.Getenv("TUTTI_TOKEN"))
	switch {
	case err != nil:
		return nil, err
	case address == "":
		return localHub(runtime)
	case token == "":
		return nil, tutti.Usagef("%s is not a hub that runs in this home; start one with 'tutti serve', or set TUTTI_TOKEN to that hub's token", target)
	}
	return &api.Client{URL: address, Token: token, HTTP: &http.Client{Transport: api.Transport()}}, nil
}

// hubURL checks what --hub says, and returns "" for this home's hub.
func hubURL(runtime *tutti.Runtime, target string) (string, error) {
	if strings.EqualFold(target, "local") {
		return "", nil
	}
	u, err := url.Parse(target)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil || u.RawQuery+u.Fragment != "" {
		return "", tutti.Usagef("--hub takes a URL such as https://HOST:7878, with nothing secret in it, or 'local' for this home's hub")
	}
	if own, err := runtime.FindHub(); err == nil && u.Path == strings.Repeat("/", len(u.Path)) && (sameServer(u, own.URL) || sameServer(u, own.Public)) {
		return "", nil
	}
	if u.Scheme == "http" && sameServer(u, hub.Issuer(runtime, strings.TrimSpace(os.Getenv("TUTTI_TOKEN")))) {
		return "", nil // while it is stopped, anyone may have its port
	}
	if u.Scheme == "http" && !api.IsLoopback(u.Hostname()) {
		return "", tutti.Usagef("http would show the token to the network; use https://%s", u.Host)
	}
	return strings.TrimRight(u.String(), "/"), nil
}

func sameServer(u *url.URL, address string) bool {
	other, err := url.Parse(address)
	return err == nil && u.Scheme == other.Scheme && u.Port() == other.Port() &&
		(strings.EqualFold(u.Hostname(), other.Hostname()) || api.IsLoopback(u.Hostname()) && api.IsLoopback(other.Hostname()))
}

func localHub(runtime *tutti.Runtime) (*api.Client, error) {
	to, err := runtime.ReachHub()
	return &api.Client{URL: to.URL, Token: to.Token, HTTP: to.Client}, err
}

// holder returns this home's hub if that has the session open, and else nil.
func holder(ctx context.Context, runtime *tutti.Runtime, session *tutti.Summary) *api.Home {
	client, err := localHub(runtime)
	if err != nil || session == nil {
		return nil
	}
	if home, err := client.Home(ctx, runtime, session.Dir); err == nil && home.Holds(ctx, session.ID) {
		return home
	}
	return nil
}
