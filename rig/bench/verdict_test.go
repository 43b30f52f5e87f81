//go:build linux

package bench

import (
	"strings"
	"testing"
)

func TestEveryGoalHasItsScenarios(t *testing.T) {
	names, _ := goalScenarios()
	found, err := findScenarios(names)
	if err != nil {
		t.Fatal(err)
	}
	for i, s := range found {
		if s.name != names[i] {
			t.Errorf("%s is reported as %s", names[i], s.name)
		}
	}
}

func TestGoalsAreJudged(t *testing.T) {
	ok := func(peer string, metrics ...Metric) Result {
		return Result{Peer: peer, Status: statusOK, Metrics: metrics}
	}
	report := Report{Peers: []string{"tutti", "floor", "zut"}, Scenarios: []ScenarioReport{
		{Name: "start", Results: []Result{ok("tutti", lower("first request ms", 10), lower(memory, 30)), ok("floor"), ok("zut", lower("first request ms", 19))}},
		{Name: "shell", Results: []Result{ok("tutti", lower("gap ms", 2.5)), ok("floor", lower("gap ms", 2)), {Peer: "zut", Status: "failed"}}},
		{Name: "fanout-8", Results: []Result{{Peer: "tutti", Status: "failed"}, ok("floor", lower(overhead, 7)), ok("zut", lower(overhead, 48))}},
		{Name: "gigabyte", Results: []Result{ok("tutti", lower(memory, 51))}},
		{Name: "web-1000", Results: []Result{ok("tutti", lower("shown ms: chat", 10), lower("shown ms: agents", 2))}},
		{Name: "web-100000", Results: []Result{ok("tutti", lower("shown ms: chat", 20), lower("shown ms: agents", 5))}},
	}}
	var out strings.Builder
	if err := report.WriteGoals(&out); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		"first request, ms | 10 | n/a | 19 | zut ÷ tutti 1.90 | at least 2 | **missed** |",
		"| 2.50 | 2 | n/a | tutti ÷ floor 1.25 | at most 1.3 | met |",
		"| n/a | 7 | 48 |  |  | not measured |",
		"| 30 | 51 | 1.70 | at most 20 more | **missed** |",
		"the worst of 2 is `agents` | 2 | 5 | 2.50 | at most 3 | met |",
	} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("no %q in\n%s", want, &out)
		}
	}
	if strings.Contains(out.String(), "recall") {
		t.Errorf("a goal that was not run is in\n%s", &out)
	}
}
