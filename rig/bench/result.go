//go:build linux

package bench

import (
	"errors"
	"slices"
	"strings"
)

const statusOK, statusSkipped = "ok", "-"

var errUnsupported = errors.New("unsupported")

// Report is the outcome of a whole bench.
type Report struct {
	Peers     []string         `json:"peers"`
	Scenarios []ScenarioReport `json:"scenarios"`
}

// ScenarioReport has one Result per peer, in the order of Report.Peers.
type ScenarioReport struct {
	Name    string   `json:"name"`
	Load    string   `json:"load"` // the machine's one-minute load average at the end
	Results []Result `json:"results"`
}

// Result has figures only if every run was verified.
type Result struct {
	Peer    string   `json:"peer"`
	Status  string   `json:"status"` // ok, failed, unsupported, or - if it was not asked for
	Reason  string   `json:"reason,omitempty"`
	Metrics []Metric `json:"metrics,omitempty"`
}

// Metric is one figure. In a Result, Value is the median of Runs.
type Metric struct {
	Name   string    `json:"name"`
	Value  float64   `json:"median"`
	Better string    `json:"better,omitempty"` // lower, higher, or empty if it is not a contest
	Runs   []float64 `json:"runs"`
}

func lower(name string, value float64) Metric {
	return Metric{Name: name, Value: value, Better: "lower"}
}

// add takes in one run.
func (r *Result) add(peer string, metrics []Metric, err error) {
	if err != nil {
		*r = Result{Peer: peer, Status: "failed", Reason: err.Error()}
		if errors.Is(err, errUnsupported) {
			r.Status, r.Reason = "unsupported", strings.TrimPrefix(r.Reason, "unsupported: ")
		}
		return
	}
	if r.Status == "" {
		*r = Result{Peer: peer, Status: statusOK, Metrics: slices.Clone(metrics)}
	}
	for i, m := range metrics {
		r.Metrics[i].Runs = append(r.Metrics[i].Runs, m.Value)
		r.Metrics[i].Value = median(r.Metrics[i].Runs)
	}
}

// p95 is the value that 95 percent of the values do not exceed.
func p95(values []float64) float64 {
	return slices.Sorted(slices.Values(values))[(len(values)*95+99)/100-1]
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
