//go:build unix

package shell

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/tutti/tutti/internal/tool"
)

func TestLogGoesOnceAWholeResultIsStored(t *testing.T) {
	f := newFixture(t)
	got := f.run(input{Command: "echo hi"})
	if logged := Output(f.env.Log, 100); logged != "hi\n" {
		t.Errorf("before it is stored, the log holds %q", logged)
	}
	got.Stored()
	if logged := Output(f.env.Log, 100); logged != "" {
		t.Errorf("afterwards, the log holds %q", logged)
	}
}

func TestLongOutputKeepsItsEnds(t *testing.T) {
	f := newFixture(t)
	got := f.run(input{Command: "seq 100000; exit 1"})
	if got.Stored != nil || len(got.Text) > f.env.MaxOutput {
		t.Errorf("%d bytes; the log would go: %v", len(got.Text), got.Stored != nil)
	}
	wantContains(t, got.Text, "1\n2\n3\n", "588895 bytes", f.env.Log, "99999\n100000\n[exit status 1]")
	wantContains(t, Output(f.env.Log, 500), "1\n2\n3\n", f.env.Log, "99999\n100000\n")
	if logged := Output(f.env.Log, 1<<20); len(logged) != 588895 {
		t.Errorf("the log holds %d bytes", len(logged))
	}
}

func TestTextIsValidAndFitsAtEveryLimit(t *testing.T) {
	for _, printed := range []string{strings.Repeat("日本😀", 40), strings.Repeat("a\xff", 150)} {
		path := filepath.Join(t.TempDir(), "log")
		for limit := 10; limit < 700; limit++ {
			o := newOutput(tool.Env{MaxOutput: limit, Log: path})
			for i := range len(printed) {
				o.add([]byte(printed[i : i+1]))
			}
			o.finish()
			result, _ := o.text("[note]")
			for _, text := range []string{result, Output(path, limit)} {
				if len(text) > limit || !utf8.ValidString(text) {
					t.Fatalf("limit %d gave %d bytes: %q", limit, len(text), text)
				}
			}
		}
	}
}

func TestUnwritableLogDoesNotCostTheResult(t *testing.T) {
	f := newFixture(t)
	f.env.Log = f.env.Dir
	wantContains(t, f.run(input{Command: "seq 100000"}).Text, "1\n2\n", "could not be saved", "100000\n")
}

func TestGigabyteIsCapped(t *testing.T) {
	f := newFixture(t)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	got := f.run(input{Command: "echo first; head -c 1000000000 /dev/zero; echo last"})
	runtime.ReadMemStats(&after)
	if grown := int64(after.HeapSys) - int64(before.HeapSys); grown > 16<<20 {
		t.Errorf("the heap grew by %d bytes", grown)
	}
	wantContains(t, got.Text, "first\n", "1000000011 bytes", "capped", "last\n")
	logged, err := os.ReadFile(f.env.Log)
	if text := string(logged); err != nil || len(text) > logCap ||
		!strings.HasPrefix(text, "first\n") || !strings.HasSuffix(text, "last\n") || strings.Count(text, "bytes dropped") != 1 {
		t.Errorf("the log of %d bytes lacks its ends or its mark: %v", len(text), err)
	}
}

func TestEndlessJobIsCapped(t *testing.T) {
	f := newFixture(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	size := int64(0)
	f.env.Progress = func() {
		info, err := os.Stat(f.env.Log)
		if err != nil || info.Size() > logCap {
			t.Errorf("log: %v, %v", info, err)
			cancel()
			return
		}
		if info.Size() < size {
			cancel()
		}
		size = info.Size()
	}
	end := f.run(input{Command: "yes", Background: true}).Job.Run(ctx)
	if len(end.Text) > f.env.MaxOutput {
		t.Errorf("%d bytes", len(end.Text))
	}
	wantContains(t, end.Text, "y\ny\n", "capped at 16 MiB")
}
