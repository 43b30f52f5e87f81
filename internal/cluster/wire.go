package cluster

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
)

// The headers of the request that opens a connection, and of its answer.
const (
	protocolHeader = "Tutti-Protocol"
	helloHeader    = "Tutti-Hello"
	welcomeHeader  = "Tutti-Welcome"
)

// hello introduces a worker. An owner sends none.
type hello struct {
	WorkerInfo
	// Process tells a worker that reconnects from one that has started again.
	Process string `json:"process"`
}

// welcome holds for one connection.
type welcome struct {
	Peer, Secret string
	Lease        timing
}

// toWorker is a subject to which only that worker may subscribe.
func toWorker(name, rest string) string { return "to." + name + "." + rest }

// fromWorker is a subject on which only that worker may publish.
func fromWorker(name, rest string) string { return "from." + name + "." + rest }

// newsOf is where all owners hear of a job's reports.
func newsOf(job string) string { return "news." + token(job) }

// ordersFor is where a worker hears of a job's orders.
func ordersFor(worker, job string) string { return toWorker(worker, "orders."+token(job)) }

// token makes any text one part of a subject.
func token(text string) string { return "x" + base64.RawURLEncoding.EncodeToString([]byte(text)) }

func fromToken(part string) string {
	text, _ := base64.RawURLEncoding.DecodeString(part[1:]) // token wrote it
	return string(text)
}

type op string

const (
	// Owners only.
	opWorkers op = "workers"
	opOffer   op = "offer"
	opState   op = "state"
	opEnd     op = "end"
	// Both. An owner says orders and hears reports, and a worker the reverse.
	opSay  op = "say"
	opHear op = "hear"
	opPut  op = "put"
	opGet  op = "get"
	// Workers only.
	opBeat   op = "beat"
	opLive   op = "live"
	opSettle op = "settle"
	opLeave  op = "leave"
)

type request struct {
	Op op
	grant
	entry `json:"Entry"`
	Label string `json:",omitempty"`
	After uint64 `json:",omitempty"`
	// Held are the leases that take up a slot, even if they have ended, but for so many that are Resting.
	Held     []grant `json:",omitempty"`
	Resting  int     `json:",omitempty"`
	Draining bool    `json:",omitempty"`
}

type answer struct {
	entry   `json:"Entry"`
	Workers []WorkerInfo `json:",omitempty"`
	State   State        `json:",omitzero"`
	// Granted are all the worker's leases. Ended are those of Held whose job is no more.
	Granted []grant  `json:",omitempty"`
	Ended   []string `json:",omitempty"`
	// Fault is one of faults, or Refused. An Error with none may pass.
	Error, Fault string `json:",omitempty"`
}

// grant names a job and, unless it is an owner's, one attempt at it.
type grant struct {
	Job    string `json:",omitempty"`
	Lease  string `json:",omitempty"`
	Number int    `json:",omitempty"`
}

// entry is an order, a report, a blob or a piece of one.
type entry struct {
	Seq  uint64 `json:",omitempty"`
	Key  string `json:",omitempty"`
	Kind Kind   `json:",omitempty"`
	// By is the attempt of a report. Only a Taken has more than its worker and number.
	By *attempt `json:",omitempty"`
	// Pieces stand in for a body that does not fit in a message.
	Pieces *pieces `json:",omitempty"`
	body   []byte
}

const refused = "refused"

func faults() map[string]error {
	return map[string]error{"ended": ErrEnded, "superseded": ErrSuperseded, "missing": ErrNoBlob}
}

func failure(err error) answer {
	a := answer{Error: err.Error()}
	if _, ok := errors.AsType[Refusal](err); ok {
		a.Fault = refused
	}
	for name, fault := range faults() {
		if errors.Is(err, fault) {
			a.Fault = name
		}
	}
	return a
}

// final returns the error of an answer, unless that is worth another try.
func (a answer) final() error {
	if a.Fault == refused {
		return Refusal(a.Error)
	}
	return faults()[a.Fault]
}

// pack puts a line of JSON before a body.
func pack(head any, body []byte) []byte {
	line, _ := json.Marshal(head) // all are plain structs
	return append(append(line, '\n'), body...)
}

func unpack(data []byte, head any) (body []byte, err error) {
	line, body, _ := bytes.Cut(data, []byte("\n"))
	return body, json.Unmarshal(line, head)
}

func toHeader(value any) string { return token(string(pack(value, nil))) }

func fromHeader(header string, into any) error {
	if header == "" {
		return errors.New("a header is missing")
	}
	_, err := unpack([]byte(fromToken(header)), into)
	return err
}
