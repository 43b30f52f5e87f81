//go:build linux

package bench

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tutti/tutti/rig/standin"
)

func entry(marker string, step int, at int64, result string) standin.Entry {
	body := fmt.Appendf(nil, `{"messages":[{"role":"assistant","content":[{"type":"tool_use","id":"a","input":{}}]},
		{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":%q}]}]}`, result)
	return standin.Entry{Path: "/v1/messages", Conversation: marker, Step: step, ArrivalNS: at * 1e6, EndNS: (at + 1) * 1e6, Body: body}
}

func TestFanoutCountsOnlyWhenVerified(t *testing.T) {
	for name, spoil := range map[string]func([]standin.Entry){
		"":               func([]standin.Entry) {},
		"wrong file":     func(e []standin.Entry) { e[2] = entry(childMarker(0), 1, 20, fileText(5)) },
		"truncated file": func(e []standin.Entry) { e[2] = entry(childMarker(0), 1, 20, fileText(0)[:4000]) },
		"missing step":   func(e []standin.Entry) { e[2].Conversation = "" },
		"repeated step":  func(e []standin.Entry) { e[2].Step = 0 },
		"lost answer":    func(e []standin.Entry) { e[4] = entry(mainMarker, 1, 38, "spawned") },
	} {
		entries := []standin.Entry{
			entry(mainMarker, 0, 0, ""),
			entry(childMarker(0), 0, 10, ""), entry(childMarker(0), 1, 20, fileText(0)), entry(childMarker(0), 2, 30, fileText(1)),
			entry(mainMarker, 1, 38, childAnswer(0)),
		}
		spoil(entries)
		metrics, err := judgeFanout(&trial{entries: entries}, 1)
		if (err == nil) != (name == "") || err == nil && metrics[1].Value != 7 {
			t.Errorf("%q: %v, %v", name, metrics, err)
		}
	}
}

func TestFilesAreFourKilobytes(t *testing.T) {
	if n := len(fileText(0)); n != 4096 {
		t.Error(n)
	}
}

func TestTableComparesWithTheBestVerifiedPeer(t *testing.T) {
	results := make([]Result, 4)
	for i, name := range []string{"tutti", "slow", "fast", "flaky"} {
		results[i].add(name, []Metric{lower("ms", []float64{5, 40, 10, 1}[i])}, nil)
	}
	results[3].add("flaky", nil, fmt.Errorf("crashed"))
	var out strings.Builder
	if err := (&Report{Scenarios: []ScenarioReport{{Results: results}}}).WriteTable(&out); err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(out.String(), "0.50 (fast)") || !strings.Contains(out.String(), "flaky: failed: crashed") {
		t.Error(out.String())
	}
}
