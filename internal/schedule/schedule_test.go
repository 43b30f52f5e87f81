package schedule

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tutti/tutti/internal/store"
)

func at(t *testing.T, text string) time.Time {
	parsed, err := time.Parse("2006-01-02 15:04 -07", text)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func TestWhenRunsFallDue(t *testing.T) {
	const paris, york = "Europe/Paris", "America/New_York"
	for why, c := range map[string]struct {
		Schedule
		from string
		want []string
	}{
		"weekdays":          {Schedule{Cron: " 0  9 * * MON-FRI", Zone: paris}, "2027-01-01 09:00 +01", []string{"2027-01-04 09:00 +01", "2027-01-05 09:00 +01"}},
		"7 is Sunday":       {Schedule{Cron: "0 9 * * 6-7", Zone: "UTC"}, "2027-01-02 10:00 +00", []string{"2027-01-03 09:00 +00", "2027-01-09 09:00 +00"}},
		"Sunday to Sunday":  {Schedule{Cron: "0 9 * * sun-sun", Zone: "UTC"}, "2027-01-02 10:00 +00", []string{"2027-01-03 09:00 +00", "2027-01-10 09:00 +00"}},
		"skipped hour":      {Schedule{Cron: "30 2 * * *", Zone: york}, "2027-03-13 12:00 -05", []string{"2027-03-14 03:30 -04", "2027-03-15 02:30 -04"}},
		"skipped, eastward": {Schedule{Cron: "30 2 * * *", Zone: paris}, "2027-03-27 12:00 +01", []string{"2027-03-28 03:30 +02", "2027-03-29 02:30 +02"}},
		"repeated hour":     {Schedule{Cron: "30 1 * * *", Zone: york}, "2027-11-06 12:00 -04", []string{"2027-11-07 01:30 -04", "2027-11-08 01:30 -05"}},
		"hourly through it": {Schedule{Cron: "@hourly", Zone: york}, "2027-11-07 00:30 -04", []string{"2027-11-07 01:00 -04", "2027-11-07 01:00 -05"}},
		"a wait":            {Schedule{At: "90m"}, "2027-01-02 10:00 +00", []string{"2027-01-02 11:30 +00", ""}},
		"a time of day":     {Schedule{At: "09:30", Zone: paris}, "2027-01-02 10:00 +01", []string{"2027-01-03 09:30 +01", ""}},
		"a date":            {Schedule{At: "2027-07-01 09:00", Zone: paris}, "2027-01-02 10:00 +01", []string{"2027-07-01 09:00 +02", ""}},
	} {
		s := c.Schedule
		s.Prompt = "work"
		if err := s.settle(at(t, c.from)); err != nil {
			t.Fatal(why, err)
		}
		for _, want := range c.want {
			got, err := s.due()
			if err != nil || want == "" != got.IsZero() || want != "" && !got.Equal(at(t, want)) {
				t.Errorf("%s: next at %v (%v), want %q", why, got, err, want)
			}
			s.Last = &Run{Due: got, Began: got.Add(time.Millisecond)}
		}
	}
}

func TestMistakesNameTheirCause(t *testing.T) {
	for want, s := range map[string]Schedule{
		"either cron":      {Cron: "@daily", At: "1h"},
		"exactly 5 fields": {Cron: "* * * * * *"},
		"above maximum":    {Cron: "61 * * * *"},
		"no day":           {Cron: "0 0 30 2 *"},
		"interval":         {Cron: "@every 1s"},
		"a zone":           {Cron: "TZ=UTC"},
		"time zone":        {Cron: "@daily", Zone: "Mars/Olympus"},
		"has passed":       {At: "2020-01-01 09:00"},
		"not a time":       {At: "-5m"},
		"takes inputs":     {At: "1h", Inputs: map[string]string{"a": "b"}},
		"found 1":          {Cron: "daily", Paused: true},
		"not both":         {At: "1h", Flow: "a", Team: "b"},
	} {
		s.Prompt = "work"
		if err := s.settle(time.Now()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", s, err, want)
		}
	}
}

func scratchBook(t *testing.T) Book {
	db, err := store.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return Open(db)
}

func TestOnlyTheLatestOneShotsThatHaveRunAreKept(t *testing.T) {
	book, now := scratchBook(t), time.Now()
	for i := range keptSpent + 4 {
		s, err := book.Add(Schedule{At: "1h", Prompt: strconv.Itoa(i)}, now)
		if err == nil && i > 0 {
			err = book.Note(s.ID, Run{Due: s.Next, Began: s.Next.Add(time.Duration(i))})
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if all, err := book.List(); err != nil || len(all) != keptSpent+2 || all[0].Prompt != "0" || all[1].Prompt != "3" {
		t.Errorf("left are %+v (%v)", all, err)
	}
}

func TestMissedTimesMakeOneRunAndPausedOnesNone(t *testing.T) {
	book := scratchBook(t)
	s, err := book.Add(Schedule{Cron: "@daily", Zone: "UTC", Prompt: "work"}, at(t, "2027-01-01 12:00 +00"))
	due := func(err error, want time.Time) {
		t.Helper()
		if all, listErr := book.List(); err != nil || listErr != nil || !all[0].Next.Equal(want) {
			t.Fatalf("got %+v (%v, %v), want it next at %v", all, err, listErr, want)
		}
	}
	first := at(t, "2027-01-02 00:00 +00")
	due(err, first)
	due(book.Note(s.ID, Run{Due: first, Session: "cut off"}), first)
	due(book.Note(s.ID, Run{Due: first, Began: first.Add(-time.Minute)}), first.AddDate(0, 0, 1))
	due(book.Note(s.ID, Run{Due: first, Began: at(t, "2027-01-20 08:00 +00")}), at(t, "2027-01-21 00:00 +00"))
	due(book.Pause(s.ID, true, first), time.Time{})
	due(book.Pause(strings.ToUpper(s.ID), false, at(t, "2027-02-10 08:00 +00")), at(t, "2027-02-11 00:00 +00"))
}
