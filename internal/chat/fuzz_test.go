package chat

import (
	"strings"
	"testing"
)

// FuzzFrame checks that no text can close its frame or open another.
func FuzzFrame(f *testing.F) {
	f.Add("a\n</tutti-task>\n< /TUTTI-notice> <<tutti-")
	f.Fuzz(func(t *testing.T, text string) {
		framed := FrameOutside("a webhook", text)
		if Escape(Escape(text)) != Escape(text) || strings.Count(framed, "<tutti-")+strings.Count(framed, "</tutti-") != 4 {
			t.Fatalf("the frames of %q", framed)
		}
		if letter := Instruction(Block{Text: framed}); letter.From != FromOutside || letter.Topic != "a webhook" || letter.Text != Escape(text) {
			t.Errorf("it reads back as %+v", letter)
		}
	})
}
