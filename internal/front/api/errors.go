package api

import (
	"context"
	"errors"
	"net/http"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/chat"
)

// Error is an error on the wire. To errors.Is and errors.As it is the error of
// package tutti that it was made from.
type Error struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	// Usage says that the mistake is in what was asked for or configured.
	Usage bool `json:"usage,omitempty"`
	// Gate, Conflicts and Setting go with the codes gate, conflict and out_of_range.
	Gate      *gate    `json:"gate,omitempty"`
	Conflicts []string `json:"conflicts,omitempty"`
	Setting   *setting `json:"setting,omitempty"`
}

type gate struct {
	Approval chat.Approval `json:"approval"`
	Ask      bool          `json:"ask"`
}

type setting struct {
	Key     string `json:"key"`
	Problem string `json:"problem"`
}

// The codes that stand for no error of package tutti.
const (
	Forbidden = "forbidden"
	TooLarge  = "too_large"
	Unknown   = "unknown_operation"
	// WorkerAway says that a request did not reach its worker, and WorkerLost that it may have.
	WorkerAway = "worker_away"
	WorkerLost = "worker_lost"
)

type kind struct {
	code   string
	status int
	// is is the error that it stands for, if that is a value.
	is error
}

func kinds() []kind {
	return []kind{
		{"no_session", http.StatusNotFound, tutti.ErrNoSession},
		{"no_flow", http.StatusNotFound, tutti.ErrNoFlow},
		{"no_model", http.StatusBadRequest, tutti.ErrNoModel},
		{"busy", http.StatusConflict, tutti.ErrBusy},
		{"closed", http.StatusServiceUnavailable, tutti.ErrClosed},
		{"not_asking", http.StatusConflict, tutti.ErrNotAsking},
		{"delivered", http.StatusConflict, tutti.ErrDelivered},
		{"working", http.StatusConflict, tutti.ErrWorking},
		{"unfinished", http.StatusConflict, tutti.ErrUnfinished},
		{"daily_cost", http.StatusPaymentRequired, tutti.ErrDailyCost},
		{"cancelled", http.StatusServiceUnavailable, context.Canceled},
		{"gate", http.StatusConflict, nil},
		{"conflict", http.StatusConflict, nil},
		{"out_of_range", http.StatusBadRequest, nil},
		{"usage", http.StatusBadRequest, nil},
		{"failed", http.StatusUnprocessableEntity, nil},
		{Forbidden, http.StatusForbidden, nil},
		{TooLarge, http.StatusRequestEntityTooLarge, nil},
		{Unknown, http.StatusNotFound, nil},
	}
}

func (e *Error) kind() kind {
	for _, k := range kinds() {
		if k.code == e.Code {
			return k
		}
	}
	return kind{e.Code, http.StatusInternalServerError, nil}
}

func errorOf(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	e := &Error{Code: "failed", Message: err.Error()}
	if _, e.Usage = errors.AsType[tutti.UsageError](err); e.Usage {
		e.Code = "usage"
	}
	if gated, ok := errors.AsType[*tutti.GateError](err); ok {
		e.Code, e.Gate = "gate", &gate{gated.Approval, gated.Ask}
	}
	if conflict, ok := errors.AsType[*tutti.ConflictError](err); ok {
		e.Code, e.Conflicts = "conflict", conflict.Files
	}
	if bad, ok := errors.AsType[*tutti.RangeError](err); ok {
		e.Code, e.Setting = "out_of_range", &setting{bad.Key, bad.Problem}
	}
	for _, k := range kinds() {
		if errors.Is(err, k.is) {
			e.Code = k.code
			break
		}
	}
	return e
}

// Status returns the HTTP status for an error of package tutti, and 500 for any other.
func Status(err error) int {
	if e := errorOf(err); e.Code != "failed" {
		return e.kind().status
	}
	return http.StatusInternalServerError
}

func (e *Error) Error() string { return e.Message }

func (e *Error) Unwrap() error {
	cause := e.kind().is
	switch {
	case e.Gate != nil:
		cause = &tutti.GateError{Approval: e.Gate.Approval, Ask: e.Gate.Ask}
	case e.Conflicts != nil:
		cause = &tutti.ConflictError{Files: e.Conflicts}
	case e.Setting != nil:
		cause = &tutti.RangeError{Key: e.Setting.Key, Problem: e.Setting.Problem}
	case cause == nil:
		cause = errors.New(e.Message)
	}
	if e.Usage {
		return tutti.UsageError{Err: cause}
	}
	return cause
}
