package lock

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	shape "github.com/tutti/tutti/internal/secret"
)

// variables is the environment, sorted by who may see what.
type variables struct {
	values           map[string]string
	locked, unlocked []string
	// withheld names the secret variables that locked commands go without.
	withheld []string
	secrets  []secret
}

type secret struct{ name, value string }

func (v *variables) get(name string) string { return v.values[name] }

func sortVariables(config Config) *variables {
	// An empty list must not be nil, which would make a command inherit all.
	v := &variables{values: make(map[string]string, len(config.Environ)), locked: []string{}, unlocked: []string{}}
	var keys []string
	for _, file := range storedKeys(config.Hidden) {
		for _, key := range file.read() {
			v.secrets, keys = append(v.secrets, key), append(keys, key.value)
		}
	}
	for _, entry := range config.Environ {
		name, value, _ := strings.Cut(entry, "=")
		v.values[name] = value
		if slices.Contains(config.Keys, name) && v.conceal(name, value) {
			keys = append(keys, value)
		}
	}
	for _, entry := range config.Environ {
		name, value, _ := strings.Cut(entry, "=")
		if slices.Contains(config.Keys, name) || slices.ContainsFunc(keys, func(key string) bool { return strings.Contains(value, key) }) {
			continue
		}
		v.unlocked = append(v.unlocked, entry)
		whole, part := isSecretName(name) || shape.IsToken(value), embeddedSecret(value)
		if whole && !isPath(value) {
			v.conceal(name, value)
		}
		v.conceal(name, part)
		if (whole || part != "" && !isBuildSetting(name)) && !matchesAny(config.KeepEnv, name) {
			v.withheld = append(v.withheld, name)
		} else {
			v.locked = append(v.locked, entry)
		}
	}
	v.locked, v.unlocked = slices.Clip(v.locked), slices.Clip(v.unlocked)
	return v
}

// conceal has a value redacted, unless ordinary text might hold it too.
func (v *variables) conceal(name, value string) bool {
	mixed := strings.ContainsFunc(value, unicode.IsDigit) && strings.ContainsFunc(value, unicode.IsLetter)
	distinct := len(value) >= 12 || len(value) >= 8 && mixed
	if distinct {
		v.secrets = append(v.secrets, secret{name, value})
	}
	return distinct
}

// secretFiles returns the files that withheld variables name.
func (v *variables) secretFiles() (files []string) {
	for _, name := range v.withheld {
		if file := v.get(name); filepath.IsAbs(file) {
			if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() {
				files = append(files, file)
			}
		}
	}
	return files
}

var (
	secretWords = []string{"KEY", "KEYS", "PASS", "PWD", "PAT", "AUTH", "CREDS", "DSN", "JWT", "COOKIE", "WEBHOOK"}
	// secretEndings may end a longer word, as in PGPASSWORD.
	secretEndings = []string{"TOKEN", "SECRET", "SECRETS", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL", "CREDENTIALS", "APIKEY", "ACCESSKEY", "PRIVATEKEY"}
	secretNames   = []string{"BW_SESSION", "OP_SESSION*", "GPG_AGENT_INFO", "SSHPASS"}
	// buildSettings are kept even with a password inside: builds fail without them.
	buildSettings = []string{"*PROXY", "*REGISTRY*", "*REGISTRIES*", "*INDEX*", "*MIRROR*", "GIT_CONFIG_*"}
)

func isSecretName(name string) bool {
	name = strings.ToUpper(name)
	if name == "PWD" || strings.HasPrefix(name, "GIT_CONFIG_KEY_") {
		return false
	}
	for word := range strings.FieldsFuncSeq(name, func(r rune) bool { return !unicode.IsLetter(r) }) {
		if slices.Contains(secretWords, word) || slices.ContainsFunc(secretEndings, func(end string) bool { return strings.HasSuffix(word, end) }) {
			return true
		}
	}
	return matchesAny(secretNames, name)
}

func isBuildSetting(name string) bool { return matchesAny(buildSettings, strings.ToUpper(name)) }

// isPath tells the place of a secret from a secret that starts with a slash.
func isPath(value string) bool {
	dir := filepath.Dir(value)
	return filepath.IsAbs(value) && dir != filepath.Dir(dir) && exists(dir)
}

// embeddedSecret returns the password of a URL in value, or the proof in an
// authorization header.
func embeddedSecret(value string) string {
	for _, url := range strings.Split(value, "://")[1:] {
		authority, _, _ := strings.Cut(url, "/")
		if at := strings.LastIndex(authority, "@"); at >= 0 {
			if _, password, ok := strings.Cut(authority[:at], ":"); ok {
				return password
			}
			if shape.IsToken(authority[:at]) {
				return authority[:at]
			}
		}
	}
	if fields := strings.Fields(value); len(fields) > 1 && strings.Contains(strings.ToLower(value), "authorization") {
		return fields[len(fields)-1]
	}
	return ""
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matches, _ := path.Match(pattern, name) // a malformed pattern matches nothing
		return matches
	})
}
