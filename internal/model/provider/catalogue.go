package provider

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/model/wire"
)

// Efforts lists the values of Options.Effort, from least to most.
var Efforts = []string{"low", "medium", "high", "xhigh", "max"}

// Info is a model's limits, in tokens, and its prices, in USD per million.
type Info struct {
	Window int
	// MaxOutput of 0 leaves the limit to the server.
	MaxOutput                            int
	Input, Output, CacheRead, CacheWrite float64
}

// facts is all that is known about a model.
type facts struct {
	Info
	thinking wire.Thinking
	lacks    []string // efforts that it refuses
	// A prompt of more than tierAbove tokens multiplies every price by tierFactor.
	tierAbove  int
	tierFactor float64
}

func claude(window, maxOutput int, input, output, cacheRead float64, lacks ...string) facts {
	return facts{Info: Info{window, maxOutput, input, output, cacheRead, 1.25 * input}, thinking: wire.Adaptive, lacks: lacks}
}

func gpt(window int, input, output, cacheRead float64, lacks ...string) facts {
	// No MaxOutput: a limit that is sent counts against OpenAI's rate limits.
	return facts{Info: Info{window, 0, input, output, cacheRead, 1.25 * input}, thinking: wire.Adaptive, lacks: lacks}
}

func (f facts) thinks(how wire.Thinking) facts {
	f.thinking = how
	return f
}

func (f facts) tiered(above int, factor float64) facts {
	f.tierAbove, f.tierFactor = above, factor
	return f
}

// catalogue is keyed by names without a date.
var catalogue = map[string]facts{
	"anthropic/claude-fable-5-2":  claude(1_000_000, 128_000, 8, 40, 0.20),
	"anthropic/claude-fable-5-1":  claude(1_000_000, 128_000, 10, 50, 0.25),
	"anthropic/claude-fable-5":    claude(1_000_000, 128_000, 10, 50, 1),
	"anthropic/claude-opus-5-6":   claude(1_000_000, 128_000, 4, 20, 0.20),
	"anthropic/claude-opus-5-5":   claude(1_000_000, 128_000, 4, 20, 0.20),
	"anthropic/claude-opus-5":     claude(1_000_000, 128_000, 5, 25, 0.50),
	"anthropic/claude-opus-4-8":   claude(1_000_000, 128_000, 5, 25, 0.50),
	"anthropic/claude-opus-4-7":   claude(1_000_000, 128_000, 5, 25, 0.50),
	"anthropic/claude-opus-4-6":   claude(200_000, 128_000, 5, 25, 0.50, "xhigh"),
	"anthropic/claude-opus-4-5":   claude(200_000, 64_000, 5, 25, 0.50).thinks(wire.Budgeted),
	"anthropic/claude-sonnet-5-6": claude(1_000_000, 128_000, 2, 10, 0.10),
	"anthropic/claude-sonnet-5-5": claude(1_000_000, 128_000, 2, 10, 0.10),
	"anthropic/claude-sonnet-5":   claude(1_000_000, 128_000, 2, 10, 0.20),
	"anthropic/claude-sonnet-4-6": claude(200_000, 128_000, 3, 15, 0.30, "xhigh"),
	"anthropic/claude-sonnet-4-5": claude(200_000, 64_000, 3, 15, 0.30).thinks(wire.Budgeted),
	"anthropic/claude-haiku-5-5":  claude(1_000_000, 128_000, 0.10, 0.50, 0.01).tiered(100_000, 5),
	"anthropic/claude-haiku-4-5":  claude(200_000, 64_000, 1, 5, 0.10).thinks(wire.Budgeted),

	// The cache prices of 6.2 are unknown, and taken as a tenth of the input's.
	"openai/gpt-6.2-astra": gpt(1_050_000, 8, 40, 0.80),
	"openai/gpt-6.2-sol":   gpt(1_050_000, 2, 10, 0.20),
	"openai/gpt-6.1-sol":   gpt(1_050_000, 2, 10, 0.10),
	"openai/gpt-6.1-terra": gpt(1_050_000, 1, 5, 0.05),
	"openai/gpt-6-astra":   gpt(1_050_000, 10, 50, 1),
	"openai/gpt-6-sol":     gpt(1_050_000, 2, 10, 0.20),
	"openai/gpt-6-luna":    gpt(1_050_000, 0.10, 0.50, 0.01),
	"openai/gpt-5.6-sol":   gpt(1_050_000, 4, 20, 0.40),
	"openai/gpt-5.6-terra": gpt(1_050_000, 2, 12, 0.20),
	"openai/gpt-5.6-luna":  gpt(1_050_000, 0.20, 1.20, 0.02),
	"openai/gpt-5.5":       gpt(1_050_000, 5, 30, 0.50, "max"),
	"openai/gpt-5.4":       gpt(1_050_000, 2.50, 15, 0.25, "max"),
	"openai/gpt-5.4-mini":  gpt(400_000, 0.75, 4.50, 0.075, "max"),
	"openai/gpt-5.3-codex": gpt(400_000, 1.75, 14, 0.175, "xhigh", "max"),
	"openai/gpt-5.2":       gpt(400_000, 1.75, 14, 0.175, "xhigh", "max"),
	"openai/gpt-5.1":       gpt(400_000, 1.25, 10, 0.125, "xhigh", "max"),
	"openai/gpt-5":         gpt(400_000, 1.25, 10, 0.125, "xhigh", "max"),
	"openai/gpt-5-mini":    gpt(400_000, 0.25, 2, 0.025, "xhigh", "max"),
	"openai/gpt-4.1":       gpt(1_047_576, 2, 8, 0.50).thinks(wire.NoThinking),
	"openai/gpt-4o":        gpt(128_000, 2.50, 10, 1.25).thinks(wire.NoThinking),
}

func lookUp(s *service, id string) facts {
	if f, known := catalogue[s.name+"/"+undated(id)]; known {
		return f
	}
	return s.guess(id)
}

func undated(id string) string {
	for _, layout := range []string{"-20060102", "-2006-01-02"} {
		if at := len(id) - len(layout); at > 0 {
			if _, err := time.Parse(layout, id[at:]); err == nil {
				return id[:at]
			}
		}
	}
	return id
}

// guessAnthropic takes an unknown Claude for a new one, unless its name says otherwise.
func guessAnthropic(id string) facts {
	f := facts{Info: Info{Window: 200_000, MaxOutput: 32_000}, thinking: wire.Budgeted}
	if strings.Contains(id, "claude-") && !containsAny(id+"-", "claude-3", "-4-") {
		f.thinking = wire.Adaptive
	}
	return f
}

func guessOpenAI(id string) facts {
	f := facts{Info: Info{Window: 200_000}, thinking: wire.Budgeted}
	switch {
	case containsAny(id, "gpt-3", "gpt-4"):
		f.thinking = wire.NoThinking
	case strings.HasPrefix(id, "gpt-"):
		f.thinking = wire.Adaptive
	}
	return f
}

func guessCompat(string) facts { return facts{Info: Info{Window: 128_000}, thinking: wire.Budgeted} }

func (f facts) overridden(by Info) facts {
	f.Window, f.MaxOutput = cmp.Or(by.Window, f.Window), cmp.Or(by.MaxOutput, f.MaxOutput)
	f.Input, f.Output = cmp.Or(by.Input, f.Input), cmp.Or(by.Output, f.Output)
	// Cached tokens with no price of their own cost as much as other input.
	f.CacheRead, f.CacheWrite = cmp.Or(by.CacheRead, f.CacheRead, f.Input), cmp.Or(by.CacheWrite, f.CacheWrite, f.Input)
	return f
}

// nearestEffort steps down to an effort that the model has.
func (f facts) nearestEffort(effort string) string {
	for slices.Contains(f.lacks, effort) {
		effort = Efforts[slices.Index(Efforts, effort)-1]
	}
	return effort
}

// priced returns u with its cost. A reply that reported no usage keeps none.
func (f facts) priced(u chat.Usage) chat.Usage {
	u.Unpriced = u.Tokens() > 0 && f.Input == 0 && f.Output == 0
	u.CostUSD = (float64(u.Input)*f.Input + float64(u.Output)*f.Output +
		float64(u.CacheRead)*f.CacheRead + float64(u.CacheWrite)*f.CacheWrite) / 1e6
	if f.tierAbove > 0 && u.Tokens()-u.Output > f.tierAbove {
		u.CostUSD *= f.tierFactor
	}
	return u
}

// outputLimit is the most that a reply may take of what is left of the window.
func (f facts) outputLimit(window, used int) int {
	if window == 0 {
		return f.MaxOutput
	}
	const least = 256
	margin := used / 16 // used is partly an estimate
	return min(f.MaxOutput, max(window-used-margin, least))
}
