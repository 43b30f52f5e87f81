package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/chat"
)

// withoutOperation says why a method has none.
var withoutOperation = map[string]string{
	"Runtime.CheckOptions":    "options hold functions; sessions.check takes the rest",
	"Runtime.Close":           "the server owns its runtime",
	"Runtime.Hub":             "the server is the hub",
	"Runtime.FindHub":         "a caller has found it",
	"Runtime.HubToken":        "no operation gives out a credential",
	"Runtime.ReachHub":        "a caller has reached it",
	"Runtime.Worker":          "it is a process of its own: 'tutti worker'",
	"Runtime.NewJoinToken":    "no operation gives out a credential",
	"Runtime.JoinTokens":      "credentials are the business of the hub's own routes",
	"Runtime.RevokeJoinToken": "credentials are the business of the hub's own routes",
	"Runtime.Home":            "a path for a program on this machine; settings.list has the files",
	"Runtime.StateDir":        "a path for a program on this machine",
	"Runtime.Disk":            "it is for whoever runs this machine: 'tutti disk'",
	"Runtime.Prune":           "it is for whoever runs this machine: 'tutti prune'; sessions.delete erases one session",
	"Runtime.MemoryFile":      "a path for an editor; notes.list has the paths",
	"Runtime.LoginMCP":        "it needs a person and a browser on this machine: 'tutti login mcp'",
}

func TestEveryMethodHasAnOperationOrAReason(t *testing.T) {
	accounted := map[string]bool{}
	for _, o := range table() {
		for _, method := range strings.Fields(o.covers) {
			accounted[method] = true
		}
	}
	for method := range withoutOperation {
		if accounted[method] {
			t.Errorf("%s has both an operation and a reason", method)
		}
		accounted[method] = true
	}
	for _, of := range []reflect.Type{reflect.TypeFor[*tutti.Runtime](), reflect.TypeFor[*tutti.Session]()} {
		for method := range of.Methods() {
			name := of.Elem().Name() + "." + method.Name
			if !accounted[name] {
				t.Errorf("%s has no operation; add one to the table, or a reason to withoutOperation", name)
			}
			delete(accounted, name)
		}
	}
	for name := range accounted {
		t.Errorf("there is no method %s", name)
	}
}

func TestNamesOnTheWireAreUniqueAndInSnakeCase(t *testing.T) {
	snake, seen := regexp.MustCompile(`^[a-z0-9_]+$`), map[reflect.Type]bool{}
	var walk func(reflect.Type)
	walk = func(of reflect.Type) {
		switch kind := of.Kind(); {
		case seen[of]:
		case kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Map:
			walk(of.Elem())
		case kind == reflect.Struct:
			seen[of] = true
			for _, f := range fieldsOf(of) {
				if walk(f.Type); !snake.MatchString(f.name) {
					t.Errorf("%v.%s needs a JSON tag", of, f.Name)
				}
			}
		}
	}
	for _, o := range table() {
		walk(o.in)
		if walk(o.out); operationNamed(o.name) != o {
			t.Errorf("two operations are called %s", o.name)
		}
	}
}

func TestKeysAndTrustAreNotServedOverHTTP(t *testing.T) {
	for _, o := range table() {
		for _, method := range []string{"Keys", "Login", "Logout", "CheckKey", "Address", "UseServer", "ServerModels", "Trust", "InstallSkills", "Settings"} {
			if slices.Contains(strings.Fields(o.covers), "Runtime."+method) && o.pattern != stdioOnly {
				t.Errorf("%s is served at %s", method, o.pattern)
			}
		}
	}
}

func TestErrorsSurviveTheWire(t *testing.T) {
	across := func(err error) error {
		var e Error
		check(t, json.Unmarshal(must(encode(errorOf(err))), &e))
		if e.Error() != err.Error() {
			t.Errorf("%q became %q", err, &e)
		}
		_, was := errors.AsType[tutti.UsageError](err)
		if _, is := errors.AsType[tutti.UsageError](&e); is != was {
			t.Errorf("%q: usage was %v, and is %v", err, was, is)
		}
		return &e
	}
	values := []error{tutti.ErrBusy, tutti.ErrNoSession, tutti.ErrClosed, tutti.ErrNotAsking, tutti.ErrDelivered, tutti.ErrWorking,
		tutti.ErrNoFlow, tutti.ErrNoModel, tutti.ErrUnfinished, tutti.ErrDailyCost, context.Canceled}
	for _, sent := range append(values, errors.New("the disk is full")) {
		for _, err := range []error{across(fmt.Errorf("session x: %w", sent)), across(tutti.UsageError{Err: sent})} {
			for _, value := range values {
				if errors.Is(err, value) != errors.Is(sent, value) {
					t.Errorf("%q against %q differs after the wire", sent, value)
				}
			}
		}
	}
	for _, sent := range []error{
		&tutti.GateError{Approval: chat.Approval{Tool: "bash", Reason: "it deletes", Rule: "bash(rm x)"}, Ask: true},
		&tutti.ConflictError{Files: []string{"a.go"}}, &tutti.RangeError{Key: "max_agents", Problem: "must be at least 1"},
	} {
		got := reflect.New(reflect.TypeOf(sent))
		if !errors.As(across(tutti.UsageError{Err: sent}), got.Interface()) || !reflect.DeepEqual(got.Elem().Interface(), sent) {
			t.Errorf("%#v became %#v", sent, got.Elem())
		}
	}
}
