package web

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/tutti/tutti"
)

// ledger keeps what sessions have spent, so that each event is read once.
type ledger struct {
	mu       sync.Mutex
	accounts map[string]*account
}

type account struct {
	seq    int64
	models map[string]string // by agent
	spends []spend
}

// spend is one request. A fork's copy of it is equal to it.
type spend struct {
	seq, micros int64
	model       string
	usage       tutti.Usage
}

func (a *account) read(runtime *tutti.Runtime, session tutti.Summary) error {
	for e, err := range runtime.LogAfter(session, a.seq) {
		if err != nil {
			return err
		}
		if a.seq = e.Seq; e.Usage != nil {
			a.spends = append(a.spends, spend{e.Seq, e.Time.UnixMicro(), cmp.Or(a.models[e.Agent], "other"), *e.Usage})
		}
		if e.Transcript != nil {
			a.models[e.Agent] = e.Transcript.Model
		}
	}
	return nil
}

// each calls use once for each spend since a time, with the oldest session that has it.
func (l *ledger) each(ctx context.Context, runtime *tutti.Runtime, since time.Time, use func(tutti.Summary, spend)) error {
	sessions, err := runtime.Sessions(true, costSessions)
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	kept, seen := map[string]*account{}, map[spend]bool{}
	for _, session := range slices.Backward(sessions) {
		if session.Updated.Before(since) {
			continue
		}
		a := cmp.Or(l.accounts[session.ID], &account{models: map[string]string{}})
		if err := cmp.Or(ctx.Err(), a.read(runtime, session)); err != nil {
			return err
		}
		kept[session.ID] = a
		for _, s := range a.spends {
			if s.micros >= since.UnixMicro() && !seen[s] {
				seen[s] = true
				use(session, s)
			}
		}
	}
	l.accounts = kept
	return nil
}
