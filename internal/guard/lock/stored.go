package lock

import (
	"path/filepath"
	"slices"

	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/guard"
)

// hubToken is the file of the hub's bearer token. Commands can reach the hub.
const hubToken = "hub.token" //nolint:gosec // a file's name

// storedKeys returns the files in which 'tutti login' and the hub keep keys.
func storedKeys(folders []string) (files []source) {
	for _, folder := range slices.Compact(slices.Clone(folders)) {
		logins := func() []secret {
			var v variables
			stored, _ := config.ReadKeys(folder) // no session starts with a mistake in the file
			for provider, key := range stored {
				v.conceal("stored "+provider+" key", key)
			}
			return v.secrets
		}
		token := func() []secret {
			var v variables
			v.conceal("hub token", readSmall(filepath.Join(folder, hubToken)))
			return v.secrets
		}
		files = append(files, source{path: filepath.Join(folder, config.KeyFile), read: logins}, source{path: filepath.Join(folder, hubToken), read: token})
	}
	return files
}

// keyFiles returns where those keys really are. Hiding their folder is not
// enough: it may be the root or be re-opened, and the file may be a link.
func keyFiles(folders []string, resolver guard.Resolver) (files []string) {
	for _, folder := range folders {
		for _, name := range []string{config.KeyFile, hubToken, "mcp-logins"} {
			if file := filepath.Join(folder, name); exists(file) {
				files = append(files, file)
			}
		}
	}
	return landings(resolver.Follow(files...))
}
