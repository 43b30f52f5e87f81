// Package api is package tutti for other processes. One table of operations is
// served as HTTP and as JSON lines, is described in OpenAPI, and is called by the
// front ends, whether their session is in this process or on a hub.
package api

import (
	"context"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/tutti/tutti"
)

// operation is a row of the table.
type operation struct {
	name string
	// pattern is net/http's. Only one that changes nothing is a GET, and one with
	// no pattern is not served over HTTP.
	pattern string
	// covers names the methods of package tutti that it stands for.
	covers string
	about  string
	// private keeps a GET from read-only callers.
	private bool
	// slow says that it takes as long as some other work does.
	slow bool

	in, out reflect.Type
	// run takes a pointer to an in. It is nil for the stream of events.
	run func(ctx context.Context, s *service, in any) (any, error)
}

var table = sync.OnceValue(func() []*operation {
	return slices.Concat(sessionOperations(), steeringOperations(), projectOperations(), scheduleOperations(), knowledgeOperations(), setupOperations(),
		checkupOperations(), workerOperations())
})

func operationNamed(name string) *operation {
	if i := slices.IndexFunc(table(), func(o *operation) bool { return o.name == name }); i >= 0 {
		return table()[i]
	}
	return nil
}

func (o *operation) route() (method, path string) {
	method, path, _ = strings.Cut(o.pattern, " ")
	return method, path
}

func (o *operation) changesNothing() bool { return strings.HasPrefix(o.pattern, http.MethodGet) }
func (o *operation) readOnly() bool       { return o.changesNothing() && !o.private }

func slow(o *operation) *operation {
	o.slow = true
	return o
}

func private(o *operation) *operation {
	o.private = true
	return o
}

// stdioOnly is the pattern of what only a process on the same machine may do.
const stdioOnly = ""

func define[In, Out any](name, pattern, covers, about string, run func(context.Context, *service, In) (Out, error)) *operation {
	return &operation{
		name: name, pattern: pattern, covers: covers, about: about, in: reflect.TypeFor[In](), out: reflect.TypeFor[Out](),
		run: func(ctx context.Context, s *service, in any) (any, error) { return run(ctx, s, *in.(*In)) },
	}
}

// where starts the input of an operation on a directory.
type where struct {
	Dir string `json:"dir,omitempty" about:"an absolute path; the default is the server's directory"`
}

func (w where) dir() string { return w.Dir }

// which starts the input of an operation on a session.
type which struct {
	Session string `json:"session" about:"a session's id, or the start of one"`
}

func (w which) session() string { return w.Session }

type (
	located   interface{ dir() string }
	addressed interface{ session() string }
)

// nothing is the input or output of an operation that has none.
type nothing struct{}

// list is the output of an operation that lists. Warnings tell of what was left out.
type list[T any] struct {
	Items    []T      `json:"items"`
	Warnings []string `json:"warnings,omitempty"`
}

func listOf[T any](items []T, warnings ...string) list[T] {
	if items == nil {
		items = []T{}
	}
	return list[T]{items, warnings}
}

func listed[T any](items []T, err error) (list[T], error) { return listOf(items), err }

func each[From, To any](items []From, convert func(From) To) (converted []To) {
	for _, item := range items {
		converted = append(converted, convert(item))
	}
	return converted
}

type text struct {
	Text string `json:"text"`
}

// inDir defines an operation on the home, as seen from a directory.
func inDir[In located, Out any](name, pattern, covers, about string, run func(context.Context, *tutti.Runtime, In) (Out, error)) *operation {
	return define(name, pattern, covers, about, func(ctx context.Context, s *service, in In) (out Out, err error) {
		runtime, err := s.in(ctx, in.dir())
		if err != nil {
			return out, err
		}
		return run(ctx, runtime, in)
	})
}

// onStored defines an operation on a stored session, open or not.
func onStored[In addressed, Out any](name, pattern, covers, about string,
	run func(context.Context, *tutti.Runtime, tutti.Summary, In) (Out, error),
) *operation {
	return define(name, pattern, covers, about, func(ctx context.Context, s *service, in In) (out Out, err error) {
		stored, err := s.stored(in.session())
		if err != nil {
			return out, err
		}
		return run(ctx, s.runtime, stored, in)
	})
}

// onReading defines an operation that reads a session and does not open it.
func onReading[In addressed, Out any](name, pattern, covers, about string, run func(context.Context, tutti.Reading, In) (Out, error)) *operation {
	return define(name, pattern, covers, about, func(ctx context.Context, s *service, in In) (out Out, err error) {
		reading, err := s.read(ctx, in.session())
		if err != nil {
			return out, err
		}
		return run(ctx, reading, in)
	})
}

// onOpen defines an operation that opens its session if need be.
func onOpen[In addressed, Out any](name, pattern, covers, about string, run func(context.Context, *tutti.Session, In) (Out, error)) *operation {
	return define(name, pattern, covers, about, func(ctx context.Context, s *service, in In) (out Out, err error) {
		session, err := s.hub.Session(ctx, in.session())
		if err != nil {
			return out, err
		}
		return run(ctx, session, in)
	})
}

// ifOpen defines a list that is empty unless its session is open.
func ifOpen[T any](name, pattern, covers, about string, run func(*tutti.Session) ([]T, error)) *operation {
	return define(name, pattern, covers, about, func(ctx context.Context, s *service, in which) (list[T], error) {
		open, _, err := s.find(ctx, in.Session)
		if open == nil {
			return listed[T](nil, err)
		}
		return listed(run(open))
	})
}

// steer is onOpen for a change that has no output, at a path below the session's.
func steer[In addressed](name, path, covers, about string, run func(*tutti.Session, In) error) *operation {
	return onOpen(name, "POST /api/sessions/{session}/"+path, covers, about, func(_ context.Context, s *tutti.Session, in In) (nothing, error) {
		return nothing{}, run(s, in)
	})
}
