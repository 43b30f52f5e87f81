package config

import (
	"cmp"
	"maps"
	"net/http"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/tutti/tutti/internal/config/userfile"
	"github.com/tutti/tutti/internal/model/provider"
)

// Provider adjusts or adds a provider. Zero fields are not set.
type Provider struct {
	BaseURL           string
	RequestsPerMinute int
	MaxConcurrent     int
	// Protocol makes it a provider of the user's own.
	Protocol string
	// KeyEnv names the variable that holds the key. KeyCommand prints the key.
	KeyEnv, KeyCommand string
	// Headers go with every request. In a value, ${NAME} is a variable's.
	Headers map[string]string
	// Region is for bedrock and vertex, Profile for bedrock, and Project for vertex.
	Region, Profile, Project string
}

// Model adjusts or adds a catalogue entry. Zero fields are not set.
type Model struct {
	// Window and MaxOutput are in tokens.
	Window, MaxOutput int
	// Prices are in dollars per million tokens; one that points to 0 is free.
	Input, Output, CacheRead, CacheWrite *float64
}

func (p *Provider) settings() []setting {
	protocol := choice("protocol", &p.Protocol, append([]string{""}, provider.Protocols()...)...)
	protocol.level = nil // none is safer than another
	word := func(key, wants string, field *string, valid func(string) bool) setting {
		return guarded(bind(key, wants, field, verbatim, func(text string) bool { return text == "" || valid(text) }))
	}
	return []setting{
		guarded(baseURL("base_url", &p.BaseURL)),
		guarded(zeroLifts(count("requests_per_minute", &p.RequestsPerMinute, 0))),
		guarded(zeroLifts(count("max_concurrent", &p.MaxConcurrent, 0))),
		guarded(protocol),
		guarded(keyVariable("key_env", &p.KeyEnv)),
		guarded(prose("key_command", &p.KeyCommand)),
		word("region", "a region, such as us-east-1", &p.Region, provider.IsLabel),
		word("profile", "the name of an AWS profile", &p.Profile, provider.IsKey),
		word("project", "the id of a Google Cloud project", &p.Project, provider.IsKey),
	}
}

func keyVariable(key string, field *string) setting {
	return bind(key, "the name of a variable in capitals, such as GATEWAY_KEY", field, verbatim, isCapitals)
}

func isCapitals(text string) bool {
	return strings.Trim(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == ""
}

func (m *Model) settings() []setting {
	return []setting{
		guarded(tokens("window", &m.Window)),
		guarded(tokens("max_output", &m.MaxOutput)),
		guarded(price("input", &m.Input)),
		guarded(price("output", &m.Output)),
		guarded(price("cache_read", &m.CacheRead)),
		guarded(price("cache_write", &m.CacheWrite)),
	}
}

func (l *loader) readProviders(section userfile.Field) error {
	lines := map[string]int{}
	return eachChild(section, func(entry userfile.Field) error {
		name := strings.ToLower(strings.TrimPrefix(entry.Key, section.Key+"."))
		if first, ok := lines[name]; ok {
			return entry.Duplicate(first)
		}
		lines[name] = entry.Line
		p := l.config.Providers[name]
		if err := checkProviderName(name, entry, p); err != nil {
			return err
		}
		settings := p.settings()
		err := eachChild(entry, func(field userfile.Field) error {
			key := strings.TrimPrefix(field.Key, entry.Key+".")
			s, known := find(settings, key)
			switch {
			case key == "headers":
				return l.readHeaders(field, &p)
			case !known:
				return unknownKey(field, append(keysUnder(settings, ""), "headers"))
			case key == "key_env" && !isCapitals(field.Text): // it is not quoted: it may be the key
				return field.Errorf("%s is not a variable's name; use %s, or store the key with 'tutti login %s'", field.Key, s.wants, name)
			case key == "region" && name != "bedrock" && name != "vertex", key == "profile" && name != "bedrock", key == "project" && name != "vertex":
				return field.Errorf("%s means nothing to %s; remove it", key, name)
			}
			return l.set(s, field)
		})
		if !reflect.ValueOf(p).IsZero() {
			l.config.Providers = with(l.config.Providers, name, p)
		}
		return err
	})
}

// checkProviderName judges an entry by what it says, also where that waits for trust.
func checkProviderName(name string, entry userfile.Field, known Provider) error {
	says := func(key string) bool {
		return slices.ContainsFunc(entry.Fields, func(f userfile.Field) bool { return f.Key == key && f.Text != "" })
	}
	switch builtIn := slices.Contains(provider.Names(), name); {
	case builtIn && says("protocol"):
		return entry.Errorf("%s is a built-in provider, with a protocol of its own; give yours another name", name)
	case builtIn:
	case slices.Contains(provider.Reserved, name):
		return entry.Errorf("the name %s is reserved; give your provider another", name)
	case !provider.IsOwnName(name):
		return entry.Errorf("%q is not a valid name under providers; use up to 32 letters, digits, - and _, the first a letter", name)
	case known.Protocol == "" && (!says("protocol") || !says("base_url")):
		return entry.Errorf("%q is not a valid name under providers; use one of %s, or give a provider of your own a protocol and a base_url",
			name, strings.Join(provider.Names(), ", "))
	}
	return nil
}

// readHeaders never quotes a value in an error: it may be a key.
func (l *loader) readHeaders(section userfile.Field, p *Provider) error {
	return eachChild(section, func(field userfile.Field) error {
		name := http.CanonicalHeaderKey(strings.TrimPrefix(field.Key, section.Key+"."))
		switch {
		case name == "" || strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz0123456789-_.") != "":
			return field.Errorf("a name under %s is not a header's; use letters, digits and -", section.Key)
		case field.Kind != userfile.Scalar || strings.ContainsFunc(field.Text, isUnprintable):
			return field.Errorf("%s must be one line of text", field.Key)
		}
		if l.admits(field, field.Text) {
			p.Headers = with(maps.Clone(p.Headers), name, field.Text)
		}
		return nil
	})
}

func (l *loader) readModels(section userfile.Field) error {
	lines := map[string]int{}
	return eachChild(section, func(entry userfile.Field) error {
		name := foldProvider(strings.TrimPrefix(entry.Key, section.Key+"."))
		if !isModelName(name) || strings.ContainsFunc(name, isUnprintable) {
			return entry.Errorf("%q is not a valid name under models; use PROVIDER/ID", name)
		}
		if first, ok := lines[name]; ok {
			return entry.Duplicate(first)
		}
		lines[name] = entry.Line
		m := l.config.Models[name]
		settings := m.settings()
		err := eachChild(entry, func(field userfile.Field) error {
			if s, ok := find(settings, strings.TrimPrefix(field.Key, entry.Key+".")); ok {
				return l.set(s, field)
			}
			return unknownKey(field, keysUnder(settings, ""))
		})
		if m != l.config.Models[name] {
			l.config.Models = with(l.config.Models, name, m)
		}
		return err
	})
}

func (c Config) validateProviders() error {
	for name, provider := range c.Providers {
		if err := validate("providers."+name+".", provider.settings()); err != nil {
			return err
		}
	}
	for name, model := range c.Models {
		if err := validate("models."+name+".", model.settings()); err != nil {
			return err
		}
	}
	return nil
}

// RegistryOptions returns the settings that concern models, as a registry takes
// them. environ is for key commands.
func (c Config) RegistryOptions(places Places, environ []string, getenv func(string) string) provider.Options {
	opts := provider.Options{
		Getenv: getenv, Environ: environ, Cache: filepath.Join(places.Home, "models"), Effort: c.Effort, Stall: c.Requests.Stall,
		Patience:  max(c.Requests.Patience, time.Nanosecond), // to the registry, zero means its default
		Providers: map[string]provider.Endpoint{}, Models: map[string]provider.Info{},
	}
	for name, p := range c.Providers {
		opts.Providers[name] = provider.Endpoint(p)
	}
	for ref, m := range c.Models {
		opts.Models[ref] = provider.Info(m)
	}
	return opts
}

// KeyVariables names the variables of keys that commands go without, beyond
// provider.KeyVariables: those of every other provider, unless sandbox.env lists them.
func (c Config) KeyVariables() []string {
	return slices.DeleteFunc(c.RegistryOptions(Places{}, nil, nil).OtherKeyVariables(), func(name string) bool {
		return slices.Contains(c.Sandbox.Env, name)
	})
}

// Trainer returns the model that learns from, and sums up for, one on ref.
func (c Config) Trainer(ref string) string { return cmp.Or(c.Learning.Model, provider.Trainer(ref)) }
