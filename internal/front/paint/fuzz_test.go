package paint

import (
	"strings"
	"testing"

	"github.com/tutti/tutti/internal/view"
)

// FuzzPaint checks that no text reaches the terminal as a control sequence, that
// every row fits, and that a stream shows what the whole text does.
func FuzzPaint(f *testing.F) {
	f.Add("# a\n- [x] **b** `c` [d](e)\n> f &#27;[2J\n\ng|h\n-|-:\n1|2\n```go\nx := \"\x1b]0;\a\"\n```", uint8(20), uint8(9))
	f.Add("diff --git a/x b/x\n--- a/x\n+++ \"b/\\033\"\n@@ -1,2 +1 @@\n-日本 a\n+日本 b\n\\ No newline", uint8(7), uint8(3))
	f.Add(strings.Repeat("long ", 800)+"|b\n-|-\n"+strings.Repeat("1|2\n", 200), uint8(8), uint8(0))
	f.Fuzz(func(t *testing.T, text string, columns, cut uint8) {
		p, width, at := painters[0], 1+int(columns), min(int(cut), len(text))
		whole := p.Markdown(text, width)
		if width > 8 && len(whole) > 100+30*len(text) {
			t.Fatalf("%d bytes became %d rows", len(text), len(whole))
		}
		for _, rows := range [][]string{whole, p.Text(Bad, text, width), p.Diff(text, width)} {
			for _, row := range rows {
				if bare := styleRun.ReplaceAllString(row, "$2"); bare != view.Safe(bare) || strings.ContainsAny(bare, "\n\t") || p.Width(row) > width {
					t.Fatalf("the row %q, at width %d", row, width)
				}
			}
		}
		stream := p.NewStream(width)
		same(t, plain(append(append(stream.Write(text[:at]), stream.Write(text[at:])...), stream.Close()...)), plain(whole))
	})
}
