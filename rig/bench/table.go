//go:build linux

package bench

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
)

// WriteTable prints the medians, then the reason for every missing one.
func (r *Report) WriteTable(out io.Writer) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	row := func(cells ...string) { _, _ = fmt.Fprintln(w, strings.Join(cells, "\t")) } // Flush reports errors
	row(slices.Concat([]string{"scenario", "median"}, r.Peers, []string{"tutti/best"})...)
	var loads, reasons []string
	for _, s := range r.Scenarios {
		loads = append(loads, s.Name+" "+s.Load)
		metrics := []Metric{{Name: "-"}}
		for _, result := range s.Results {
			if result.Status == statusOK {
				metrics = result.Metrics
			} else if result.Status != statusSkipped {
				reasons = append(reasons, fmt.Sprintf("%s, %s: %s: %s\n", s.Name, result.Peer, result.Status, result.Reason))
			}
		}
		for i, m := range metrics {
			cells := []string{s.Name, m.Name}
			for _, result := range s.Results {
				if result.Status == statusOK {
					cells = append(cells, number(result.Metrics[i].Value))
				} else {
					cells = append(cells, result.Status)
				}
			}
			row(append(cells, ratio(s.Results, i, m.Better))...)
		}
	}
	_, _ = fmt.Fprintf(w, "\nload average: %s\n%s", strings.Join(loads, ", "), strings.Join(reasons, ""))
	return w.Flush()
}

// ratio is tutti's figure over the best other peer's.
func ratio(results []Result, metric int, better string) string {
	var ours, best *Result
	value := func(r *Result) float64 { return r.Metrics[metric].Value }
	for _, r := range results {
		switch {
		case r.Status != statusOK, r.Peer == floor.name, r.Peer == floorSync.name:
		case r.Peer == tutti.name:
			ours = &r
		case best == nil || (value(&r) < value(best)) == (better == "lower"):
			best = &r
		}
	}
	if better == "" || ours == nil || best == nil || value(best) == 0 {
		return "-"
	}
	return fmt.Sprintf("%.2f (%s)", value(ours)/value(best), best.Peer)
}

func number(v float64) string {
	decimals := 0
	switch {
	case v == float64(int(v)):
	case v < 10:
		decimals = 2
	case v < 100:
		decimals = 1
	}
	return strconv.FormatFloat(v, 'f', decimals, 64)
}
