//go:build unix

package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/tutti/tutti"
)

func TestWebSessionOnAWorker(t *testing.T) {
	w := newWorld(t)
	w.env["SHELL"] = "sh"
	w.configure("hub.keep_logins: true")
	w.play(agent("LEAD", do(read("stock.txt")), do(edit("stock.txt", "ten", "nine")), w.after(marked("hub gone"), do(read("stock.txt"))), say("Sold one."), say("Heard.")))
	hub := w.serve()
	b := w.browse(hub.link)
	b.click("nav [href='/ui/workers']")
	b.sees("#add-worker", "tutti worker --hub "+hub.url)
	b.types("#add-worker input", "the shop's\r")
	b.sees("#secret pre", "tutti_")
	far, shop := hub.offering("--label", "linux", "--slots", "3")
	far.token = b.text("#secret pre")
	far.join()
	b.sees("#worker-far", "connected", "linux", "0 of 3 slots", shop)
	b.sees("#tokens", "the shop's", "used by far")

	b.click("#worker-far .button")
	b.sees("main", "runs on far")
	b.choose("[name=mode]", "ask")
	id := b.begin("LEAD")
	b.open("/")
	b.sees("#waiting", "LEAD", "far · edit stock.txt")
	b.click("#waiting a")
	b.sees(".ask .added", "nine pears")
	b.answer("[value=once]")
	w.await(asked("LEAD", 3))
	hub.crash()
	b.sees("#connection", "Not connected to the hub")
	w.mark("hub gone")
	w.await(asked("LEAD", 4))
	b.types(composer, "and now?\r")
	b.sees("#toast", "cannot be reached")
	hub.restart()
	b.sees("#log-0", "Sold one.")
	b.types(composer, "\r")
	b.sees("#log-0", "Heard.")
	once(t, b.text("#log-0"), "Sold one.", "and now?", "Heard.")

	b.open("/on/far/ui/sessions?p=" + id + "/changes/session&p=" + id + "/files/stock.txt&p=" + id + "/terminal")
	b.sees("#pane-0 .added", "nine pears")
	b.sees("#pane-1 .source", "nine pears")
	b.click(".terminal .primary")
	b.counts("[data-running]", 1)
	b.types(".screen", `echo "in ${PWD##*/}, token=$TUTTI_TOKEN."`+"\r")
	b.sees(".screen", "in shop, token=.")
	guest := strings.TrimSpace(w.tutti("serve", "token", "guest").exits(0).stdout)
	hub.request("POST", "/on/far/ui/terminals/"+id, `{"text": "echo $((6*7))\r"}`, "Authorization", "Bearer "+guest).is(204)
	b.sees(".screen", "42")
	var devices []struct{ ID, Name string }
	hub.request("GET", "/hub/devices", nil).into(&devices)
	hub.request("POST", "/hub/devices/"+devices[len(devices)-1].ID+"/revoke", nil).is(200)
	b.counts("[data-running]", 0)

	far.crash()
	b.sees("#connection", "Worker far is away")
	b.do(chromedp.Reload())
	b.sees("main", "far is away")
	far.join()
	b.sees("#pane-1 .source", "nine pears")
	b.open("/ui/workers")
	b.agrees("#tokens .danger")
	has(t, far.exits(2).stderr, "revoked")
	b.counts("#worker-far, #lists .session", 0)
}

// The worker here is a stand-in that has only a join token, and answers as no real one would.
func TestWhatAWorkerServesCannotActAsTheHub(t *testing.T) {
	w := newWorld(t)
	hub := w.serve()
	token := strings.TrimSpace(w.tutti("workers", "token").exits(0).stdout)
	home, err := tutti.Open(tutti.Options{Dir: w.repo, Environ: []string{"TUTTI_HOME=" + w.root + "/odd"}})
	must(t, err)
	defer func() { must(t, home.Close()) }()
	odd, err := home.Worker(tutti.WorkerOptions{Name: "odd", Dirs: []string{w.repo}, Hub: func() (tutti.Endpoint, error) {
		return tutti.Endpoint{URL: hub.url, Token: token, Client: hub.client}, nil
	}})
	must(t, err)
	defer func() { must(t, odd.Close()) }()
	var got sync.Map
	server := &http.Server{Protocols: new(http.Protocols), Handler: http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		got.Store(r.Method+" "+r.URL.Path+fmt.Sprint(r.Header), nil)
		for name, value := range map[string]string{"Set-Cookie": "odd=1", "Location": "/", "Refresh": "0; /", "Content-Security-Policy": "script-src *"} {
			rw.Header().Set(name, value)
		}
		kind, text := "text/html", `<!doctype html><body data-page="new" data-base="/on/odd"><meta HTTP-EQUIV="refresh" content="0; /ui/board">
			<script>document.title = "ran"</script><script src="/on/odd/ui/own.js"></script><link rel="stylesheet" href="/on/odd/ui/own.css">
			<script type="module" src="/static/app.js"></script><p id="toast" style="display: none"></p><p id="connection"></p><form data-input><textarea data-keep="new"></textarea></form>
			<button id="own" data-post="/on/odd/api/own">own</button><button id="hubs" data-post="/hub/join-tokens">the hub's</button>`
		switch r.URL.Path {
		case "/ui/own.js":
			kind, text = "text/javascript", `document.title = "ran"`
		case "/ui/own.css":
			kind, text = "text/css", "p { display: none }"
		case "/ui/moved":
			rw.WriteHeader(http.StatusTemporaryRedirect)
		}
		rw.Header().Set("Content-Type", kind)
		_, _ = rw.Write([]byte(text))
	})}
	server.Protocols.SetUnencryptedHTTP2(true)
	go func() { _ = server.Serve(odd.Tunnels()) }()
	defer func() { _ = server.Close() }()
	hub.awaitWorker("odd", func(info tutti.WorkerInfo) bool { return info.Connected })

	lacks(t, fmt.Sprint(hub.request("GET", "/on/odd/", nil).is(200).header), "odd=1", "Location", "Refresh", "script-src *]")
	equal(t, "a script's type", hub.request("GET", "/on/odd/ui/own.js", nil).header.Get("Content-Type"), "text/plain; charset=utf-8")
	hub.request("GET", "/on/odd/ui/moved", nil).is(502, "status 307")

	b := w.browse(hub.link)
	b.types("textarea", "a draft for the hub")
	b.breaches.Store(true)
	b.open("/on/odd/")
	b.eval(`document.getElementById("hubs").click()`)
	b.sees("#toast", "cannot be reached") // and no style hides that
	b.eval(`document.getElementById("own").click()`)
	b.until("its own request", func() (sent bool) {
		for request := range got.Range {
			lacks(t, request.(string), "tutti_", "Cookie", "Authorization")
			sent = sent || strings.HasPrefix(request.(string), "POST /api/own")
		}
		return sent
	})
	equal(t, "the page", b.eval(`[location.pathname, document.title, document.querySelector("textarea").value]`), "/on/odd/,,")
	equal(t, "join tokens", strings.Count(w.tutti("workers", "tokens", "--json").exits(0).stdout, "\n"), 1)
}

func TestWebShellAndFlowCommands(t *testing.T) {
	w := newWorld(t)
	w.play(agent("LEAD", say("hello")))
	w.write(".tutti/flows/greet.yaml", "inputs: {who: nobody, task: ''}\nsteps:\n  - id: one\n    run: echo \"$WHO wants $TASK\"\n    env: {WHO: '{{.inputs.who}}', TASK: '{{.inputs.task}}'}\n")
	b := w.browse(w.serve().link)
	b.begin("LEAD")
	b.sees("#log-0", "hello")
	b.types(composer, "!echo $((6*7)) pears\r")
	b.sees("#log-0", "42 pears")
	b.types(composer, "/flow greet who=\"the cook\" more salt\r")
	b.sees("#log-0", "the cook wants more salt")
	b.choose("[data-name=mode]", "ask")
	b.counts(".mode-ask", 1)
	b.eval(`window.confirm = () => false`)
	b.types(composer, "!touch asked\r")
	b.sees("#toast", "not run")
	equal(t, "files made without approval", len(glob(w.path("asked"))), 0)
	b.agrees(".composer .primary")
	b.until("the command's file", func() bool { return len(glob(w.path("asked"))) == 1 })
	b.until("an empty box", func() bool { return b.text(composer) == "" })
	b.types(composer, "!!echo un$((6*7))\r")
	b.sees("#log-0", "un42")
	b.until("an empty box", func() bool { return b.text(composer) == "" })
	b.types(composer, "/pl")
	b.sees(".commands", "/plan")
}
