package userfile

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func TestMergesAreBounded(t *testing.T) {
	text := "base: &base\n"
	for i := range 100 {
		text += fmt.Sprintf("  k%d: v\n", i)
	}
	text += "copy: {<<: [" + strings.Repeat("*base, ", 100) + "]}"
	if _, err := ParseYAML("f", text); err == nil || !strings.HasPrefix(err.Error(), "f:102: aliases expand") {
		t.Errorf("got %v", err)
	}
}

func FuzzParseYAML(f *testing.F) {
	f.Add("a: &x {b: [1, 'c']}\nd:\n  <<: *x\n  ? e\n  : !!str |\n    f\n---\n")
	f.Add("%YAML 1.2\n---\n- a # b\n- >-\n  \"c\"\n...\n")
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := ParseYAML("f", text); err != nil {
			if located, ok := errors.AsType[*Error](err); !ok || located.Path != "f" {
				t.Errorf("%v names no file", err)
			}
		}
	})
}
