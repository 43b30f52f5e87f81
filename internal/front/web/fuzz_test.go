package web

import (
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"
)

// FuzzMarkdown checks that a model's text makes no tag, attribute or link that
// could act, and no page far larger than itself.
func FuzzMarkdown(f *testing.F) {
	f.Add("# a\n<script>x</script>\n\n[b](javascript:c) ![d](https://x.invalid/\"e) <https://x.invalid>\n- [x] f\n\ng|h\n-|-\n```html\n<i onclick=j>\n```")
	f.Add("[a]: https://x.invalid/" + strings.Repeat("b", 8000) + "\n\n" + strings.Repeat("[a]\n", 2000))
	f.Add(strings.Repeat("a|", 1000) + "\n" + strings.Repeat("-|", 1000) + "\n" + strings.Repeat("b\n", 1000))
	tags := strings.Fields("p br hr a em strong del code pre span blockquote ol ul li table thead tbody tr td h3 h4 h5 h6")
	f.Fuzz(func(t *testing.T, text string) {
		page := string(markdown(text))
		if len(page) > 2<<20+100*len(text) {
			t.Fatalf("%d bytes became %d", len(text), len(page))
		}
		for tokens := html.NewTokenizer(strings.NewReader(page)); tokens.Next() != html.ErrorToken; {
			token := tokens.Token()
			if token.Type != html.TextToken && !slices.Contains(tags, token.Data) {
				t.Fatalf("it made %v", token)
			}
			for _, a := range token.Attr {
				scheme, _, _ := strings.Cut(strings.ToLower(a.Val), ":")
				if !slices.Contains([]string{"class", "start", "target", "rel", "title"}, a.Key) && (a.Key != "href" || !slices.Contains([]string{"http", "https", "mailto"}, scheme)) {
					t.Fatalf("it made %v", token)
				}
			}
		}
	})
}
