package fetch

import (
	"fmt"
	"strings"
	"testing"
)

// FuzzHTML checks that no page grows far beyond its size.
func FuzzHTML(f *testing.F) {
	f.Add(`<h1>a</h1><ul><li><a href="b">c</a><pre><code class="language-go">d</code></pre></ul><blockquote><img src="data:x" alt=y>`)
	f.Add(`<table><tr><th colspan=2>a<tr><td rowspan=3>b<td>c</table><ol start=9><li>d`)
	f.Fuzz(func(t *testing.T, source string) {
		if text, _ := markdown(t.Context(), source, "https://x.invalid/"); len(text) > 4<<20+50*len(source) {
			t.Errorf("%d bytes became %d", len(source), len(text))
		}
	})
}

func TestAPageThatWouldExplodeComesAsItsText(t *testing.T) {
	var styles string
	for i := range 400 {
		styles += fmt.Sprintf("<b id=%d>", i)
	}
	for name, source := range map[string]string{
		"spans":        "<table><tr><th>a<tr><td colspan=999999999 rowspan=999999999>b</table>",
		"short rows":   "<table><tr>" + strings.Repeat("<th>a", 3000) + strings.Repeat("<tr><td>b", 3000),
		"quotes":       strings.Repeat("<blockquote>", 400) + strings.Repeat("a<br>", 5000),
		"open styles":  "<p>" + styles + strings.Repeat("<p>a", 10_000),
		"an open link": "<p><a href=" + strings.Repeat("x", 100_000) + ">" + strings.Repeat("<p>a", 10_000),
	} {
		text, err := markdown(t.Context(), "<script>hidden</script>first &amp;  words"+source, "https://x.invalid/")
		if err != nil || !strings.Contains(text, "text alone.]\nfirst & words\n") || len(text) > len(source)+100 {
			t.Errorf("%s: %d bytes, %.100q: %v", name, len(text), text, err)
		}
	}
	ordinary := strings.Repeat(`<div><ul><li><a href="/a/b">some words</a><ul><li><b>more</b></ul></ul><table><tr><td colspan=2>a<tr><td>b<td>c</table></div>`, 300)
	if text, _ := markdown(t.Context(), ordinary, "https://x.invalid/"); !strings.Contains(text, "[some words](https://x.invalid/a/b)") {
		t.Errorf("an ordinary page gave %.100q", text)
	}
}
