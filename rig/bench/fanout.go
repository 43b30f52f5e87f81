//go:build linux

package bench

import (
	"bytes"
	"fmt"
	"regexp"

	"github.com/tutti/tutti/rig/standin"
)

const (
	childDelayMS = 200
	idealMS      = 3 * childDelayMS // the parent's replies take no time
)

var answerPattern = regexp.MustCompile(`RIG-ANSWER-\d{4}`)

func childMarker(i int) string { return fmt.Sprintf("RIG-CHILD-%04d", i) }
func childAnswer(i int) string { return fmt.Sprintf("RIG-ANSWER-%04d", i) }

// fanout has the parent spawn n children in one reply. Each reads two files
// and answers.
func fanout(n int) scenario {
	return scenario{
		name: fmt.Sprint("fanout-", n), agents: n,
		script: func(d *driver, place scratch) standin.Script {
			return delegation(d, n, func(i int) []standin.Step { return readAndAnswer(d, place, i) })
		},
		judge: func(t *trial) ([]Metric, error) { return judgeFanout(t, n) },
	}
}

func readAndAnswer(d *driver, place scratch, i int) []standin.Step {
	return []standin.Step{
		{DelayMS: childDelayMS, Calls: []standin.Call{d.read(place.file(2 * i))}},
		{DelayMS: childDelayMS, Calls: []standin.Call{d.read(place.file(2*i + 1))}},
		{DelayMS: childDelayMS, Text: childAnswer(i)},
	}
}

// delegation scripts a parent that spawns n children and waits for their answers.
func delegation(d *driver, n int, child func(i int) []standin.Step) (script standin.Script) {
	var spawns []standin.Call
	for i := range n {
		spawns = append(spawns, d.spawn(fmt.Sprint("child_", i), "Do task "+childMarker(i)))
		script = append(script, standin.Conversation{Marker: childMarker(i), Steps: child(i)})
	}
	parent := standin.Conversation{Marker: mainMarker, Steps: []standin.Step{{Calls: spawns}}}
	if d.wait != nil {
		parent.Improvise = func(req *standin.Request) standin.Step {
			seen := map[string]bool{}
			for _, m := range req.Messages {
				for _, answer := range answerPattern.FindAll(m.Raw, -1) {
					seen[string(answer)] = true
				}
			}
			if len(seen) < n {
				return standin.Step{Calls: []standin.Call{d.wait()}}
			}
			return standin.Step{Text: "done"}
		}
	}
	return append(script, parent)
}

func judgeFanout(t *trial, n int) ([]Metric, error) {
	parent := t.conversation(mainMarker)
	var spans [][2]int64 // from each child's first request to its answer
	var lastAnswered, lastDelivered int64
	for i := range n {
		entries, err := t.verified(childMarker(i), fileText(2*i), fileText(2*i+1))
		if err != nil {
			return nil, err
		}
		answered := entries[2].EndNS
		delivered := firstHolding(parent, childAnswer(i), answered)
		if delivered == 0 {
			return nil, fmt.Errorf("the answer of %s never reached the parent", childMarker(i))
		}
		if answered > lastAnswered {
			lastAnswered, lastDelivered = answered, delivered
		}
		spans = append(spans, [2]int64{entries[0].ArrivalNS, answered})
	}
	metrics := []Metric{
		lower(overhead, ms(t.endNS-t.startNS)-idealMS),
		lower("last answer to parent ms", ms(lastDelivered-lastAnswered)),
	}
	return append(append(metrics, t.resources()...),
		Metric{Name: "children at once", Value: float64(mostAtOnce(spans))},
		Metric{Name: "parent requests", Value: float64(len(parent))},
	), nil
}

// firstHolding returns when the first request after a time that holds text arrived, or 0.
func firstHolding(entries []standin.Entry, text string, after int64) int64 {
	for _, e := range entries {
		if e.ArrivalNS >= after && bytes.Contains(e.Body, []byte(text)) {
			return e.ArrivalNS
		}
	}
	return 0
}

func mostAtOnce(spans [][2]int64) (most int) {
	for _, s := range spans {
		open := 0
		for _, other := range spans {
			if other[0] <= s[0] && s[0] < other[1] {
				open++
			}
		}
		most = max(most, open)
	}
	return most
}
