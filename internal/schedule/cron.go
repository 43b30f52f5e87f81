package schedule

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

const (
	// every is a field of a cron.SpecSchedule that was written as a star.
	every    = 1<<64 - 1
	allHours = 1<<24 - 1
)

func parse(text string) (*cron.SpecSchedule, error) {
	var (
		parsed cron.Schedule
		err    = errors.New("it has no place for a zone or an interval")
	)
	if !strings.Contains(text, "=") && !strings.HasPrefix(text, "@every") {
		parsed, err = cron.ParseStandard(sundayAsZero(text))
	}
	if err != nil {
		return nil, fmt.Errorf(`cron %q: %w; write minute, hour, day, month and weekday, as in "0 9 * * mon-fri", or a word such as @daily`, text, err)
	}
	return parsed.(*cron.SpecSchedule), nil
}

// sundayAsZero rewrites the weekday 7, which crontab takes and the parser does not.
func sundayAsZero(text string) string {
	fields := strings.Fields(text)
	if len(fields) != 5 {
		return text
	}
	days := strings.Split(fields[4], ",")
	for i, day := range days {
		if from, to, _ := strings.Cut(day, "-"); day == "7" || day == "7-7" || day == "sun-sun" {
			days[i] = "0"
		} else if to == "7" || to == "sun" {
			days[i] = from + "-6,0"
		}
	}
	fields[4] = strings.Join(days, ",")
	return strings.Join(fields, " ")
}

// following returns the first time after t, in t's zone, or zero if there is none.
// When clocks change, a run at set hours still happens once that day.
func following(spec *cron.SpecSchedule, t time.Time) time.Time {
	if spec.Hour&allHours == allHours {
		return spec.Next(t)
	}
	for clock := inZone(t, time.UTC); ; {
		if clock = spec.Next(clock); clock.IsZero() {
			return clock
		}
		next := inZone(clock, t.Location())
		if early := clock.Sub(inZone(next, time.UTC)); early > 0 { // the clocks skipped it
			next = next.Add(early)
		}
		if next.After(t) {
			return next
		}
	}
}

// inZone returns the time at which a zone's clocks read as t's do.
func inZone(t time.Time, zone *time.Location) time.Time {
	return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), zone)
}
