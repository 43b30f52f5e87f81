package config

import (
	"fmt"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// setting ties a key to the field that it sets.
type setting struct {
	key string
	// wants completes "use …".
	wants string
	// parse sets the field, and reports whether text has the right form.
	parse func(text string) bool
	valid func() bool
	show  func() string
	// level grows with what the value permits.
	level func() int64
	// capped is set if a project may not raise the level.
	capped bool
}

func (c *Config) settings() []setting {
	return []setting{
		modelName("model", &c.Model),
		modelName("fallback_model", &c.FallbackModel),
		choice("effort", &c.Effort, "", "low", "medium", "high", "xhigh", "max"),
		limit(choice("mode", &c.Mode, Modes...)),
		prose("personality", &c.Personality),
		limit(count("max_agents", &c.MaxAgents, 1)),
		limit(count("max_depth", &c.MaxDepth, 0)),
		limit(count("max_steps", &c.MaxSteps, 1)),
		limit(optionalDuration("timeout", &c.Timeout)),
		wave("jobs.wave", &c.Jobs.Wave),
		limit(duration("jobs.deadline", &c.Jobs.Deadline)),
		limit(duration("jobs.detached_deadline", &c.Jobs.DetachedDeadline)),
		limit(duration("jobs.no_progress", &c.Jobs.NoProgress)),
		duration("bash.timeout", &c.Bash.Timeout),
		limit(duration("requests.stall", &c.Requests.Stall)),
		limit(durationOrZero("requests.patience", &c.Requests.Patience)),
		threshold("compaction.at", &c.Compaction.At),
	}
}

func (p *Provider) settings() []setting {
	return []setting{
		baseURL("base_url", &p.BaseURL),
		count("requests_per_minute", &p.RequestsPerMinute, 0),
		count("max_concurrent", &p.MaxConcurrent, 0),
	}
}

func (m *Model) settings() []setting {
	return []setting{
		count("window", &m.Window, 0),
		count("max_output", &m.MaxOutput, 0),
		price("input", &m.Input),
		price("output", &m.Output),
		price("cache_read", &m.CacheRead),
		price("cache_write", &m.CacheWrite),
	}
}

func limit(s setting) setting {
	s.capped = true
	return s
}

func bind[T any](key, wants string, field *T, parse func(string) (T, error), valid func(T) bool) setting {
	return setting{
		key:   key,
		wants: wants,
		parse: func(text string) bool {
			value, err := parse(text)
			*field = value
			return err == nil
		},
		valid: func() bool { return valid(*field) },
		show:  func() string { return fmt.Sprint(*field) },
	}
}

// orWord lets a word stand for a value of the setting.
func orWord[T any](s setting, field *T, word string, value T) setting {
	parse := s.parse
	s.wants += ", or " + word
	s.parse = func(text string) bool {
		*field = value
		return strings.EqualFold(text, word) || parse(text)
	}
	return s
}

func verbatim(text string) (string, error) { return text, nil }

func prose(key string, field *string) setting {
	return bind(key, "text", field, verbatim, func(string) bool { return true })
}

func modelName(key string, field *string) setting {
	return bind(key, "the form PROVIDER/ID", field,
		func(text string) (string, error) { return foldProvider(text), nil },
		func(name string) bool { return name == "" || isModelName(name) })
}

// foldProvider leaves a model's id as it is: some servers mind its case.
func foldProvider(name string) string {
	provider, _, _ := strings.Cut(name, "/")
	return strings.ToLower(provider) + name[len(provider):]
}

func isModelName(name string) bool {
	provider, id, _ := strings.Cut(name, "/")
	return provider != "" && id != ""
}

// choice takes its options from the strictest to the loosest.
func choice(key string, field *string, options ...string) setting {
	s := bind(key, "one of "+strings.TrimPrefix(strings.Join(options, ", "), ", "), field,
		func(text string) (string, error) { return strings.ToLower(text), nil },
		func(value string) bool { return slices.Contains(options, value) })
	s.level = func() int64 { return int64(slices.Index(options, *field)) }
	return s
}

func count(key string, field *int, least int) setting {
	s := bind(key, "a whole number, "+strconv.Itoa(least)+" or more", field,
		func(text string) (int, error) { return strconv.Atoi(strings.ReplaceAll(text, "_", "")) },
		func(n int) bool { return n >= least })
	s.level = func() int64 { return int64(*field) }
	return s
}

func price(key string, field *float64) setting {
	return bind(key, "dollars per million tokens, such as 2.5", field,
		func(text string) (float64, error) { return strconv.ParseFloat(text, 64) },
		func(dollars float64) bool { return dollars >= 0 && !math.IsInf(dollars, 0) })
}

func threshold(key string, field *int) setting {
	s := bind(key, "a percentage from 50 to 95", field,
		func(text string) (int, error) { return strconv.Atoi(strings.TrimSuffix(text, "%")) },
		func(percent int) bool { return percent == 0 || percent >= 50 && percent <= 95 })
	return orWord(s, field, "off", 0)
}

func baseURL(key string, field *string) setting {
	return bind(key, "a URL that starts with http:// or https://", field, verbatim, func(text string) bool {
		u, err := url.Parse(text)
		return text == "" || err == nil && u.Host != "" && (u.Scheme == "http" || u.Scheme == "https")
	})
}

const wantsDuration = "a duration such as 90s, 15m or 2h"

func durationOrZero(key string, field *time.Duration) setting {
	s := bind(key, wantsDuration, field,
		func(text string) (time.Duration, error) { return time.ParseDuration(strings.ToLower(text)) },
		func(d time.Duration) bool { return d >= 0 })
	s.level = func() int64 { return int64(*field) }
	return s
}

func duration(key string, field *time.Duration) setting {
	s := durationOrZero(key, field)
	s.wants += ", above zero"
	s.valid = func() bool { return *field > 0 }
	return s
}

// optionalDuration is a limit that zero lifts.
func optionalDuration(key string, field *time.Duration) setting {
	s := orWord(durationOrZero(key, field), field, "none", 0)
	s.level = func() int64 {
		if *field == 0 {
			return math.MaxInt64
		}
		return int64(*field)
	}
	return s
}

func wave(key string, field *time.Duration) setting {
	s := orWord(durationOrZero(key, field), field, "all", WaveAll)
	s.valid = func() bool { return *field >= 0 || *field == WaveAll }
	return s
}
