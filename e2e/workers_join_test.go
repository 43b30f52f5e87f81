//go:build unix

package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tutti/tutti"
)

// joinToken returns a new one, its id and the command that is printed with it.
func (w *world) joinToken() (secret, id, command string) {
	w.t.Helper()
	made := w.tutti("workers", "token").exits(0)
	return strings.TrimSpace(made.stdout), regexp.MustCompile(`revoke (\w+)`).FindStringSubmatch(made.stderr)[1], regexp.MustCompile(`tutti worker .*`).FindString(made.stderr)
}

func TestWorkersJoinAndAreListed(t *testing.T) {
	w := newWorld(t)
	w.tutti("workers").complains(2, "no hub is running")
	hub := w.serve()
	w.tutti("workers").complains(0, "no workers")
	hub.request("GET", "/metrics", nil).is(200, "tutti_workers_connected 0\n")
	equal(t, "folders of JetStream before it is needed", len(glob(w.home+"/*/cluster"))+len(glob(w.home+"/cluster")), 0)

	big := hub.worker("big", "--label", "GPU", "--label", "linux", "--slots", "3")
	equal(t, "folders of JetStream", len(glob(w.home+"/*/cluster"))+len(glob(w.home+"/cluster")), 1)
	for range 2 { // in the hub's own home, with no name and no token
		beside := hub.machine("", "--slots", "1")
		beside.home, beside.url, beside.token, beside.starts = w.home, "local", "", len(hub.workers())
		beside.join()
	}
	hub.awaitWorker("", func(info tutti.WorkerInfo) bool { return info.Connected && strings.HasSuffix(info.Name, "-2") })
	has(t, strings.Join(strings.Fields(w.tutti("workers").exits(0).stdout), " "), "big connected 0/3 gpu, linux")
	occurs(t, 3, w.tutti("workers", "--json", "--hub", hub.url).exits(0).stdout, `"connected":true`)
	hub.request("GET", "/metrics", nil).is(200, "tutti_workers_connected 3\n", "tutti_worker_slots 5\n")
	has(t, w.tutti("doctor").wait().stdout, "3 connected")

	hub.crash()
	hub.restart()
	w.await(big.said("joined the hub as big", 2))
	big.signal(syscall.SIGTERM).exits(0)
	hub.awaitWorker("big", func(info tutti.WorkerInfo) bool { return !info.Connected })
	has(t, w.tutti("workers").exits(0).stdout, "away since")
}

func TestAJoinTokenOnlyJoinsAndCanBeRevoked(t *testing.T) {
	w := newWorld(t)
	hub := w.serve()
	secret, id, _ := w.joinToken()
	for _, path := range []string{"/api/workers", "/api/sessions", "/metrics", "/"} {
		hub.request("GET", path, nil, "Authorization", "Bearer "+secret).is(401)
	}
	m := hub.machine("one")
	m.token = ""
	m.start().complains(2, "no token", "tutti workers token")
	piped := m.command()
	piped.Stdin = strings.NewReader("\ufeff" + secret + "\r\n")
	w.await(m.launch(piped).said("joined the hub", 1))
	m.crash()
	m.join() // with the token that it has kept
	has(t, w.tutti("workers", "tokens").exits(0).stdout, id, "one")

	w.tutti("workers", "revoke", id).exits(0)
	revoked := time.Now()
	has(t, m.exits(2).stderr, "wrong or has been revoked")
	atMost(t, "seconds until it is cut off", int(time.Since(revoked).Seconds()), 4)
	equal(t, "workers", len(hub.workers()), 0)
	m.start().complains(2, "no token")
	w.tutti("workers", "revoke", id).complains(2, "no join token")
}

func TestAWorkerThatIsRefusedSaysWhyAndExits(t *testing.T) {
	w := newWorld(t)
	hub := w.serve()
	first := hub.machine("first", "--label", "linux")
	first.token, _, _ = w.joinToken()
	first.join()
	other, _, _ := w.joinToken()
	target, err := url.Parse(hub.url)
	must(t, err)
	newer := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		r.Out.Header.Set("Tutti-Protocol", "999")
	}})
	defer newer.Close()
	notAHub := httptest.NewServer(http.NotFoundHandler())
	defer notAHub.Close()
	for _, tc := range []struct {
		name, url, token, flag, want string
	}{
		{"a", hub.url, "tutti_wrong", "", "wrong or has been revoked"},
		{"a", hub.url, strings.TrimSpace(w.tutti("serve", "token", "--read-only").exits(0).stdout), "", "wrong or has been revoked"},
		{"a", newer.URL, other, "", "install the same release on both"},
		{"a", notAHub.URL, other, "", "check the URL"},
		{"a", strings.Replace(hub.url, "http", "https", 1), other, "", "does not speak TLS"},
		{"first", hub.url, other, "", "belongs to a worker with another token"},
		{"first", hub.url, first.token, "", "is connected already"},
		{"a", hub.url, other, "--label=first", "another worker's name"},
		{"linux", hub.url, other, "", "is a label of the worker first"},
		{"a.b", hub.url, other, "", "cannot be a worker's name"},
		{"a", hub.url, other, "--slots=-1", "cannot have -1 slots"},
	} {
		m := hub.machine("refused", strings.Fields(tc.flag)...)
		m.name, m.url, m.token = tc.name, tc.url, tc.token
		m.start().complains(2, tc.want)
	}
	w.env["GIT_EXECUTABLE"] = w.root + "/no-git"
	hub.machine("bare").start().complains(2, "git was not found")
	hub.worker("only-sessions", "--slots", "0")
	first.signal(syscall.SIGTERM).exits(0)
	once(t, first.stderr, "joined the hub")
}

func TestAWorkerPinsTheHubsCertificate(t *testing.T) {
	w := newWorld(t)
	selfSigned(t, w.home+"/hub.pem")
	w.configure("hub: {cert: " + w.home + "/hub.pem, key: " + w.home + "/hub.pem}")
	hub := w.serve()
	secret, _, command := w.joinToken()
	words := strings.Fields(command)
	if len(words) != 6 {
		t.Fatalf("the command to join is %q", command)
	}
	m := hub.machine("far")
	m.url, m.token = words[3], secret
	m.start().complains(2, "--fingerprint")
	m.flags = []string{"--fingerprint", strings.Repeat("0", 64)}
	m.start().complains(2, "another fingerprint")
	m.flags = words[4:]
	m.join()
}

func selfSigned(t *testing.T, path string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	secret, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: secret})...), 0o600))
}
