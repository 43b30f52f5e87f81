package cli

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"encoding/hex"
	"fmt"
	"net/http"
	"os"
	"strings"
	"unicode"

	"golang.org/x/term"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/front/api"
)

// pass is how a worker gets into its hub.
type pass struct {
	endpoint func() (tutti.Endpoint, error)
	// saved has the tokens that were typed, by the hub's URL.
	saved           tutti.Records[string]
	url, token      string
	typed, wasSaved bool
}

func (f *workerFlags) pass(ctx context.Context, home *tutti.Runtime) (*pass, error) {
	p := &pass{endpoint: home.ReachHub, saved: tutti.RecordsOf[string](home, "worker.token"), token: strings.TrimSpace(os.Getenv("TUTTI_TOKEN"))}
	if err := os.Unsetenv("TUTTI_TOKEN"); err != nil { // so that no program inherits it
		return nil, err
	}
	var err error
	if p.url, err = hubURL(home, f.hub); err != nil || p.url == "" {
		return p, err
	}
	transport := api.Transport()
	if f.fingerprint != "" {
		if transport.TLSClientConfig, err = pinned(p.url, f.fingerprint); err != nil {
			return nil, err
		}
	}
	p.endpoint = func() (tutti.Endpoint, error) {
		return tutti.Endpoint{URL: p.url, Token: p.token, Client: &http.Client{Transport: transport}}, nil
	}
	return p, p.findToken(ctx)
}

func (p *pass) findToken(ctx context.Context) (err error) {
	if p.token == "" {
		p.token, p.wasSaved, err = p.saved.Get(p.url)
	}
	if p.typed = p.token == "" && err == nil; p.typed && !isTerminal(os.Stdin) {
		p.token, err = interruptible(ctx, readPiped)
		p.token = strings.TrimSpace(p.token)
	}
	for p.token == "" && err == nil && isTerminal(os.Stdin) {
		p.token, err = ask(ctx, "Paste the token from 'tutti workers token' (it stays hidden): ", (*term.Terminal).ReadPassword)
	}
	if err == nil && (p.token == "" || strings.ContainsFunc(p.token, unicode.IsControl)) {
		err = tutti.Usagef("there is no token for %s; make one there with 'tutti workers token', and pipe it in or set TUTTI_TOKEN", p.url)
	}
	return err
}

// remember keeps a token that was typed, now that the hub has taken it.
func (p *pass) remember() {
	if p.typed {
		if err := p.saved.Put(p.url, p.token); err != nil {
			complain("cannot keep the token: " + err.Error())
		}
	}
}

// forget has the next start ask for a token again.
func (p *pass) forget() {
	if p.typed || p.wasSaved {
		_, _ = p.saved.Delete(p.url) // then it is refused again
	}
}

// pinned trusts one certificate, whoever signed it and whatever it names.
func pinned(hub, fingerprint string) (*tls.Config, error) {
	want, err := hex.DecodeString(strings.ReplaceAll(strings.TrimSpace(fingerprint), ":", ""))
	if err != nil || len(want) != sha256.Size {
		return nil, tutti.Usagef("--fingerprint takes the 64 hexadecimal digits that 'tutti serve' prints")
	}
	if !strings.HasPrefix(hub, "https:") {
		return nil, tutti.Usagef("--fingerprint is for a hub with TLS; use https in its URL")
	}
	return &tls.Config{InsecureSkipVerify: true, VerifyConnection: func(state tls.ConnectionState) error {
		if got := sha256.Sum256(state.PeerCertificates[0].Raw); !bytes.Equal(got[:], want) {
			return &tls.CertificateVerificationError{Err: fmt.Errorf("its certificate has another fingerprint, %x", got)}
		}
		return nil
	}}, nil
}
