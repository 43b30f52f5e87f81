package provider

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tutti/tutti/internal/model/anthropic"
)

// server is a service as the user has set it up. All its models share it, and
// it is read-only once made.
type server struct {
	*service
	api       api // the service's, as prepared
	settings  Endpoint
	opts      *Options
	rawURL    string
	base      *url.URL
	urlSource string // the setting to name in a remedy
	// region and project are a cloud's.
	region, project string
	header          http.Header
	key             KeyOrigin
	secrets         []string // what its errors must not repeat
	// login, if set, authorizes each request in place of a fixed key.
	login   login
	limiter *limiter
}

// locateServer returns a server that has its address, and no key yet.
func locateServer(name string, opts *Options) (*server, error) {
	service, err := opts.service(name)
	if err != nil {
		return nil, err
	}
	s := &server{service: service, api: *service.api, settings: opts.Providers[name], opts: opts, key: opts.KeyOrigin(name), header: http.Header{
		"Content-Type": {"application/json"}, "Accept": {"text/event-stream"}, "User-Agent": {"tutti"},
		// Never sent. It lets net/http resend at once on finding that the
		// server has closed an idle connection.
		"Idempotency-Key": nil,
	}}
	if s.service.api == &messagesAPI {
		s.header.Set("Anthropic-Version", anthropic.Version)
	}
	setting := "providers." + name + ".base_url"
	s.rawURL, s.urlSource = cmp.Or(s.settings.BaseURL, s.env(s.urlVariable), s.defaultURL), setting
	if s.settings.BaseURL == "" {
		s.urlSource = cmp.Or(s.urlVariable, setting)
	}
	if s.prepare != nil {
		if err := s.prepare(s); err != nil {
			return nil, err
		}
	}
	if s.rawURL == "" {
		example := "http://localhost:11434/v1"
		if name == "azure" {
			example = "https://RESOURCE.openai.azure.com"
		}
		return nil, fmt.Errorf("%s needs a server; set %s, for example to %s", name, strings.TrimPrefix(s.urlVariable+" or "+setting, " or "), example)
	}
	s.base, err = url.Parse(s.rawURL)
	if err != nil || s.base.Hostname() == "" || s.base.Scheme != "http" && s.base.Scheme != "https" {
		// The value is not repeated: it may hold a password.
		return nil, fmt.Errorf("%s is not a URL; write it as https://HOST[:PORT][/PATH] or with http://", s.urlSource)
	}
	return s, nil
}

func newServer(name string, opts *Options) (*server, error) {
	s, err := locateServer(name, opts)
	if err != nil {
		return nil, err
	}
	s.limiter = newLimiter(s.settings)
	if err := s.takeKey(); err != nil {
		return nil, err
	}
	return s, s.takeHeaders()
}

func (s *server) stall() time.Duration {
	if (s.local || s.api.name == ollamaAPI.name) && s.opts.Stall == DefaultStall {
		return localStall
	}
	return s.opts.Stall
}

// env returns the value of the first of these variables that has one.
func (s *server) env(variables ...string) string {
	_, value := s.opts.firstSet(variables)
	return value
}

// request returns a request with the server's headers, and authorized. The error
// is one of getting credentials.
func (s *server) request(ctx context.Context, method string, to *url.URL, body net.Buffers) (*http.Request, *setback) {
	req := (&http.Request{Method: method, URL: to, Header: s.header}).WithContext(ctx)
	if body != nil {
		setBody(req, body)
	}
	if s.login != nil {
		req.Header = s.header.Clone()
		if err := s.login.authorize(req); err != nil {
			return nil, s.noLogin(err)
		}
	}
	return req, nil
}
