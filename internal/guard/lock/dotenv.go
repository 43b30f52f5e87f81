package lock

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/tutti/tutti/internal/excerpt"
	shape "github.com/tutti/tutti/internal/secret"
)

// The search for a project's .env files reaches apps/web/.env, and lists so many folders at most.
const dotenvDepth, dotenvFolders = 2, 200

// longestName bounds how much a mark can lengthen a result.
const longestName = 64

// dotenvs returns the files that builds must read, and so no sandbox can hide,
// but whose secrets no model has to see.
func dotenvs(config Config) (files []source) {
	if config.Project == "" {
		return nil
	}
	for _, path := range findDotenvs(config) {
		files = append(files, source{path: path, read: func() []secret { return secretsIn(readSmall(path), config.KeepEnv) }})
	}
	return files
}

func findDotenvs(config Config) []string {
	root := config.Project
	paths := []string{filepath.Join(root, ".env"), filepath.Join(root, ".env.local")} // they may be made later
	others := []string{filepath.Join(config.UserHome, ".gradle", "gradle.properties")}
	for _, dir := range findGit(root).dirs {
		others = append(others, filepath.Join(dir, "config"))
	}
	paths = append(paths, slices.DeleteFunc(others, func(path string) bool { return !exists(path) })...)
	for folders, i := []string{root}, 0; i < min(len(folders), dotenvFolders); i++ {
		entries, _ := os.ReadDir(folders[i]) // nor can a command list it
		deeper := strings.Count(folders[i][len(root):], string(filepath.Separator)) < dotenvDepth
		for _, entry := range entries {
			switch name := entry.Name(); {
			case !entry.IsDir() && isDotenv(name) && !slices.Contains(paths, filepath.Join(folders[i], name)):
				paths = append(paths, filepath.Join(folders[i], name))
			case entry.IsDir() && deeper && name[0] != '.' && !slices.Contains([]string{"node_modules", "vendor", "testdata"}, name):
				folders = append(folders, filepath.Join(folders[i], name))
			}
		}
	}
	return paths
}

func isDotenv(name string) bool {
	return (strings.HasPrefix(name, ".env") || strings.HasSuffix(name, ".env") || name == ".npmrc" || name == ".dev.vars") &&
		!shows(name, []string{"example", "sample", "template", "dist", "test"})
}

// secretsIn reads lines of NAME=value. It is choosier than with the environment:
// a value such as "development" or "postgres" is all over a project's code.
func secretsIn(text string, keep []string) (found []secret) {
	inKey := false // between the first and the last line of a private key
	for line := range strings.Lines(strings.TrimPrefix(text, "\uFEFF")) {
		if strings.Contains(line, "PRIVATE KEY-----") {
			inKey = !strings.Contains(line, "-----END")
		} else if part := strings.TrimSpace(line); inKey && len(part) >= 16 {
			found = append(found, secret{"private key", part})
		}
		name, value, _ := strings.Cut(line, "=")
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		name = name[strings.LastIndexAny(name, " \t#:")+1:] // less export, a comment's mark or npm's registry
		if value != "" && strings.ContainsAny(value[:1], `"'`) {
			value, _, _ = strings.Cut(value[1:], value[:1])
		} else {
			value, _, _ = strings.Cut(value, " #")
		}
		if part := embeddedSecret(value); part != "" {
			value = part
		} else if !shape.IsToken(value) && (!shape.IsName(name) || strings.Contains(value, "://") || strings.IndexAny(value, "./~") == 0 && exists(filepath.Dir(value))) {
			continue
		}
		generated := strings.ContainsFunc(value, unicode.IsDigit) && strings.ContainsFunc(value, unicode.IsLetter) || len(value) >= 32
		if len(value) >= 8 && (generated || shape.IsToken(value)) && value[0] != '$' && !inKey && !matchesAny(keep, name) {
			found = append(found, secret{excerpt.Line(name, longestName), value})
		}
	}
	return found
}
