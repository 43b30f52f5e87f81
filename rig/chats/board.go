// Package chats has stand-ins for Slack and Telegram, written from their API
// documents. Each fails its test on a request that the service would refuse, or
// that would mention somebody, preview a link or break a rate limit.
package chats

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf16"
)

const patience = 40 * time.Second

// Said is a message from a person. A Chat that is empty is their private one.
type Said struct {
	User, Chat, Thread, Text string
	Mention                  bool
	Files                    []File
}

// File is an attachment. Size, if set, is what the service claims, and URL where Slack says it is.
type File struct {
	Name, URL string
	Data      []byte
	Photo     bool
	Size      int
}

// Post is a message from the bot, as it stands.
type Post struct {
	ID, Chat, Thread, Text, From, Icon string
	// Styled has the text of each styled part, as in "pre:x := 1".
	Styled      []string
	Buttons     []Button
	Placeholder bool

	blockID string
}

// Button is one under a Post.
type Button struct{ Label, Value string }

// Fault is what one call gets in place of its due.
type Fault struct {
	// A Status below 0 has Telegram cut the connection.
	Status, RetryAfter int
	Error              string
	// Hang carries the call out, and never answers.
	Hang bool
}

// Board is what the two services have in common: the posts, and the faults to come.
type Board struct {
	t      *testing.T
	server *httptest.Server

	mu      sync.Mutex
	changed chan struct{}
	serial  int
	posts   []Post
	files   map[string][]byte
	calls   map[string]int
	faults  map[string][]Fault
	barred  map[string]time.Time   // by method, after a 429
	times   map[string][]time.Time // of the posts, by chat
}

func (b *Board) start(t *testing.T, handler http.Handler) {
	b.t, b.changed, b.files = t, make(chan struct{}), map[string][]byte{}
	b.calls, b.faults, b.barred, b.times = map[string]int{}, map[string][]Fault{}, map[string]time.Time{}, map[string][]time.Time{}
	b.server = httptest.NewServer(handler)
	t.Cleanup(b.server.Close)
}

// URL is the service's base_url.
func (b *Board) URL() string { return b.server.URL }

func (b *Board) change(f func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	f()
	close(b.changed)
	b.changed = make(chan struct{})
}

// until waits for a condition, which it checks under the lock.
func (b *Board) until(done <-chan struct{}, limit time.Duration, holds func() bool) bool {
	for end := time.After(limit); ; {
		b.mu.Lock()
		ok, changed := holds(), b.changed
		b.mu.Unlock()
		if ok {
			return true
		}
		select {
		case <-changed:
		case <-done:
			return false
		case <-end:
			return false
		}
	}
}

func (b *Board) await(what string, holds func() bool) {
	b.t.Helper()
	if !b.until(nil, patience, holds) {
		b.t.Fatalf("no sign of %s; the chat has:\n%s", what, b.Transcript())
	}
}

// Await returns the first post that holds text, once there is one.
func (b *Board) Await(text string) (found Post) {
	b.t.Helper()
	b.await(fmt.Sprintf("%q", text), func() bool {
		i := slices.IndexFunc(b.posts, func(p Post) bool { return strings.Contains(p.Text, text) })
		if i >= 0 {
			found = b.posts[i]
		}
		return i >= 0
	})
	return found
}

// AwaitCalls waits until a method has been called so many times.
func (b *Board) AwaitCalls(method string, n int) {
	b.t.Helper()
	b.await(fmt.Sprint(n, " calls of ", method), func() bool { return b.calls[method] >= n })
}

// AwaitNoPlaceholder waits until every placeholder has been deleted.
func (b *Board) AwaitNoPlaceholder() {
	b.t.Helper()
	b.await("the placeholder's end", func() bool { return !slices.ContainsFunc(b.posts, func(p Post) bool { return p.Placeholder }) })
}

// Posts returns those that are not placeholders.
func (b *Board) Posts() []Post {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(b.posts), func(p Post) bool { return p.Placeholder })
}

// Transcript writes the posts down.
func (b *Board) Transcript() string {
	var all strings.Builder
	for _, p := range b.Posts() {
		fmt.Fprintf(&all, "[%s %s] %s %v\n", p.Chat, p.From, p.Text, p.Buttons)
	}
	return all.String()
}

// Fail gives the next calls of a method a fault each. The zero Fault lets one pass.
func (b *Board) Fail(method string, faults ...Fault) {
	b.change(func() { b.faults[method] = append(b.faults[method], faults...) })
}

// ForgetPace allows another burst of posts, as a bot that restarts again and again needs.
func (b *Board) ForgetPace() { b.change(func() { clear(b.times) }) }

// The methods from here on are for a caller that holds the lock.

func (b *Board) enter(method string) (fault Fault) {
	b.calls[method]++
	b.require(time.Now().After(b.barred[method]), "%s was called again before its Retry-After", method)
	if waiting := b.faults[method]; len(waiting) > 0 {
		fault, b.faults[method] = waiting[0], waiting[1:]
		b.barred[method] = time.Now().Add(time.Duration(fault.RetryAfter) * time.Second)
	}
	return fault
}

func (b *Board) require(ok bool, format string, args ...any) {
	if !ok {
		b.t.Errorf("the chat stand-in: "+format, args...)
	}
}

// add allows a chat one post a second, after a burst. A restarted bot may have a second burst.
func (b *Board) add(p Post) {
	const burst = 10
	b.times[p.Chat] = append(b.times[p.Chat], time.Now())
	for i, at := range b.times[p.Chat] {
		since := len(b.times[p.Chat]) - i
		b.require(float64(since-burst) <= time.Since(at).Seconds(), "%d posts to %s in %v", since, p.Chat, time.Since(at))
	}
	b.posts = append(b.posts, p)
}

func (b *Board) find(chat, id string) int {
	return slices.IndexFunc(b.posts, func(p Post) bool { return p.Chat == chat && p.ID == id })
}

func (b *Board) next() int {
	b.serial++
	return b.serial
}

func (b *Board) valueOf(p Post, label string) string {
	i := slices.IndexFunc(p.Buttons, func(button Button) bool { return button.Label == label })
	if b.require(i >= 0, "no button %q among %v", label, p.Buttons); i < 0 {
		return ""
	}
	return p.Buttons[i].Value
}

func units(text string) []uint16 { return utf16.Encode([]rune(text)) }
