package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"strings"

	"golang.org/x/term"

	"github.com/tutti/tutti"
)

const ollamaPort = "11434"

// lookAround returns the signs of a model on this machine, and the likeliest
// server. It contacts nothing.
func lookAround() (found []string, server string) {
	if address := serverURL(os.Getenv("OPENAI_BASE_URL")); address != nil {
		found, server = append(found, "OPENAI_BASE_URL, set to "+shown(address)), address.String()
	}
	if host := strings.TrimSpace(os.Getenv("OLLAMA_HOST")); host != "" {
		if !strings.Contains(host, ":") {
			host += ":" + ollamaPort
		}
		if address := serverURL(host); address != nil {
			found, server = append(found, "OLLAMA_HOST, which means "+shown(address)), cmp.Or(server, address.String())
		}
	}
	if _, err := exec.LookPath("ollama"); err == nil {
		found, server = append(found, "ollama on PATH"), cmp.Or(server, "http://localhost:"+ollamaPort+"/v1")
	}
	return found, server
}

// serverURL completes an address as people write it, or returns nil.
func serverURL(text string) *url.URL {
	text = strings.TrimSpace(text)
	bare := !strings.Contains(text, "://")
	if bare {
		text = "http://" + text
	}
	u, err := url.Parse(text)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil
	}
	ip := net.ParseIP(u.Hostname())
	if u.Hostname() == "" || ip.IsUnspecified() { // where a server listens, not where it is
		u.Host = strings.TrimSuffix("localhost:"+u.Port(), ":")
	}
	if domain := ip == nil && strings.Contains(u.Hostname(), "."); bare && (domain && u.Port() == "" || u.Port() == "443") {
		u.Scheme = "https"
	}
	u.Path = cmp.Or(strings.TrimSuffix(strings.TrimRight(u.Path, "/"), "/chat/completions"), "/v1")
	return u
}

// shown leaves out the parts of an address that may hold secrets.
func shown(u *url.URL) string { return u.Scheme + "://" + u.Host + u.Path }

// useServer asks for a server and one of its models, and saves them.
func useServer(ctx context.Context, runtime *tutti.Runtime, provider string) error {
	_, found := lookAround()
	if found == "" || provider != "compat" {
		found, _ = runtime.Address(provider) // there may be none
	}
	prompt := "The server's URL, such as http://localhost:8080/v1: "
	if guess := serverURL(found); guess != nil {
		prompt = "The server's URL [" + shown(guess) + "]: "
	}
	typed, err := ask(ctx, prompt, visibly)
	if err != nil {
		return err
	}
	address := serverURL(cmp.Or(typed, found))
	if address == nil {
		return errors.New("that is not a URL; write it as http://HOST:PORT/v1, or with https://")
	}
	if provider == "compat" && address.Port() == ollamaPort {
		provider = "ollama" // whose own protocol can set the context size
	}
	if provider == "ollama" {
		address.Path = strings.TrimSuffix(address.Path, "/v1")
	}
	server := tutti.Server{URL: address.String(), Provider: provider}
	if server.Key, err = ask(ctx, "Its key (it stays hidden), or Enter if it needs none: ", (*term.Terminal).ReadPassword); err != nil {
		return err
	}
	ids, err := runtime.ServerModels(ctx, server)
	if err != nil {
		return serverProblem(provider, shown(address), err)
	}
	if len(ids) == 0 {
		return fmt.Errorf("%s has no models; load one, as with 'ollama pull MODEL', and try again", shown(address))
	}
	id, err := pick(ctx, "model", ids)
	if err == nil {
		err = saved(provider+"/"+id, runtime.UseServer(server, id))
	}
	if err != nil {
		return err
	}
	return tellIfOverridden(runtime, provider)
}

// serverProblem swaps a failure's remedy, which names settings that do not exist yet.
func serverProblem(provider, address string, err error) error {
	failure, ok := errors.AsType[*tutti.Failure](err)
	if !ok {
		return err
	}
	cause := strings.TrimPrefix(failure.Message, provider+": ")
	if remedy := strings.LastIndex(cause, "; "); remedy >= 0 {
		cause = cause[:remedy]
	}
	return fmt.Errorf("%s; check that a server runs at %s, and whether it needs a key", cause, address)
}
