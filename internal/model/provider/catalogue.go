package provider

import (
	"strings"

	"github.com/tutti/tutti/internal/model/wire"
)

// Efforts lists the values of Options.Effort, from least to most.
var Efforts = []string{"low", "medium", "high", "xhigh", "max"}

func claude(window, maxOutput int, input, output, cacheRead float64, lacks ...string) facts {
	return facts{
		window: window, maxOutput: maxOutput, thinking: wire.Adaptive, lacks: lacks,
		prices: prices{known: true, input: input, output: output, cacheRead: cacheRead, cacheWrite: cacheWriteFactor * input},
	}
}

func gpt(window int, input, output, cacheRead float64, lacks ...string) facts {
	f := claude(window, 128_000, input, output, cacheRead, lacks...)
	f.serverLimits = true // a limit that is sent counts against OpenAI's rate limits
	if window == 1_050_000 {
		return f.tiered(tier{above: 272_000, input: 2, output: 1.5}) // published up to GPT-6 Astra, and assumed for the rest
	}
	return f
}

// other is a model whose provider sets the output limit itself, and caches at no extra cost.
func other(window, maxOutput int, input, output, cacheRead float64, lacks ...string) facts {
	f := claude(window, maxOutput, input, output, cacheRead, lacks...)
	f.serverLimits, f.prices.cacheWrite = true, input
	return f
}

func geminiModel(input, output, cacheRead float64) facts {
	return other(1_048_576, 65_536, input, output, cacheRead, "xhigh", "max")
}

// above200K is published for Gemini's Pro models, and assumed for Argon.
var above200K = tier{above: 200_000, input: 2, output: 1.5}

func (f facts) writes(maxOutput int) facts {
	f.maxOutput = maxOutput
	return f
}

func (f facts) thinks(how wire.Thinking) facts {
	f.thinking = how
	return f
}

func (f facts) tiered(t tier) facts {
	f.prices.tier = t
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
	"anthropic/claude-haiku-5-5":  claude(1_000_000, 128_000, 0.10, 0.50, 0.01).tiered(tier{above: 100_000, input: 5, output: 5}),
	"anthropic/claude-haiku-4-5":  claude(200_000, 64_000, 1, 5, 0.10).thinks(wire.Budgeted),

	// The cache prices of 6.2 are unknown, and taken as the dearest since GPT-5.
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
	"openai/gpt-4.1":       gpt(1_047_576, 2, 8, 0.50).thinks(wire.NoThinking).writes(32_768),
	"openai/gpt-4o":        gpt(128_000, 2.50, 10, 1.25).thinks(wire.NoThinking).writes(16_384),

	"gemini/gemini-4-argon":         geminiModel(2, 10, 0.10).tiered(above200K),
	"gemini/gemini-3.8-flash":       geminiModel(0.75, 3.75, 0.075),
	"gemini/gemini-3.7-flash":       geminiModel(0.75, 3.75, 0.075),
	"gemini/gemini-3.6-flash":       geminiModel(1.50, 7.50, 0.15),
	"gemini/gemini-3.5-flash":       geminiModel(1.50, 9, 0.15),
	"gemini/gemini-3.5-flash-lite":  geminiModel(0.30, 2.50, 0.03),
	"gemini/gemini-3.1-flash-lite":  geminiModel(0.25, 1.50, 0.025),
	"gemini/gemini-3.1-pro-preview": geminiModel(2, 12, 0.20).tiered(above200K),
	"gemini/gemini-2.5-pro":         geminiModel(1.25, 10, 0.125).thinks(wire.Budgeted).tiered(above200K),
	"gemini/gemini-2.5-flash":       geminiModel(0.30, 2.50, 0.03).thinks(wire.Budgeted),

	"openrouter/anthropic/claude-sonnet-5.5": gpt(1_000_000, 2, 10, 0.20, "max"),

	"deepseek/deepseek-v4-pro":   other(1_000_000, 384_000, 0.435, 0.87, 0.003625),
	"deepseek/deepseek-v4-flash": other(1_000_000, 384_000, 0.14, 0.28, 0.0028),

	"xai/grok-4.7": other(200_000, 20_000, 2, 6, 0.50).thinks(wire.NoThinking),
	"xai/grok-4.5": other(500_000, 50_000, 2, 6, 0.30, "xhigh", "max"),
	"xai/grok-4.3": other(200_000, 20_000, 1.25, 2.50, 0.20).thinks(wire.NoThinking),

	// Their discounts for cached input are unknown, and taken as none.
	"mistral/mistral-medium-latest": other(262_144, modestOutput, 1.50, 7.50, 1.50).thinks(wire.NoThinking),
	"groq/openai/gpt-oss-120b":      other(131_072, modestOutput, 0.15, 0.60, 0.15, "xhigh", "max"),
}

// Sibling returns the Claude of that name at the provider of ref, or ref if that
// has none. The name is an id, or a family such as sonnet, for its newest.
func Sibling(ref, name string) string {
	seller, id, _ := strings.Cut(ref, "/")
	at := strings.LastIndex(id, "claude-")
	if at < 0 || seller != "anthropic" && seller != "bedrock" && seller != "vertex" {
		return ref
	}
	if !strings.HasPrefix(name, "claude-") {
		family, newest := "anthropic/claude-"+name+"-", ""
		for known := range catalogue {
			if strings.HasPrefix(known, family) {
				newest = max(newest, known)
			}
		}
		if name = strings.TrimPrefix(newest, "anthropic/"); name == "" {
			return ref
		}
	}
	return seller + "/" + id[:at] + name // Bedrock's ids start with a region
}
