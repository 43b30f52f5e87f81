//go:build unix

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
)

// browser is a tab of a real Chromium that is logged in to a hub. The test fails
// if a page throws, or breaks its content policy.
type browser struct {
	t      *testing.T
	ctx    context.Context
	origin string
	// breaches lets pages break their content policy.
	breaches *atomic.Bool
}

// browse follows a login link.
func (w *world) browse(link string) *browser {
	t := w.t
	t.Helper()
	ctx, stop := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(peer(t, "chromium")), chromedp.DisableGPU, chromedp.WindowSize(1440, 900), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE *.localhost, EXCLUDE 127.0.0.1"),
		chromedp.Flag("blink-settings", "primaryPointerType=4,availablePointerTypes=4,primaryHoverType=2,availableHoverTypes=2"), // a mouse
	)...)
	ctx, _ = chromedp.NewContext(ctx) // it ends with the allocator
	console, heard, breaches := chromedp.Console(ctx), make(chan struct{}), new(atomic.Bool)
	go func() {
		defer close(heard)
		for m, err := range console {
			if err != nil {
				return
			}
			if m.IsException() || strings.Contains(m.Text, "Content Security Policy") && !breaches.Load() {
				t.Errorf("the browser reported: %s", m)
			}
		}
	}()
	t.Cleanup(func() { stop(); <-heard })
	origin, _, _ := strings.Cut(link, "/login")
	b := &browser{t, ctx, origin, breaches}
	b.do(chromedp.Navigate(link))
	b.sees("#sidebar", "tutti")
	return b
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	must(b.t, chromedp.Do(ctx, steps...))
}

func (b *browser) open(path string) {
	b.t.Helper()
	b.do(chromedp.Navigate(b.origin + path))
}

// eval returns a script's value as text, or "" while the page is being replaced.
func (b *browser) eval(format string, args ...any) string {
	for i, arg := range args {
		args[i], _ = json.Marshal(arg)
	}
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	value, _ := chromedp.Run(ctx, chromedp.Evaluate[string]("String("+fmt.Sprintf(format, args...)+")"))
	return value
}

// until polls, since a page may be replaced by another at any moment.
func (b *browser) until(what string, holds func() bool) {
	b.t.Helper()
	for end := time.Now().Add(patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(end) {
			b.t.Fatalf("the page never showed %s:\n%s", what, brief(b.text("body")))
		}
	}
}

// text is what can be seen of the elements that fit a selector, once the page's script has run.
func (b *browser) text(selector string) string {
	return b.eval(`document.readyState === "complete" ? [...document.querySelectorAll(%s)].filter(e => e.checkVisibility()).map(e => e.value ?? e.innerText ?? e.textContent).join("\n") : ""`, selector)
}

func (b *browser) sees(selector string, parts ...string) {
	b.t.Helper()
	for _, part := range parts {
		b.until(fmt.Sprintf("%q in %s", part, selector), func() bool { return strings.Contains(b.text(selector), part) })
	}
}

func (b *browser) count(selector string) string {
	return b.eval(`document.readyState === "complete" && document.querySelectorAll(%s).length`, selector)
}

func (b *browser) counts(selector string, n int) {
	b.t.Helper()
	b.until(fmt.Sprint(n, " of ", selector), func() bool { return b.count(selector) == fmt.Sprint(n) })
}

// click uses the mouse, so an element that is covered or out of sight gets no click.
func (b *browser) click(selector string) {
	b.t.Helper()
	var x, y float64
	b.until(selector, func() bool {
		_, err := fmt.Sscan(b.eval(`(e => { e.scrollIntoView({block: "nearest"}); const r = e.getBoundingClientRect(), x = r.x + r.width / 2, y = r.y + r.height / 2
			return document.readyState === "complete" && e.contains(document.elementFromPoint(x, y)) && x + " " + y })(document.querySelector(%s))`, selector), &x, &y)
		return err == nil
	})
	b.do(chromedp.MouseClickXY(x, y))
}

// agrees is click, with yes to the question that may follow.
func (b *browser) agrees(selector string) {
	b.t.Helper()
	b.until(selector, func() bool {
		return b.eval(`(window.confirm = () => true, document.readyState === "complete" && !!document.querySelector(%s))`, selector) == "true"
	})
	b.click(selector)
}

// answer clicks until the request has gone: a page takes no answer to one that has only just appeared.
func (b *browser) answer(selector string) {
	b.t.Helper()
	b.sees(".ask", " ")
	ask := b.eval(`document.querySelector(".ask").id`)
	b.until("an answer taken", func() bool {
		return b.eval(`(ask => (ask?.querySelector(%s).click(), !ask))(document.getElementById(%s))`, selector, ask) == "true"
	})
}

// types clicks an element and enters text. A last "\r" is the Enter key.
func (b *browser) types(selector, keys string) {
	b.t.Helper()
	b.click(selector)
	text, enter := strings.CutSuffix(keys, "\r")
	_, err := chromedp.Call(b.ctx, input.InsertText, input.InsertTextParams{Text: text})
	if must(b.t, err); enter {
		// KeyEvent would type a line break even where the page has taken the key.
		_, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "keyDown", Key: "Enter", Text: "\r", WindowsVirtualKeyCode: 13})
		must(b.t, err)
	}
}

func (b *browser) choose(selector, value string) {
	b.eval(`(e => { e.value = %s; e.dispatchEvent(new Event("change", {bubbles: true})) })(document.querySelector(%s))`, value, selector)
}

// begin starts a session from the first page, and returns its id.
func (b *browser) begin(prompt string) string {
	b.t.Helper()
	b.types("textarea", prompt+"\r")
	b.sees(".said", prompt)
	return b.eval(`new URLSearchParams(location.search).get("p")`)
}
