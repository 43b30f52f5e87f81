package config

import (
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tutti/tutti/internal/config/userfile"
	"github.com/tutti/tutti/internal/model/provider"
)

// KeyFile is the file in the home that holds the stored keys.
const KeyFile = "keys.yaml"

const keyFileHeading = "# Secret. Written by 'tutti login'; keep it out of version control.\n"

// ownPrefix starts the line of a provider of the user's own, so that a mistyped
// name of a built-in one is still a mistake.
const ownPrefix = "own."

// IsKey reports whether text is one word of ASCII, as a header needs.
func IsKey(text string) bool { return provider.IsKey(text) }

// ReadKeys returns the stored keys by provider. No error quotes the file.
func ReadKeys(home string) (map[string]string, error) {
	text, err := readWhole(userfile.Own(home), KeyFile)
	if err != nil || text == "" {
		return nil, err
	}
	place := userfile.Field{Path: filepath.Join(home, KeyFile)}
	mistake := func(problem string) error {
		return place.Errorf("%s; mend it, or delete the file and run 'tutti login'", problem)
	}
	fields, err := userfile.ParseYAML(place.Path, text)
	if syntax, ok := errors.AsType[*userfile.Error](err); ok {
		place.Line = syntax.Line
	}
	if err != nil {
		return nil, mistake("each line must be 'PROVIDER: KEY', with a plain space and each provider once")
	}
	keys := map[string]string{}
	for _, field := range fields {
		place.Line = field.Line
		switch name, own := strings.CutPrefix(strings.ToLower(field.Key), ownPrefix); {
		case own && !provider.IsOwnName(name), !own && !slices.Contains(provider.Names(), name):
			return nil, mistake("the provider is not one of " + strings.Join(provider.Names(), ", ") + ", or " + ownPrefix + "NAME")
		case field.Kind == userfile.Empty:
		case keys[name] != "":
			return nil, mistake("a second key for " + name)
		case !IsKey(field.Text):
			return nil, mistake("the key for " + name + " is not one word of plain characters")
		default:
			keys[name] = field.Text
		}
	}
	return keys, nil
}

// StoreKey stores a provider's key or, given "", removes it.
func StoreKey(home, name, key string) error {
	return update(home, KeyFile, true, func() (string, error) {
		stored, err := ReadKeys(home)
		keys, text := with(stored, name, key), keyFileHeading
		for _, owner := range slices.Sorted(maps.Keys(keys)) {
			if value := keys[owner]; value != "" {
				if provider.IsOwnName(owner) {
					owner = ownPrefix + owner
				}
				text += owner + ": " + scalar(value) + "\n"
			}
		}
		return text, err
	})
}
