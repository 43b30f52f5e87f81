//go:build unix

package e2e

import (
	"fmt"
	"net"
	"runtime"
	"strings"
	"testing"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nkeys"
)

// natsAccount returns the settings of a server that has an operator and one account with
// JetStream. It writes the .creds files of a user of that account, and of a stranger.
func (w *world) natsAccount(user, stranger string) (settings string) {
	identity := func(create func() (nkeys.KeyPair, error)) (nkeys.KeyPair, string) {
		key, err := create()
		must(w.t, err)
		id, err := key.PublicKey()
		must(w.t, err)
		return key, id
	}
	signed := func(claims jwt.Claims, by nkeys.KeyPair) string {
		token, err := claims.Encode(by)
		must(w.t, err)
		return token
	}
	operator, operatorID := identity(nkeys.CreateOperator)
	account, accountID := identity(nkeys.CreateAccount)
	unknown, _ := identity(nkeys.CreateAccount)
	_, systemID := identity(nkeys.CreateAccount)
	for path, issuer := range map[string]nkeys.KeyPair{user: account, stranger: unknown} {
		key, id := identity(nkeys.CreateUser)
		seed, err := key.Seed()
		must(w.t, err)
		claims := jwt.NewUserClaims(id)
		claims.Pub.Allow.Add("tutti.>", "$JS.API.>", "$JS.ACK.>") // what the manual says that a hub needs
		claims.Sub.Allow.Add("_INBOX.>")
		creds, err := jwt.FormatUserConfig(signed(claims, issuer), seed)
		must(w.t, err)
		w.write(path, string(creds))
	}
	claims := jwt.NewAccountClaims(accountID)
	claims.Limits.DiskStorage = jwt.NoLimit
	return fmt.Sprintf("operator: %s\nsystem_account: %s\nresolver: MEMORY\nresolver_preload: {%[2]s: %s, %s: %s}",
		signed(jwt.NewOperatorClaims(operatorID), operator), systemID, signed(jwt.NewAccountClaims(systemID), operator), accountID, signed(claims, operator))
}

// loneNATS starts one server with JetStream, on addr or with port -1 on any, and returns where it listens.
func (w *world) loneNATS(addr, settings string) (*process, string) {
	w.t.Helper()
	server, err := natsServer()
	must(w.t, err)
	host, port, err := net.SplitHostPort(addr)
	must(w.t, err)
	w.write(w.root+"/nats.conf", settings)
	var before int
	w.note(func() { before = w.stderr.Len() })
	p := w.launch(w.command(server, "--config", w.root+"/nats.conf", "--addr", host, "--port", port, "--jetstream", "--store_dir", w.root+"/nats"))
	w.await(func(h *history) bool {
		_, said, _ := strings.Cut(h.stderr.String()[before:], "Listening for client connections on ")
		addr, _, _ = strings.Cut(said, "\n")
		return strings.Contains(said, "Server is ready")
	})
	return p, addr
}

func TestAHubKeepsJobsInANATSServerThatIsGuarded(t *testing.T) {
	// A guard gives the server's settings and the hub's. Before the hub's, it tries those that must be refused.
	type refusal func(settings string, says ...string)
	for scheme, guard := range map[string]struct {
		server func(*world) string
		hub    func(*world, refusal) string
	}{
		"tls": {func(w *world) string {
			if runtime.GOOS != "linux" {
				w.t.Skip("only on Linux is SSL_CERT_FILE sure to name the authorities")
			}
			selfSigned(w.t, w.root+"/nats.pem")
			return fmt.Sprintf("tls {cert_file: %q, key_file: %[1]q, timeout: 30}", w.root+"/nats.pem")
		}, func(w *world, refused refusal) string {
			refused("", "unknown authority", "SSL_CERT_FILE")
			w.env["SSL_CERT_FILE"] = w.root + "/nats.pem"
			return ""
		}},
		"nats": {func(w *world) string {
			return "authorization {timeout: 30}\n" + w.natsAccount(w.home+"/hub.creds", w.home+"/stranger.creds")
		}, func(w *world, refused refusal) string {
			refused("", "Authorization Violation", "hub.nats.credentials")
			refused("credentials: "+w.home+"/stranger.creds", "Authorization Violation", "hub.nats.credentials")
			refused("credentials: "+w.home+"/absent.creds", "absent.creds")
			return "credentials: " + w.home + "/hub.creds"
		}},
	} {
		t.Run(scheme, func(t *testing.T) {
			w := songWorld(t)
			w.play(agent("LEAD", do(away("KID")), say("ok")), agent("KID", do(bash("echo once >>count")), w.after(marked("back"), say("report"))))
			settings := guard.server(w)
			server, addr := w.loneNATS("127.0.0.1:-1", settings)
			configure := func(more string) {
				w.configure(fmt.Sprintf(`hub.nats: {urls: ["%s://%s"], replicas: 1, %s}`, scheme, addr, more))
			}
			configure(guard.hub(w, func(more string, says ...string) {
				configure(more)
				hub := w.serve()
				w.run("LEAD")
				has(t, results(w.last("LEAD"))[0], says...)
				hub.stop()
			}))

			w.w1()
			p := w.start("LEAD")
			w.await(asked("KID", 2))
			server.crash() // so that the hub must get in again
			w.loneNATS(addr, settings)
			w.mark("back")
			p.exits(0)
			once(t, heard(w.last("LEAD")), "report", "Merged count.")
			equal(t, "count", w.read("count"), "once\n")
		})
	}
}
