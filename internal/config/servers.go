package config

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/tutti/tutti/internal/config/userfile"
)

// MCPServer is a Command that speaks MCP on its standard streams, or a URL.
// Variables in its fields have been expanded.
type MCPServer struct {
	Command string
	Args    []string
	Env     map[string]string
	URL     string
	// Transport is stdio, http or sse.
	Transport string
	Headers   map[string]string
	// ClientID, ClientSecret and CallbackPort are for an OAuth client that was registered by hand.
	ClientID, ClientSecret string
	CallbackPort           int
	// StartTimeout and CallTimeout are 0 for the defaults.
	StartTimeout, CallTimeout time.Duration
	// Source is the file and line that set it.
	Source string
}

func (l *loader) readOwnServer(field userfile.Field) error {
	e := newEntry(field, "{command: PROGRAM, args: [...]} or {url: ADDRESS}")
	server, enabled := e.server("s")
	if err := e.mistake(); err != nil {
		return err
	}
	if l.author == user {
		l.claude.kept = append(l.claude.kept, e.name())
	}
	if enabled {
		l.addServer(e, server)
	} else if l.admits(field, "# off") {
		delete(l.config.MCP, e.name())
	}
	return nil
}

// server leaves variables unexpanded. A bare timeout is in the unit.
func (e *entry) server(unit string) (s MCPServer, enabled bool) {
	e.name()
	s = MCPServer{
		Command: e.text("command"), Args: e.list("args"), Env: e.table("env"),
		URL: e.text("url"), Transport: e.keyword("type"), Headers: e.table("headers"),
		StartTimeout: e.duration("start_timeout", unit), CallTimeout: e.duration("timeout", unit), Source: e.field.Place(),
	}
	if field := e.child("oauth"); field.Kind != userfile.Empty {
		oauth := newEntry(field, "{client_id: ID}")
		s.ClientID, s.ClientSecret = oauth.text("client_id", "clientId"), oauth.text("client_secret", "clientSecret")
		oauth.parse(count("callback_port", &s.CallbackPort, 0), "callbackPort")
		e.err, e.nested = cmp.Or(e.err, oauth.err), oauth.unread()
	}
	enabled, disabled := true, false
	e.parse(boolean("enabled", &enabled))
	e.parse(boolean("disabled", &disabled))
	switch s.Transport {
	case "":
		if s.Transport = "stdio"; s.URL != "" {
			s.Transport = "http"
		}
	case "streamable-http":
		s.Transport = "http"
	case "stdio", "http", "sse":
	default:
		e.fail(e.child("type"), "cannot be %.60q; use stdio, http or sse", s.Transport)
	}
	switch local := s.Transport == "stdio"; {
	case !enabled || disabled:
		return s, false
	case local != (s.Command != "") || local == (s.URL != ""):
		e.fail(e.field, "needs either a command, or a url with the type http or sse")
	case local && (s.Headers != nil || s.ClientID != ""):
		e.fail(e.field, "has a command, so headers and oauth would do nothing; use env")
	case !local && !strings.HasPrefix(s.URL, "${") && !strings.HasPrefix(s.URL, "http://") && !strings.HasPrefix(s.URL, "https://"):
		e.fail(e.child("url"), "must start with http:// or https://")
	}
	return s, true
}

func (l *loader) addServer(e *entry, s MCPServer) {
	var spell speller
	shown := spell.command(s.Env, s.Command, s.Args)
	if s.Transport != "stdio" {
		shown = s.Transport + " " + spell.address(s.URL)
	}
	if s.Headers != nil {
		shown += " # headers: " + strings.Join(spell.pairs(s.Headers, func(string) bool { return true }), " ")
	}
	if s.ClientID+s.ClientSecret != "" {
		shown += fmt.Sprintf(" # client_id=%s client_secret=%s", word(s.ClientID), spell.hide(s.ClientSecret))
	}
	if !l.admits(e.field, shown, spell.secrets...) {
		return
	}
	e.expandAll(l.places, []*string{&s.Command, &s.URL, &s.ClientID, &s.ClientSecret}, s.Args, s.Env, s.Headers)
	if l.config.MCP = with(l.config.MCP, e.name(), s); e.unset != nil {
		delete(l.config.MCP, e.name())
		l.ignore(true, e.unset)
	}
}
