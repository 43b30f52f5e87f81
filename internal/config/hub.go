package config

import (
	"net"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Hub configures 'tutti serve'.
type Hub struct {
	// Addr is HOST:PORT. Any host but loopback is served with TLS.
	Addr string
	// URL is where browsers reach the hub, if that is through a proxy or by a name.
	URL string
	// Cert and Key are PEM files. Without them TLS uses a self-signed certificate.
	Cert, Key string
	// KeepLogins lets logins on loopback outlast a restart.
	KeepLogins bool
	// DailyCost limits all the hub's sessions together, in dollars; 0 is no limit.
	DailyCost float64
	// AnswerLimit is how long an approval or a question waits for a person.
	AnswerLimit time.Duration
	// Idle is how long a session that nobody holds and that does nothing stays open.
	Idle time.Duration
	// Drain is how long requests and tool calls get to finish when the hub stops.
	Drain time.Duration
	// Rate is the HTTP requests a second that one token may make.
	Rate int
	// Lease is how long a worker may be silent before its jobs go to others.
	Lease time.Duration
	NATS  NATS
}

// NATS is a cluster that keeps the workers' jobs, in place of the hub's own JetStream.
type NATS struct {
	URLs []string
	// Credentials is a .creds file.
	Credentials string
	// Replicas is how many of its servers hold each job.
	Replicas int
}

func defaultHub() Hub {
	return Hub{
		Addr: "127.0.0.1:7878", DailyCost: 100, AnswerLimit: time.Hour, Idle: 30 * time.Second, Drain: 10 * time.Second, Rate: 100,
		Lease: 15 * time.Second, NATS: NATS{Replicas: 3},
	}
}

func (h *Hub) settings() []setting {
	all := []setting{
		bind("hub.addr", "HOST:PORT, such as 127.0.0.1:7878", &h.Addr, verbatim, isAddress),
		bind("hub.url", "https:// and a host with no path, such as https://tutti.example.com", &h.URL,
			func(text string) (string, error) {
				return strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(text), "/"), ":443"), nil // as a browser names it
			}, isOrigin),
		absoluteFile("hub.cert", &h.Cert),
		absoluteFile("hub.key", &h.Key),
		boolean("hub.keep_logins", &h.KeepLogins),
		zeroLifts(orWord(dollars("hub.daily_cost", &h.DailyCost), &h.DailyCost, "none", 0)),
		duration("hub.answer_limit", &h.AnswerLimit),
		duration("hub.idle", &h.Idle),
		durationOrZero("hub.drain", &h.Drain),
		count("hub.rate", &h.Rate, 1),
		bind("hub.lease", "a time of 1s or more, such as 15s", &h.Lease, time.ParseDuration, func(d time.Duration) bool { return d >= time.Second }),
		list("hub.nats.urls", "servers, such as [tls://nats.example.com:4222]", &h.NATS.URLs, plainItems, isNATS),
		absoluteFile("hub.nats.credentials", &h.NATS.Credentials),
		count("hub.nats.replicas", &h.NATS.Replicas, 1),
	}
	for i := range all {
		all[i] = usersOnly(all[i]) // a hub serves every project, so none may change it in either direction
	}
	return all
}

func isAddress(text string) bool {
	_, port, _ := net.SplitHostPort(text)
	_, err := strconv.ParseUint(port, 10, 16)
	return err == nil
}

func isOrigin(text string) bool {
	u, err := url.Parse(text)
	return text == "" || err == nil && u.Host != "" && text == "https://"+u.Host
}

func isNATS(text string) bool {
	u, err := url.Parse(text)
	return err == nil && u.Hostname() != "" && slices.Contains([]string{"nats", "tls", "ws", "wss"}, u.Scheme)
}

func absoluteFile(key string, field *string) setting {
	return bind(key, "a file's full path", field, verbatim, func(path string) bool { return path == "" || filepath.IsAbs(path) })
}
