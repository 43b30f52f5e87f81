//go:build unix

package e2e

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/tutti/tutti/rig/screen"
	"github.com/tutti/tutti/rig/standin"
)

const (
	storedKey = "dummy-stored-key-01"
	keyPrompt = "Paste the key"
)

// playKeyless is play for someone who has no key in the environment.
func (w *world) playKeyless(script ...standin.Conversation) *world {
	w.play(script...)
	w.env["ANTHROPIC_API_KEY"], w.env["OPENAI_API_KEY"] = "", ""
	return w
}

func (w *world) login(provider, input string) *process {
	cmd := w.command(binaryPath, "login", provider)
	cmd.Stdin = strings.NewReader(input)
	return w.launch(cmd)
}

func (w *world) keyFile() string { return w.home + "/keys.yaml" }

// keysSent has the key of each request so far.
func keysSent(server *standin.Local) string {
	var keys []string
	for _, e := range server.Entries() {
		keys = append(keys, e.Key)
	}
	return strings.Join(keys, " ")
}

func TestAStoredKeyServesRunsUntilLogoutAndTheEnvironmentWins(t *testing.T) {
	for provider, variable := range map[string]string{"anthropic": "ANTHROPIC_AUTH_TOKEN", "openai": "OPENAI_API_KEY"} {
		t.Run(provider, func(t *testing.T) {
			w := newWorld(t).playKeyless(agent("LEAD", say("ok")))
			w.tutti("run", "LEAD").complains(2, "tutti login")
			has(t, w.login(provider, "\ufeff \""+storedKey+"\"\r\n").exits(0).stderr, "works")
			info, err := os.Stat(w.keyFile())
			must(t, err)
			equal(t, "mode", info.Mode(), 0o600)
			w.run("LEAD")
			w.env[variable] = "dummy-from-env"
			w.run("LEAD")
			equal(t, "keys", keysSent(w.server), storedKey+" "+storedKey+" dummy-from-env")

			has(t, w.tutti("logout", provider).exits(0).stdout, "Removed", variable)
			w.env[variable] = ""
			w.tutti("run", "LEAD").complains(2, "tutti login")
			has(t, w.tutti("logout", provider).exits(0).stdout, "No key")
		})
	}
}

func TestOnlyAKeyThatIsNotRefusedIsStored(t *testing.T) {
	w := newWorld(t).playKeyless()
	lacks(t, w.login("anthropic", standin.RefusedKey).complains(2, "nothing was stored", "401").stderr, standin.RefusedKey)
	w.login("anthropic", "\n").complains(2, "no key")
	lacks(t, w.login("anthropic", storedKey+"\nmore").complains(2, "not a key").stderr, storedKey)
	for _, args := range [][]string{{"login", storedKey}, {"login", "anthropic", storedKey}, {"login"}, {"logout", storedKey}} {
		lacks(t, w.tutti(args...).complains(2, "never an argument").stderr, storedKey)
	}
	w.holds(w.keyFile(), "")

	w.server.Close()
	has(t, w.login("anthropic", "export ANTHROPIC_API_KEY='"+storedKey+"'\n").exits(0).stderr, "stored, but could not be checked", "cannot reach")
	has(t, w.read(w.keyFile()), "\nanthropic: "+storedKey+"\n")
}

func TestAStoredKeyIsKeptFromAgents(t *testing.T) {
	for _, mode := range []string{"auto", "full"} {
		t.Run(mode, func(t *testing.T) {
			w := lockedWorld(t).playKeyless()
			const shadowed = "dummy-shadowed-key-02"
			w.login("anthropic", storedKey).exits(0)
			w.login("openai", shadowed).exits(0)
			w.write("leaked.txt", storedKey+" "+shadowed)
			// In capitals, so that the redaction of results cannot hide a leak.
			w.playKeyless(agent("LEAD", do(
				read(w.keyFile()), bash("env | tr a-z A-Z"), read("leaked.txt"), bash("cat "+w.keyFile()), background("cat leaked.txt"),
				call("grep", "pattern", "anthropi.", "path", w.root),
			), say("ok")))
			w.env["OPENAI_API_KEY"], w.env["ALIAS"] = "dummy-from-env", storedKey
			p := w.run("--mode", mode, "LEAD")
			told := results(w.last("LEAD"))
			has(t, told[0], "Refused")
			has(t, told[1], "HOME=")
			has(t, told[2], "[redacted stored anthropic key] [redacted stored openai key]")
			equal(t, "a command read the file", strings.Contains(told[3], "anthropic: [redacted"), mode == "full")
			lacks(t, told[5], "anthropic: [redacted")
			lacks(t, strings.ToLower(sent(w.last("LEAD"))+p.stdout+p.stderr), storedKey, shadowed)
		})
	}
}

func TestAStoredKeyGoesToAProjectsServerOnlyOnceItIsTrusted(t *testing.T) {
	w := newWorld(t).playKeyless(agent("LEAD", say("ok")))
	theirs := standin.Start(t, standin.Script{agent("LEAD", say("ok"))})
	w.write(".tutti/config.yaml", "providers:\n  anthropic:\n    base_url: "+theirs.URL+"\n")
	use := func() {
		w.login("anthropic", storedKey).exits(0)
		w.tutti("doctor").exits(0)
		w.run("LEAD")
	}
	use()
	equal(t, "requests before trust", len(theirs.Entries()), 0)
	w.tutti("trust").exits(0)
	use()
	occurs(t, 3, keysSent(theirs), storedKey)
}

func TestAKeyIsHiddenAndTheTerminalRestoredHoweverLoginEnds(t *testing.T) {
	w := newWorld(t).playKeyless()
	asking := func() *terminal { return w.onScreen(100, 24, "login", "anthropic").see(keyPrompt, w.server.URL) }
	asking().types("dummy-half\x03").restored().exits(130)
	asking().types("\x04").restored().exits(130)
	term := asking()
	term.signal(syscall.SIGTERM)
	term.restored().exits(130)
	equal(t, "requests", len(w.server.Entries()), 0)
	w.holds(w.keyFile(), "")

	term = asking().types("\x1b[200~" + storedKey + " \x1b[201~x\x7f\r").restored()
	term.exits(0)
	lacks(t, term.Since(0), storedKey)
	equal(t, "keys", keysSent(w.server), storedKey)
}

func TestTheMenuSetsUpAServerAndContactsNoOther(t *testing.T) {
	w := newWorld(t).playKeyless(agent("LEAD", say("ok")))
	w.login("openai", "dummy-for-openai-only").exits(0)
	w.login("compat", "dummy-for-the-last-server").exits(0)
	w.configure("# mine", "max_agents: 2")
	found, before := w.server, len(w.server.Entries())
	chosen := standin.Start(t, standin.Script{agent("LEAD", say("ok"))})
	w.env["OLLAMA_HOST"] = strings.TrimPrefix(found.URL, "http://")

	term := w.onScreen(120, 40, "login").see("Found OPENAI_BASE_URL", "OLLAMA_HOST, which means "+found.URL+"/v1", "Choose 1-4")
	term.types("9\r3\r").see("[" + found.URL + "/v1]").types(strings.TrimPrefix(chosen.URL, "http://") + "\r")
	term.see("Its key").types("\r").see("2  local-large:70b").types("2\r").restored().exits(0)
	w.holds(w.home+"/config.yaml", "# mine\nmax_agents: 2\nmodel: compat/local-large:70b\nproviders:\n  compat:\n    base_url: "+chosen.URL+"/v1\n")
	w.run("LEAD")
	equal(t, "keys of the list and the run", keysSent(chosen), " ")
	equal(t, "requests to the server that was only found", len(found.Entries()), before)
}

func TestTheMenuReturnsAfterARefusalAndLeavesLaterInputUnread(t *testing.T) {
	w := newWorld(t).playKeyless()
	w.onScreen(100, 24, "login").see("q to quit").types("q\r").restored().exits(130)

	window, err := screen.Start(w.command("sh", "-c", `"$0" login && head -c 5 | tr a-z A-Z`, binaryPath), screen.Options{Cols: 200, Rows: 40})
	must(t, err)
	defer func() { _ = window.Close() }()
	term := &terminal{&process{t: t}, window, w}
	term.see("q to quit").types("1\r").see(keyPrompt).types(standin.RefusedKey + "\r")
	term.see("nothing was stored").types("2\r").see("platform.openai.com").types(storedKey+"\rlater\n").see("works", "LATER")
	has(t, w.read(w.keyFile()), "openai: "+storedKey)
}
