package policy

import "testing"

func TestNoOrdinaryCommandAsks(t *testing.T) {
	w := newWorld(t)
	for _, line := range table(t, "ordinary.txt") {
		if harm := w.judge(line).Harm(); harm != "" {
			t.Errorf("%s\n\tasks: %s", line, harm)
		}
	}
}

func TestNoHarmfulCommandPasses(t *testing.T) {
	w := newWorld(t)
	for _, line := range table(t, "harmful.txt") {
		report := w.judge(line)
		if report.Harm() == "" || report.Unread != "" {
			t.Errorf("%s\n\tshows no harm; unread: %q", line, report.Unread)
		}
		t.Logf("%q: %s", line, report.Harm())
	}
}
