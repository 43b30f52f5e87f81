package cluster

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
)

var errLongKey = refusef("a job's id, an order's key and a file's name may each have %d bytes", maxKeyBytes)

// pieces are the parts of a blob or a long body. Each is a request of its own, so
// a transfer goes on where it was when either side comes back.
type pieces struct {
	ID    string
	Count int
}

func (p pieces) key(n int) string { return fmt.Sprintf("piece %s %d", p.ID, n) }

func (t talk) upload(ctx context.Context, from io.Reader) (*pieces, error) {
	p := &pieces{ID: rand.Text()}
	for buffer := new(bytes.Buffer); ; p.Count++ {
		buffer.Reset()
		if n, err := buffer.ReadFrom(io.LimitReader(from, piece)); n == 0 || err != nil {
			return p, err
		}
		if _, err := t.ask(ctx, request{Op: opPut, entry: entry{Key: p.key(p.Count), body: buffer.Bytes()}}); err != nil {
			return nil, err
		}
	}
}

// Put stores a blob for the other side, in place of any with that name. Until it
// has all been stored, none of it is seen.
func (t talk) Put(ctx context.Context, name string, from io.Reader) error {
	if len(name) > maxKeyBytes {
		return errLongKey
	}
	p, err := t.upload(ctx, from)
	if err == nil {
		_, err = t.ask(ctx, request{Op: opPut, entry: entry{Key: "blob " + name, Pieces: p}})
	}
	return err
}

// get reads what an attempt has put, or with 0 the owner.
func (t talk) get(ctx context.Context, number int, name string) (io.ReadCloser, error) {
	t.Number = number
	a, err := t.ask(ctx, request{Op: opGet, entry: entry{Key: "blob " + name}})
	if err == nil && a.Pieces == nil {
		err = ErrNoBlob
	}
	if err != nil {
		return nil, fmt.Errorf("get %q: %w", name, err)
	}
	return io.NopCloser(&download{ctx: ctx, talk: t, pieces: *a.Pieces}), nil
}

type download struct {
	ctx context.Context
	talk
	pieces
	read int
	rest []byte
}

func (d *download) Read(into []byte) (int, error) {
	for len(d.rest) == 0 {
		if d.read >= d.Count {
			return 0, io.EOF
		}
		a, err := d.ask(d.ctx, request{Op: opGet, entry: entry{Key: d.key(d.read)}})
		if err != nil {
			return 0, err
		}
		d.rest, d.read = a.body, d.read+1
	}
	n := copy(into, d.rest)
	d.rest = d.rest[n:]
	return n, nil
}

func (t talk) spill(ctx context.Context, body []byte) (entry, error) {
	switch {
	case len(body) <= piece:
		return entry{body: body}, nil
	case len(body) > maxBody:
		return entry{}, refusef("a message of %d MiB is over the limit of %d; send it as a file", len(body)>>20, maxBody>>20)
	}
	p, err := t.upload(ctx, bytes.NewReader(body))
	return entry{Pieces: p}, err
}

// gather is the reverse of spill.
func (t talk) gather(ctx context.Context, e entry) ([]byte, error) {
	if e.Pieces == nil {
		return e.body, nil
	}
	if e.Pieces.Count > maxBody/piece {
		return nil, errors.New("a message from the other side of the job is too long")
	}
	if e.By != nil {
		t.Number = e.By.Number
	}
	return io.ReadAll(&download{ctx: ctx, talk: t, pieces: *e.Pieces})
}
