package provider

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/tutti/tutti/internal/model"
	"github.com/tutti/tutti/internal/model/wire"
)

// Info is what the user or a provider says of a model: its limits, in tokens, and its prices,
// in USD per million. Zero fields say nothing; a price that points to 0 is free.
type Info struct {
	Window     int      `json:"window,omitempty"`
	MaxOutput  int      `json:"max_output,omitempty"`
	Input      *float64 `json:"input,omitempty"`
	Output     *float64 `json:"output,omitempty"`
	CacheRead  *float64 `json:"cache_read,omitempty"`
	CacheWrite *float64 `json:"cache_write,omitempty"`
}

// facts is all that is known about a model.
type facts struct {
	window, maxOutput int
	windowIsSet       bool // by the user
	// serverLimits is set if maxOutput is sent only as a bound on a cap.
	serverLimits bool
	thinking     wire.Thinking
	lacks        []string // efforts that it refuses
	prices       prices
}

// factsOf puts the provider's own list over the catalogue, and the user's word over both.
func (s *server) factsOf(id string, list []listed) facts {
	api, maker := s.apiFor(id)
	name := id
	if s.sells == "anthropic" {
		name = plainClaude(id)
	}
	f, known := catalogue[maker+"/"+undated(name)]
	if !known {
		f = api.guess(name)
	}
	if s.sells == "anthropic" && s.region != "global" && !strings.HasPrefix(id, "global.") {
		f.prices = f.prices.times(regionalFactor)
	}
	f.prices.known, f.prices.search = f.prices.known || s.local, api.search
	if strings.HasPrefix(id, "gemini-2") {
		f.prices.search = oldGeminiSearch
	}
	if i := slices.IndexFunc(list, func(m listed) bool { return m.ID == id }); i >= 0 && s.askWindow == nil {
		f = f.overridden(list[i].Info)
	}
	own := s.opts.Models[s.name+"/"+id]
	f.windowIsSet, f.serverLimits = own.Window > 0, f.serverLimits && own.MaxOutput == 0
	return f.overridden(own)
}

// plainClaude turns a cloud's id, such as us.anthropic.claude-x-v1:0 or claude-x@20250929, into Anthropic's.
func plainClaude(id string) string {
	id = id[max(strings.LastIndex(id, "claude-"), 0):]
	id, _, _ = strings.Cut(id, "@")
	id, _, _ = strings.Cut(id, "-v1")
	return id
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
	f := facts{window: 200_000, maxOutput: 32_000, thinking: wire.Budgeted}
	if strings.Contains(id, "claude-") && !containsAny(id+"-", "claude-3", "-4-") {
		f.thinking = wire.Adaptive
	}
	return f
}

// modestOutput is a cap that an unknown model is likely to accept.
const modestOutput = 16_384

func guessOpenAI(id string) facts {
	f := facts{window: 200_000, maxOutput: modestOutput, serverLimits: true, thinking: wire.Budgeted}
	switch {
	case containsAny(id, "gpt-3", "gpt-4"):
		f.thinking = wire.NoThinking
	case strings.HasPrefix(id, "gpt-"):
		f.thinking = wire.Adaptive
	}
	return f
}

func guessCompat(string) facts {
	return facts{window: 128_000, maxOutput: modestOutput, serverLimits: true, thinking: wire.Budgeted}
}

// guessEffortless is for servers that refuse an effort, but for the one family that takes it.
func guessEffortless(id string) facts {
	f := guessCompat(id)
	f.lacks = []string{"xhigh", "max"}
	if !strings.Contains(id, "gpt-oss") {
		f.thinking = wire.NoThinking
	}
	return f
}

func guessOllama(id string) facts {
	f := guessEffortless(id)
	f.window = ollamaContext
	return f
}

func guessGemini(id string) facts {
	f := geminiModel(0, 0, 0)
	f.prices.known = false
	switch {
	case !strings.HasPrefix(id, "gemini-"): // Gemma
		return guessCompat(id).thinks(wire.NoThinking)
	case strings.HasPrefix(id, "gemini-2"):
		return f.thinks(wire.Budgeted)
	}
	return f
}

func (f facts) overridden(by Info) facts {
	f.window, f.maxOutput = cmp.Or(by.Window, f.window), cmp.Or(by.MaxOutput, f.maxOutput)
	f.prices = f.prices.overridden(by)
	return f
}

// nearestEffort steps down to an effort that the model has.
func (f facts) nearestEffort(effort string) string {
	for slices.Contains(f.lacks, effort) {
		effort = Efforts[slices.Index(Efforts, effort)-1]
	}
	return effort
}

// outputLimit is the most that a reply may take of what is left of the window,
// or 0 to leave it to the server.
func (f facts) outputLimit(req model.Request) int {
	limit := f.maxOutput
	if req.MaxOutput > 0 {
		limit = min(limit, req.MaxOutput)
	} else if f.serverLimits {
		return 0
	}
	if req.Window > 0 {
		const least = 256
		margin := req.Used / 16 // Used is partly an estimate
		limit = min(limit, max(req.Window-req.Used-margin, least))
	}
	return limit
}
