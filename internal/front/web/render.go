package web

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"html/template"
	"io"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	texttemplate "text/template"
	"time"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/view"
)

// shownBytes and shownLines bound one output or patch in a conversation.
const shownBytes, shownLines = 32 << 10, 400

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"markdown": markdown, "code": code, "diffs": diffs, "spans": spans, "graph": graphOf,
		"clip": clip, "line": line, "lines": lines, "ago": ago, "body": body, "icon": icon, "figure": figure, "byProvider": byProvider,
		"project": filepath.Base, "segment": url.PathEscape, "join": strings.Join,
		"deed": view.DeedOf, "count": view.Count, "tokens": view.Tokens, "cacheHits": view.CacheHits,
		"progress": view.Progress, "stepName": view.StepName, "stepNews": view.StepNews, "modeEffect": view.ModeEffect,
		"status":  func(status any) string { return view.Status(tutti.Status(fmt.Sprint(status))) },
		"now":     time.Now,
		"efforts": func() []string { return tutti.Efforts },
		"list":    func(items ...any) []any { return items },
	}).ParseFS(embedded, "templates/*.html"))
})

// render escapes by the template, and then writes out what could hide or reorder text.
func render(name string, data any) (template.HTML, error) {
	var b strings.Builder
	err := templates().ExecuteTemplate(&b, name, data)
	return template.HTML(view.Safe(b.String())), err
}

func respond(w http.ResponseWriter, status int, name string, data any) error {
	html, err := render(name, data)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, string(html)) // the browser has gone
	return nil
}

func clip(text string) string {
	head, more := view.Head(text, shownLines, shownBytes)
	if more > 0 {
		return fmt.Sprintf("%s\n… %s more; 'tutti show --full' prints all", head, view.Count(more, "line"))
	}
	return head
}

// line is the start of a text, for a row that the browser cuts to fit.
func line(text string) string {
	head, _ := view.Head(strings.TrimSpace(text), 8, 300)
	return strings.Join(strings.Fields(head), " ")
}

func lines(text string) int { return strings.Count(text, "\n") + 1 }

func ago(t time.Time) string {
	switch since := time.Since(t); {
	case t.IsZero():
		return "never"
	case since < time.Minute:
		return "now"
	case since < time.Hour:
		return fmt.Sprintf("%dm", since/time.Minute)
	case since < 24*time.Hour:
		return fmt.Sprintf("%dh", since/time.Hour)
	case since < 30*24*time.Hour:
		return fmt.Sprintf("%dd", since/(24*time.Hour))
	}
	return t.Local().Format("Jan 2006")
}

// figure writes a count in three or four digits.
func figure(n int) string {
	switch {
	case n >= 1e6:
		return fmt.Sprintf("%.1fM", float64(n)/1e6)
	case n >= 1e4:
		return fmt.Sprintf("%dk", n/1e3)
	}
	return fmt.Sprint(n)
}

func byProvider(models []tutti.ModelInfo) map[string][]string {
	ids := map[string][]string{}
	for _, m := range models {
		provider, id, _ := strings.Cut(m.Ref, "/")
		ids[provider] = append(ids[provider], id)
	}
	return ids
}

// body writes names and values as what a control posts. Its JSON is ASCII, which render leaves alone.
func body(pairs ...any) (string, error) {
	fields := map[string]any{}
	for i := 0; i+1 < len(pairs); i += 2 {
		fields[fmt.Sprint(pairs[i])] = pairs[i+1]
	}
	data, err := json.Marshal(fields)
	return url.PathEscape(string(data)), err
}

func icon(name string) template.HTML {
	return template.HTML(`<svg class="icon" aria-hidden="true"><use href="#i-` + template.HTMLEscapeString(name) + `"/></svg>`)
}

// share is a part of a whole, as an SVG length.
func share(part, whole float64) string { return fmt.Sprintf("%.2f%%", 100*part/cmp.Or(whole, 1)) }

// causeOf strips an error of the places in templates that it came through.
func causeOf(err error) error {
	for {
		inner, ok := errors.AsType[texttemplate.ExecError](err)
		if !ok || errors.Unwrap(inner.Err) == nil {
			return err
		}
		err = errors.Unwrap(inner.Err)
	}
}
