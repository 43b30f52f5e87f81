package schedule

import (
	"testing"
	"time"
)

// FuzzWhen checks that a schedule which is accepted is due in the future, and again after that.
func FuzzWhen(f *testing.F) {
	f.Add("*/5 2 * * mon-sun", "", uint32(7_000_000))
	f.Add("@daily", "", uint32(0))
	f.Add("", "02:30", uint32(7_430_000))
	f.Add("", "90m", uint32(1))
	f.Add("", "2031-03-01 09:00", uint32(1))
	f.Fuzz(func(t *testing.T, cron, at string, seconds uint32) {
		now := time.Date(2027, 1, 1, 0, 0, int(seconds%100_000_000), 0, time.UTC)
		s := Schedule{Cron: cron, At: at, Zone: "Europe/Paris", Prompt: "x"}
		if s.settle(now) != nil {
			return
		}
		if !s.Next.After(now) {
			t.Fatalf("at %v it is next due at %v", now, s.Next)
		}
		if s.Since = s.Next; s.Cron != "" {
			if then, err := s.due(); err != nil || !then.IsZero() && !then.After(s.Next) {
				t.Errorf("after %v it is due at %v: %v", s.Next, then, err)
			}
		}
	})
}
