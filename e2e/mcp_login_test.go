//go:build unix

package e2e

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// guarded is an MCP server with its own authorization server, whose refresh
// tokens are good for one use.
type guarded struct {
	server *mcp.Server
	url    string

	mu              sync.Mutex
	issued          int
	access, refresh string
}

func (w *world) guardedServer() *guarded {
	g, mux, s := &guarded{}, http.NewServeMux(), emptyServer()
	g.server, g.url = s, w.listen(mux)+"/mcp"
	addTool(s, &mcp.Tool{Name: "whoami"}, func(_ context.Context, req *mcp.CallToolRequest) string {
		return "you are " + req.Extra.Header.Get("Authorization")
	})
	reply := func(rw http.ResponseWriter, status int, fields map[string]any) {
		rw.Header().Set("Content-Type", "application/json")
		rw.WriteHeader(status)
		_ = json.NewEncoder(rw).Encode(fields)
	}
	mux.HandleFunc("/register", func(rw http.ResponseWriter, _ *http.Request) {
		reply(rw, http.StatusCreated, map[string]any{"client_id": "client", "token_endpoint_auth_method": "none"})
	})
	mux.HandleFunc("/authorize", func(rw http.ResponseWriter, r *http.Request) {
		equal(w.t, "a callback with the wrong state", visit(w.t, r.FormValue("redirect_uri")+"?code=other&state=wrong"), http.StatusBadRequest)
		http.Redirect(rw, r, r.FormValue("redirect_uri")+"?code=good&state="+r.FormValue("state"), http.StatusFound)
	})
	mux.HandleFunc("/token", func(rw http.ResponseWriter, r *http.Request) {
		g.mu.Lock()
		defer g.mu.Unlock()
		equal(w.t, "resource", r.FormValue("resource"), g.url)
		if r.FormValue("code") != "good" && r.FormValue("refresh_token") != g.refresh {
			reply(rw, http.StatusBadRequest, map[string]any{"error": "invalid_grant"})
			return
		}
		g.issued++
		g.access, g.refresh = fmt.Sprint("access-token-", g.issued), fmt.Sprint("refresh-token-", g.issued)
		reply(rw, http.StatusOK, map[string]any{"access_token": g.access, "refresh_token": g.refresh, "token_type": "Bearer", "expires_in": 3600})
	})
	handler := overHTTP(s)
	mux.HandleFunc("/mcp", func(rw http.ResponseWriter, r *http.Request) {
		g.mu.Lock()
		known := r.Header.Get("Authorization") == "Bearer "+g.access
		if g.mu.Unlock(); known {
			handler.ServeHTTP(rw, r)
		} else {
			rw.WriteHeader(http.StatusUnauthorized)
		}
	})
	return g
}

func (g *guarded) change(f func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	f()
}

func visit(t *testing.T, address string) int {
	resp, err := http.Get(address)
	if err != nil {
		t.Error(err)
		return 0
	}
	_ = resp.Body.Close()
	return resp.StatusCode
}

// loginMCP plays the person at the browser, and returns all that the command said.
func (w *world) loginMCP(name string) (said string) {
	cmd := w.command(binaryPath, "login", "mcp", name, "--no-browser")
	out, err := cmd.StdoutPipe()
	must(w.t, err)
	cmd.Stderr = cmd.Stdout
	must(w.t, cmd.Start())
	for lines := bufio.NewScanner(out); lines.Scan(); said += lines.Text() + "\n" {
		if strings.HasPrefix(lines.Text(), "http://") {
			visit(w.t, lines.Text())
		}
	}
	_ = cmd.Wait() // what it said tells
	return said
}

func TestAnMCPLoginIsKeptRenewedAndForgotten(t *testing.T) {
	w := newWorld(t)
	g := w.guardedServer()
	w.configure("mcp:", "  crm: {url: "+g.url+"}")
	has(t, w.tutti("mcp", "list").exits(1).stdout, "needs login", "tutti login mcp crm")
	has(t, w.loginMCP("crm"), "Logged in to crm")
	files := glob(w.home + "/mcp-logins/*/login.json")
	info, err := os.Stat(files[0])
	must(t, err)
	equal(t, "mode", info.Mode().Perm(), 0o600)

	w.play(each("JOB", through(call("mcp__crm__whoami")), read(files[0])))
	w.run("JOB")
	has(t, heard(w.last("JOB")), "you are Bearer [redacted]")
	lacks(t, heard(w.last("JOB")), "-token-")

	g.change(func() { g.access = "expired" })
	var several []*process
	for range 4 {
		several = append(several, w.tutti("mcp", "list"))
	}
	for _, p := range several {
		p.exits(0)
	}
	g.change(func() { equal(t, "tokens issued", g.issued, 2) })

	w.configure("mcp:", w.httpServer("crm", http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		equal(t, "what another server of that name gets", r.Header.Get("Authorization"), "")
		_, _ = io.WriteString(rw, "<html>")
	})))
	w.tutti("mcp", "list").exits(1)

	w.configure("mcp:", "  crm: {url: "+g.url+"}")
	g.change(func() { g.access, g.refresh = "revoked", "revoked" })
	has(t, w.tutti("mcp", "list").exits(1).stdout, "needs login")
	w.loginMCP("crm")
	has(t, w.tutti("logout", "mcp", "crm").exits(0).stdout, "Removed")
	lacks(t, w.read(files[0]), "-token-")
	has(t, w.tutti("mcp", "list").exits(1).stdout, "needs login")
}

func TestAnMCPLoginSaysWhyItCannotBe(t *testing.T) {
	w := newWorld(t)
	w.configure("mcp:", w.stdioServer("local"), w.httpServer("keyed", http.NotFoundHandler(), "headers: {authorization: Bearer x}"))
	w.tutti("login", "mcp", "other").complains(2, "keyed, local")
	w.tutti("login", "mcp", "local").complains(1, "env")
	w.tutti("login", "mcp", "keyed").complains(1, "Authorization header")
}
