package tutti

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tutti/tutti/internal/schedule"
)

type (
	// Schedule is a timed run; docs/schedules.md describes them.
	Schedule = schedule.Schedule
	// ScheduleRun is a Schedule's latest run.
	ScheduleRun = schedule.Run
)

// Schedules lists the schedules of every directory, oldest first.
func (r *Runtime) Schedules() ([]Schedule, error) { return schedule.Open(r.store).List() }

// AddSchedule checks and stores a schedule, by default for the working directory.
// It runs while a hub does.
func (r *Runtime) AddSchedule(s Schedule) (Schedule, error) {
	if s.Session != "" {
		if s.Model != "" || s.Mode != "" || s.MaxCost != nil || len(s.Allow)+len(s.Deny) > 0 {
			return s, usage(errors.New("a schedule for a session runs with that session's model, mode, rules and cost limit; leave those out"))
		}
		stored, err := r.Find(s.Session)
		if err != nil {
			return s, err
		}
		s.Session, s.Dir = stored.ID, stored.Dir
	}
	there, err := r.In(s.Dir)
	if err == nil {
		s.Dir = there.Dir()
		err = there.rehearse(s)
	}
	if err != nil {
		return s, usage(err)
	}
	s, err = schedule.Open(r.store).Add(s, time.Now())
	return s, mistake(err)
}

// rehearse finds now what would fail each run, when nobody is there to see it.
func (r *Runtime) rehearse(s Schedule) error {
	cfg, err := settings(r.places, scheduled(s, SessionOptions{Warn: func(string) {}}))
	in := tick(s)
	if err != nil || in.Flow == "" {
		return err
	}
	if s.Team != "" {
		teams, problems := r.Teams()
		if !slices.ContainsFunc(teams, func(t *Team) bool { return strings.EqualFold(t.Name, s.Team) }) {
			return errors.Join(append(problems, fmt.Errorf("there is no team %q; list them with 'tutti team list'", s.Team))...)
		}
	}
	flow, err := r.Flow(in.Flow)
	if err != nil {
		return err
	}
	if in.Text != "" {
		in.Inputs["task"] = in.Text
	}
	_, missing, err := flow.Settle(in.Inputs, cfg.Flows)
	if len(missing) > 0 {
		err = fmt.Errorf("flow %s needs the input %s, and nobody will be there to give it; add --input %[2]s=…", flow.Name, missing[0].Name)
	}
	return cmp.Or(err, r.CheckFlow(flow))
}

// RemoveSchedule ends a schedule. A run under way goes on.
func (r *Runtime) RemoveSchedule(id string) error { return mistake(schedule.Open(r.store).Remove(id)) }

// PauseSchedule pauses a schedule, or lets it go on. Times that pass meanwhile are not made up for.
func (r *Runtime) PauseSchedule(id string, paused bool) error {
	return mistake(schedule.Open(r.store).Pause(id, paused, time.Now()))
}

func mistake(err error) error {
	if _, ok := errors.AsType[schedule.Mistake](err); ok {
		return usage(err)
	}
	return err
}

// scheduled adds a schedule's own settings to opts.
func scheduled(s Schedule, opts SessionOptions) SessionOptions {
	opts.ModelOptional = s.Flow != ""
	return Choices{Model: s.Model, Mode: s.Mode, MaxCost: s.MaxCost, Allow: s.Allow, Deny: s.Deny}.Over(opts)
}

func tick(s Schedule) Input {
	in := Input{
		Text: s.Prompt, Flow: s.Flow, Inputs: map[string]string{},
		Key: fmt.Sprintf("schedule/%s/%d", s.ID, s.Next.Unix()), Source: "the schedule " + s.ID,
	}
	if maps.Copy(in.Inputs, s.Inputs); s.Team != "" {
		in.Flow, in.Inputs["team"] = "team", s.Team
	}
	return in
}
