//go:build unix

package e2e

import (
	"encoding/json"
	"testing"
)

const countSchema = `{"type":"object","properties":{"count":{"type":"integer"}},"required":["count"]}`

var schemaCases = map[string]struct {
	first, second string
	requests      int
	fits          bool
}{
	"it fits at once":   {`{"count":3}`, "", 1, true},
	"it is fenced":      {"```json\n{\"count\":3}\n```", "", 1, true},
	"it is repaired":    {`{"count":"three"}`, `{"count":3}`, 2, true},
	"the repair is bad": {"Three.", `{"total":3}`, 2, false},
}

func TestTheLeadsAnswerFitsItsSchemaOrTheRunFails(t *testing.T) {
	for name, c := range schemaCases {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.write("schema.json", countSchema)
			w.play(agent("LEAD", say(c.first), say(c.second)))
			if p := w.tutti("run", "--schema", "schema.json", "LEAD"); c.fits {
				equal(t, "output", p.exits(0).stdout, `{"count":3}`+"\n")
			} else {
				equal(t, "output", p.exits(1).stdout, "")
				has(t, p.stderr, "schema", "count")
			}
			has(t, heard(w.request("LEAD", 1)), `"required":["count"]`)
			equal(t, "requests", len(w.requests("LEAD")), c.requests)
		})
	}
}

func TestAChildsReportFitsItsSchemaOrItsJobFails(t *testing.T) {
	for name, c := range schemaCases {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.play(
				agent("LEAD", do(spawn("KID", "schema", json.RawMessage(countSchema))), say("ok")),
				agent("KID", say(c.first), say(c.second)),
			)
			w.run("LEAD")
			if told := heard(w.last("LEAD")); c.fits {
				once(t, told, frame("j1", "done"), "\n{\"count\":3}\n</tutti-result>")
			} else {
				once(t, told, frame("j1", "failed"), "does not fit the schema")
			}
			equal(t, "requests", len(w.requests("KID")), c.requests)
		})
	}
}

func TestASchemaAppliesOnlyToTheFinalAnswerOfItsOwnTurn(t *testing.T) {
	w := newWorld(t)
	w.write("schema.json", countSchema)
	w.play(
		agent("LEAD", do(spawn("KID")), say("Waiting, in prose."), say(`{"count":3}`), say("Prose again.")),
		agent("KID", w.after(happened("parked", "lead"), say("three"))),
	)
	equal(t, "value", string(w.run("--schema", "schema.json", "LEAD").result.Value), `{"count":3}`)
	equal(t, "the next answer", w.run("--continue", "explain").result.Text, "Prose again.")
	lacks(t, heard(w.last("LEAD")), "does not fit")
}
