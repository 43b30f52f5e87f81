package config

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tutti/tutti/internal/config/userfile"
)

// SaveServer sets the model, and any base URL for its provider, in the user's file, and
// leaves every other line as it is. If the file is written in a way that this
// would change anything else, it stays untouched.
func SaveServer(places Places, ref, baseURL string) error {
	name, _, _ := strings.Cut(ref, "/")
	home := userfile.Own(places.Home)
	parse := func(text string) (Config, error) {
		l := &loader{config: Default(), places: places}
		l.config.Providers = map[string]Provider{}
		fields, err := userfile.ParseYAML(home.Path(fileName), text)
		if err == nil {
			err = l.applyFile(&file{fields: fields, apply: (*loader).apply}, user)
		}
		return l.config, err
	}
	return update(places.Home, fileName, false, func() (string, error) {
		text, err := readWhole(home, fileName)
		if err != nil {
			return "", err
		}
		want, err := parse(text)
		if err != nil {
			return "", err
		}
		byHand := "set model to " + ref
		want.Model, text = ref, put(text, ref, "model")
		if baseURL != "" {
			server := want.Providers[name]
			server.BaseURL, byHand = baseURL, byHand+", and base_url under providers and "+name
			want.Providers[name], text = server, put(text, baseURL, "providers", name, "base_url")
		}
		if got, err := parse(text); err != nil || !reflect.DeepEqual(got, want) {
			return "", fmt.Errorf("%s cannot be changed safely; in it, %s", home.Path(fileName), byHand)
		}
		if old, _ := os.ReadFile(home.Path(fileName)); bytes.ContainsRune(old, '\r') { // a new file has none
			text = strings.ReplaceAll(text, "\n", "\r\n")
		}
		return text, nil
	})
}

// put edits YAML text so that the nested keys lead to value. The caller checks
// the outcome: anchors and values of several lines can mislead it.
func put(text, value string, keys ...string) string {
	fields, _ := userfile.ParseYAML("", text)
	var lines []string
	for line := range strings.Lines(text) {
		lines = append(lines, strings.TrimSuffix(line, "\n")+"\n")
	}
	value = scalar(value)
	at, indent := len(lines), ""
	for ; ; keys = keys[1:] {
		if len(fields) > 0 {
			indent = indentOf(lines[fields[0].Line-1])
		}
		i := slices.IndexFunc(fields, func(f userfile.Field) bool { return strings.EqualFold(f.Key, keys[0]) })
		if i < 0 {
			break
		}
		at, indent, fields = fields[i].Line, indent+"  ", fields[i].Fields
		line, key := &lines[at-1], `(?i)(\b`+keys[0]+`["']?\s*:)`
		if len(keys) == 1 {
			const oldValue = `([ \t]+("[^"]*"|'[^']*'|[^\s,}#][^\s,}]*))?`
			*line = regexp.MustCompile(key+oldValue).ReplaceAllString(*line, "$1 "+strings.ReplaceAll(value, "$", "$$"))
			return strings.Join(lines, "")
		}
		brace := regexp.MustCompile(key + `\s*\{`).FindStringIndex(*line)
		if brace != nil && !slices.ContainsFunc(fields, func(f userfile.Field) bool { return strings.EqualFold(f.Key, keys[1]) }) {
			entry := strings.Join(keys[1:], ": {") + ": " + value + strings.Repeat("}", len(keys)-2)
			if len(fields) > 0 {
				entry += ", "
			}
			*line = (*line)[:brace[1]] + entry + (*line)[brace[1]:]
			return strings.Join(lines, "")
		}
	}
	block := indent + keys[0] + ":"
	for _, key := range keys[1:] {
		indent += "  "
		block += "\n" + indent + key + ":"
	}
	return strings.Join(slices.Insert(lines, at, block+" "+value+"\n"), "")
}

func indentOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " "))] }

// scalar quotes text unless YAML surely reads it as it stands.
func scalar(text string) string {
	if plain, _ := regexp.MatchString(`^[a-z]+[-/:][\w./:@+-]*\w$`, text); plain {
		return text
	}
	return strconv.Quote(text)
}

// update gives a file in the home the text that compose returns. Writers take
// turns, compose included.
func update(home, name string, secret bool, compose func() (string, error)) error {
	return userfile.Locked(home, func() error {
		text, err := compose()
		if err != nil {
			return err
		}
		return userfile.Write(filepath.Join(home, name), text, secret)
	})
}
