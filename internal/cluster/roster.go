package cluster

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/tutti/tutti/internal/store"
)

const maxNoteBytes = 100

// JoinToken describes a token that lets workers join, and is good for nothing else.
type JoinToken struct {
	ID      string    `json:"id"`
	Name    string    `json:"name"`
	Created time.Time `json:"created"`
	// Workers have joined with it.
	Workers []string `json:"workers,omitempty"`
}

type storedToken struct {
	JoinToken
	Hash string `json:"hash"`
}

// enrolment keeps a worker's name for the token that first used it.
type enrolment struct {
	WorkerInfo
	// Token is the ID of a join token, or empty for the hub's own.
	Token string `json:"token,omitempty"`
}

// Roster is the join tokens of a home, and the workers that have joined its hub. It
// works whether or not that runs, and a change reaches it within a second.
type Roster struct {
	tokens   store.Records[storedToken]
	enrolled store.Records[enrolment]
}

// RosterOf returns the roster of a home.
func RosterOf(home *store.Store) Roster {
	return Roster{store.Records[storedToken]{Store: home, Kind: "cluster.token"}, store.Records[enrolment]{Store: home, Kind: "cluster.worker"}}
}

// hash needs no salt or stretching: what it is given is random.
func hash(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// Invite makes a join token. Its secret cannot be read again.
func (r Roster) Invite(name string) (_ JoinToken, secret string, err error) {
	if len(name) > maxNoteBytes || strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return JoinToken{}, "", refusef("a token's name is one line of at most %d bytes", maxNoteBytes)
	}
	secret = "tutti_" + rand.Text()
	made := JoinToken{ID: idOf(secret), Name: cmp.Or(strings.TrimSpace(name), "workers"), Created: time.Now()}
	return made, secret, r.tokens.Put(made.ID, storedToken{made, hash(secret)})
}

func idOf(secret string) string { return hash(secret)[:10] }

// Identify returns the ID of a join token, and whether the secret is one.
func (r Roster) Identify(secret string) (id string, valid bool, err error) {
	t, found, err := r.tokens.Get(idOf(secret))
	return t.ID, found && t.Hash == hash(secret), err
}

// Tokens lists the join tokens, oldest first.
func (r Roster) Tokens() ([]JoinToken, error) {
	stored, err := r.tokens.All()
	enrolled, enrolledErr := r.enrolled.All()
	tokens := make([]JoinToken, len(stored))
	for i, t := range stored {
		for _, w := range enrolled {
			if w.Token == t.ID {
				t.Workers = append(t.Workers, w.Name)
			}
		}
		tokens[i] = t.JoinToken
	}
	return tokens, cmp.Or(err, enrolledErr)
}

// Revoke removes a join token. Its workers are cut off, their jobs go to others, and their names are free.
func (r Roster) Revoke(id string) error {
	found, err := r.tokens.Delete(strings.ToLower(strings.TrimSpace(id)))
	if err == nil && !found {
		err = refusef("there is no join token %.80q; list them with 'tutti workers tokens'", id)
	}
	return err
}

// valid returns a test of whether the token with an ID still holds.
func (r Roster) valid() (func(id string) bool, error) {
	tokens, err := r.tokens.All()
	return func(id string) bool {
		return id == "" || slices.ContainsFunc(tokens, func(t storedToken) bool { return t.ID == id })
	}, err
}

// known returns the workers that have joined, and forgets those that are revoked or long gone.
func (r Roster) known() ([]enrolment, error) {
	all, err := r.enrolled.All()
	valid, validErr := r.valid()
	if err = cmp.Or(err, validErr); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(all, func(w enrolment) bool {
		gone := !valid(w.Token) || time.Since(w.Seen) > keep
		if gone && err == nil {
			_, err = r.enrolled.Delete(w.Name)
		}
		return gone
	}), err
}

// Workers lists by name the workers that have joined, all as if they were away.
func (r Roster) Workers() ([]WorkerInfo, error) {
	known, err := r.known()
	workers := make([]WorkerInfo, len(known))
	for i, w := range known {
		workers[i] = w.WorkerInfo
	}
	slices.SortFunc(workers, func(a, b WorkerInfo) int { return cmp.Compare(a.Name, b.Name) })
	return workers, err
}

// allows returns why a worker may not have its name or labels, if it may not. A
// name is also a label, so it must be nobody else's.
func (r Roster) allows(w enrolment) error {
	known, err := r.known()
	others := 0
	for _, other := range known {
		switch {
		case other.Name == w.Name && other.Token != w.Token && w.Token != "":
			return refusef("the name %s belongs to a worker with another token; choose another with --name, or revoke that token", w.Name)
		case other.Name == w.Name:
			continue
		case other.Has(w.Name):
			return refusef("the name %s is a label of the worker %s; choose another with --name", w.Name, other.Name)
		case w.Has(other.Name):
			return refusef("the label %s is another worker's name; choose another", other.Name)
		}
		others++
	}
	if others >= maxWorkers {
		return refusef("the hub knows %d workers, which is its limit; use one of their names, or revoke a token that is not in use", maxWorkers)
	}
	return err
}

func (r Roster) enrol(w enrolment) error {
	w.Connected, w.Busy, w.Draining, w.Seen = false, 0, false, time.Now()
	return r.enrolled.Put(w.Name, w)
}
