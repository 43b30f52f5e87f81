package provider

import (
	"iter"
	"net/url"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// secretList holds the latest secrets that this process came by.
type secretList struct {
	mu   sync.Mutex
	list []namedSecret
}

type namedSecret struct{ name, value string }

var fetched secretList

func (l *secretList) add(name, value string) {
	const most = 256 // of tokens that last an hour, the older ones are long dead
	l.mu.Lock()
	defer l.mu.Unlock()
	if secret := (namedSecret{name, value}); value != "" && !slices.Contains(l.list, secret) {
		l.list = append(l.list[max(len(l.list)-most+1, 0):], secret)
	}
}

// Fetched yields the keys and tokens that came from commands, clouds and headers,
// each after a name to redact it under.
func Fetched() iter.Seq2[string, string] {
	fetched.mu.Lock()
	defer fetched.mu.Unlock()
	list := fetched.list // entries never change
	return func(yield func(string, string) bool) {
		for _, s := range list {
			if !yield(s.name, s.value) {
				return
			}
		}
	}
}

// shown is a URL without the parts that may hold secrets.
func shown(u *url.URL) string { return u.Scheme + "://" + u.Host + u.Path }

// quote prepares a server's words for a message: one line, bounded, with no key.
func (s *server) quote(text string) string {
	const shortestKey, longestQuote = 5, 600 // a shorter "key" is a placeholder, and would match anywhere
	secrets := slices.Clone(s.secrets)
	for _, secret := range Fetched() {
		secrets = append(secrets, secret)
	}
	for _, secret := range secrets {
		if len(secret) >= shortestKey {
			text = strings.ReplaceAll(text, secret, "[key]")
		}
	}
	text = strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
	if len(text) > longestQuote {
		text = text[:longestQuote] + "…"
	}
	return strings.TrimSuffix(strings.ToValidUTF8(text, ""), ".")
}
