package main

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	legalFile = regexp.MustCompile(`(?i)^(.*[-_])?(licen[cs]e|copying|notice|patents)([-_][^.]*)?(\.(md|txt))?$`)
	// permissive has words of the MIT, BSD, ISC and Apache licences, which ask only for these notices.
	permissive = regexp.MustCompile(`(?i)permission is hereby granted, free of charge|redistribution and use in source and binary|` +
		`permission to use, copy, modify, and(/or)? distribute|apache license`)
)

// notices returns the licence and notice files of every module that is linked
// on any system. It fails for a module whose terms a person has to read first.
func notices() ([]byte, error) {
	modules, err := linked()
	if err != nil {
		return nil, err
	}
	out := bytes.NewBufferString("tutti is built with the software below, under these terms.\n")
	for _, module := range slices.Sorted(maps.Keys(modules)) {
		known := false
		for _, path := range slices.Sorted(maps.Keys(modules[module])) {
			text, err := os.ReadFile(modules[module][path])
			if err != nil {
				return nil, err
			}
			known = known || permissive.Match(bytes.Join(bytes.Fields(text), []byte(" ")))
			fmt.Fprintf(out, "\n%s\n%s: %s\n\n%s\n", strings.Repeat("=", 78), module, path, bytes.TrimSpace(text))
		}
		if !known {
			return nil, fmt.Errorf("%s has no MIT, BSD, ISC or Apache licence; read its terms before you link it", module)
		}
	}
	return out.Bytes(), nil
}

// linked maps each module to its legal files, by their names in it: those of
// every folder from a linked package's up to the module's own.
func linked() (map[string]map[string]string, error) {
	const format = `{{with .Module}}{{if not .Main}}{{.Path}} {{.Version}}	{{.Dir}}	{{$.Dir}}{{end}}{{else}}Go	{{.Root}}	{{.Dir}}{{end}}`
	modules := map[string]map[string]string{}
	for _, system := range []string{"linux", "darwin", "windows"} {
		list := exec.Command("go", "list", "-deps", "-f", format, "github.com/tutti/tutti/cmd/tutti")
		list.Env, list.Stderr = append(os.Environ(), "GOOS="+system, "CGO_ENABLED=0"), os.Stderr
		packages, err := list.Output()
		if err != nil {
			return nil, fmt.Errorf("go list: %w", err)
		}
		for line := range strings.Lines(string(packages)) {
			fields := strings.Split(strings.TrimSpace(line), "\t")
			module, root := fields[0], fields[1]
			if modules[module] == nil {
				modules[module] = map[string]string{}
			}
			for dir := fields[2]; len(dir) >= len(root); dir = filepath.Dir(dir) {
				entries, err := os.ReadDir(dir)
				if err != nil {
					return nil, err
				}
				for _, entry := range entries {
					if path := filepath.Join(dir, entry.Name()); !entry.IsDir() && legalFile.MatchString(entry.Name()) {
						modules[module][filepath.ToSlash(path[len(root)+1:])] = path
					}
				}
			}
		}
	}
	return modules, nil
}
