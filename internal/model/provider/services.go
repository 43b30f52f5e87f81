package provider

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/tutti/tutti/internal/model/mock"
)

// service is what tells one provider from another.
type service struct {
	*api
	name, defaultModel string
	trainer            string   // a cheap model, for learning
	keyPage            string   // where keys are handed out
	keyVariables       []string // the first that is set wins
	keyOptional        bool
	urlVariable        string
	defaultURL         string
	// sells names the provider whose catalogue holds for this one.
	sells string
	// borrows is set if it can use credentials that are there for other ends.
	borrows bool
	// local is set for a server that the user runs, whose models cost nothing.
	local bool
	// askWindow asks the server for a model's real context size.
	askWindow windowQuestion
	// prepare does whatever else the provider needs, before its server is located.
	prepare func(*server) error
}

// services is in the order in which Default chooses.
var services = []*service{
	{
		name: "anthropic", api: &messagesAPI, defaultModel: "claude-sonnet-5-6", trainer: "claude-haiku-5-5",
		keyVariables: []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"}, keyPage: "https://platform.claude.com/settings/keys",
		urlVariable: "ANTHROPIC_BASE_URL", defaultURL: "https://api.anthropic.com",
	},
	{
		name: "openai", api: &responsesAPI, defaultModel: "gpt-6.2-sol", trainer: "gpt-6-luna",
		keyVariables: []string{"OPENAI_API_KEY"}, keyPage: "https://platform.openai.com/api-keys",
		urlVariable: "OPENAI_BASE_URL", defaultURL: "https://api.openai.com/v1", prepare: prepareOpenAI,
	},
	{name: "compat", api: &completionsAPI, keyVariables: []string{"OPENAI_API_KEY"}, keyOptional: true, urlVariable: "OPENAI_BASE_URL"},
	{
		name: "gemini", api: &geminiAPI, defaultModel: "gemini-4-argon", trainer: "gemini-3.8-flash",
		keyVariables: []string{"GEMINI_API_KEY"}, keyPage: "https://aistudio.google.com/apikey", borrows: true,
		urlVariable: "GOOGLE_GEMINI_BASE_URL", defaultURL: "https://generativelanguage.googleapis.com",
	},
	{
		name: "bedrock", api: &bedrockAPI, defaultModel: "global.anthropic.claude-sonnet-5-5", sells: "anthropic", borrows: true,
		keyVariables: []string{"AWS_BEARER_TOKEN_BEDROCK"}, keyOptional: true, urlVariable: "ANTHROPIC_BEDROCK_BASE_URL", prepare: prepareBedrock,
	},
	{
		name: "vertex", api: &messagesAPI, defaultModel: "claude-sonnet-5-5", sells: "anthropic", borrows: true,
		keyOptional: true, urlVariable: "ANTHROPIC_VERTEX_BASE_URL", prepare: prepareVertex,
	},
	{
		name: "azure", api: &responsesAPI, sells: "openai",
		keyVariables: []string{"AZURE_OPENAI_API_KEY"}, urlVariable: "AZURE_OPENAI_ENDPOINT", prepare: prepareAzure,
	},
	{
		name: "openrouter", api: &completionsAPI, defaultModel: "anthropic/claude-sonnet-5.5",
		keyVariables: []string{"OPENROUTER_API_KEY"}, keyPage: "https://openrouter.ai/settings/keys", defaultURL: "https://openrouter.ai/api/v1",
		prepare: func(s *server) error {
			s.api.list.path = "models/user" // the plain list answers to any key
			return nil
		},
	},
	{
		name: "deepseek", api: &completionsAPI, defaultModel: "deepseek-v4-pro", trainer: "deepseek-v4-flash",
		keyVariables: []string{"DEEPSEEK_API_KEY"}, keyPage: "https://platform.deepseek.com/api_keys", defaultURL: "https://api.deepseek.com/v1",
	},
	{
		name: "xai", api: &completionsAPI, defaultModel: "grok-4.5",
		keyVariables: []string{"XAI_API_KEY"}, keyPage: "https://console.x.ai", defaultURL: "https://api.x.ai/v1", prepare: withoutEffort,
	},
	{
		name: "mistral", api: &completionsAPI, defaultModel: "mistral-medium-latest",
		keyVariables: []string{"MISTRAL_API_KEY"}, keyPage: "https://console.mistral.ai/api-keys", defaultURL: "https://api.mistral.ai/v1", prepare: withoutEffort,
	},
	{
		name: "groq", api: &completionsAPI, defaultModel: "openai/gpt-oss-120b",
		keyVariables: []string{"GROQ_API_KEY"}, keyPage: "https://console.groq.com/keys", defaultURL: "https://api.groq.com/openai/v1", prepare: withoutEffort,
	},
	{
		name: "ollama", api: &ollamaAPI, local: true, keyVariables: []string{"OLLAMA_API_KEY"}, keyOptional: true,
		urlVariable: "OLLAMA_HOST", defaultURL: "http://localhost:" + ollamaPort, askWindow: ollamaWindow, prepare: prepareOllama,
	},
	{
		name: "llamacpp", api: &completionsAPI, local: true, keyVariables: []string{"LLAMA_API_KEY"}, keyOptional: true,
		defaultURL: "http://localhost:8080/v1", askWindow: llamaWindow,
	},
	{
		name: "vllm", api: &completionsAPI, local: true, keyVariables: []string{"VLLM_API_KEY"}, keyOptional: true,
		defaultURL: "http://localhost:8000/v1", askWindow: vllmWindow,
	},
	{
		name: "lmstudio", api: &completionsAPI, local: true, keyVariables: []string{"LM_API_TOKEN"}, keyOptional: true,
		defaultURL: "http://localhost:1234/v1", askWindow: lmStudioWindow,
	},
}

func prepareOpenAI(s *server) error {
	for header, variable := range map[string]string{"Openai-Organization": "OPENAI_ORG_ID", "Openai-Project": "OPENAI_PROJECT_ID"} {
		if value := s.env(variable); value != "" {
			s.header.Set(header, value)
		}
	}
	return nil
}

// prepareAzure leads from a resource's address, as the portal shows it, to its v1 API.
func prepareAzure(s *server) error {
	s.api.keyHeader = "Api-Key"
	if u, err := url.Parse(s.rawURL); err == nil && u.Host != "" {
		resource, _, _ := strings.Cut(strings.TrimSuffix(u.Path, "/")+"/", "/openai/")
		u.Path, u.RawQuery = strings.TrimSuffix(resource, "/")+"/openai/v1", ""
		s.rawURL = u.String()
	}
	return nil
}

// withoutEffort is for providers most of whose models refuse one.
func withoutEffort(s *server) error {
	s.api.guess = guessEffortless
	return nil
}

// Preset describes a built-in provider.
type Preset struct {
	Name string
	// KeyPage is where it hands out keys, or "".
	KeyPage string
	// URLVariable names the variable that gives its base URL, or is "".
	URLVariable string
	// Local says that the user runs its server.
	Local bool
	// Ready says that a key is all that it needs.
	Ready bool
}

// Presets returns the built-in providers.
func Presets() (presets []Preset) {
	for _, s := range services {
		presets = append(presets, Preset{s.name, s.keyPage, s.urlVariable, s.local, s.defaultModel != "" && s.defaultURL != ""})
	}
	return presets
}

// Names returns the built-in providers' names.
func Names() (names []string) {
	for _, s := range services {
		names = append(names, s.name)
	}
	return names
}

// programs stand where a provider's name does, and are not reached from here.
var programs = []string{"claude", "codex", "acp"}

// Reserved lists the programs, and the words of 'tutti models' and 'tutti login'.
var Reserved = append([]string{"test", "refresh", "mcp"}, programs...)

// IsOwnName reports whether a user's own provider may have that name.
func IsOwnName(name string) bool {
	return name != "" && len(name) <= 32 && name[0] >= 'a' && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-_") == "" &&
		!slices.Contains(Names(), name) && !slices.Contains(Reserved, name)
}

// Names returns the names of the built-in providers, and then of the user's own.
func (o Options) Names() []string {
	names := Names()
	for _, name := range slices.Sorted(maps.Keys(o.Providers)) {
		if o.Providers[name].Protocol != "" && IsOwnName(name) {
			names = append(names, name)
		}
	}
	return names
}

func (o Options) service(name string) (*service, error) {
	if i := slices.Index(Names(), name); i >= 0 {
		return services[i], nil
	}
	i := slices.Index(Protocols(), o.Providers[name].Protocol)
	if slices.Contains(programs, name) {
		return nil, errors.New("an installed program cannot be the trainer, or be probed; name a provider's model, as under learning.model")
	}
	if i < 0 && name == mock.Provider {
		return nil, errors.New("the only mock is " + mock.Ref + ", and it cannot be the trainer, or be probed")
	}
	if i < 0 || !IsOwnName(name) {
		return nil, fmt.Errorf("unknown provider %q; use one of %s", name, strings.Join(o.Names(), ", "))
	}
	own := &service{name: name, api: ownAPIs[i], keyOptional: true}
	if own.api == &ollamaAPI {
		own.askWindow = ollamaWindow
	}
	return own, nil
}

// Trainer returns a cheap model at the provider of ref or, if none is known, ref.
func Trainer(ref string) string {
	for _, s := range services {
		if id, ok := strings.CutPrefix(ref, s.name+"/"); ok {
			return s.name + "/" + cmp.Or(s.trainer, id)
		}
	}
	return ref
}
