package files

import (
	"io/fs"
	"os"
	"testing"
)

func content(path, text string) args { return args{"path": path, "content": text} }

func TestWriteCreatesFolders(t *testing.T) {
	a := newAgent(t)
	if got, want := a.ok("write", content("x/y/f", "“a”\r\nb")), "Created x/y/f (2 lines)."; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	a.expect("x/y/f", "“a”\r\nb")
	a.ok("write", content("x/empty", ""))
	a.expect("x/empty", "")
	a.refused("write", content("x/y", "a"), "is a directory")
	a.refused("write", content("new/", "a"), "is a directory")
	a.refused("write", content("x/y/f/g", "a"), "not a directory")
	a.refused("write", content(".git/hooks/pre-commit", "a"), "control file")
	a.refused("edit", swap(".tutti/config.yaml", "a", "b"), "control file")
	a.expectEntries(1)
}

func TestWriteReplacesOnlyWhatTheAgentHasSeen(t *testing.T) {
	a := newAgent(t)
	b := a.named("other")
	a.put("f", "one\ntwo\n")
	a.refused("write", content("f", "x"), "have not read it; read it first")
	b.ok("read", args{"path": "f"})
	a.refused("write", content("f", "x"), "have not read it")
	a.ok("read", args{"path": "f", "offset": 2})
	a.refused("write", content("f", "x"), "from offset 1")
	a.ok("read", args{"path": "f", "limit": 1})
	a.refused("write", content("f", "x"), "from offset 2")
	a.ok("read", args{"path": a.path("f"), "offset": 2})
	a.ok("write", content("f", "a b"))
	a.ok("write", content("f", "a b c"))
	b.refused("write", content("f", "x"), "has changed")

	// An edit of its own must not hide another's change from the agent.
	b.ok("edit", swap("f", "b", "B"))
	a.ok("edit", swap("f", "a", "A"))
	a.refused("write", content("f", "x"), "has changed")
	a.expect("f", "A B c")

	fresh := a.named("fresh")
	fresh.ok("edit", swap("f", "c", "C"))
	fresh.refused("write", content("f", "same"), "have not read it") // an edit shows it only a part
	fresh.ok("read", map[string]any{"path": "f"})
	fresh.ok("write", content("f", "same"))
	a.put("f", "size")
	fresh.refused("write", content("f", "x"), "has changed")
	a.put("f", "same")
	fresh.ok("write", content("f", "x"))
}

func TestWriteNeedsNoReadWhereNothingCanBeLost(t *testing.T) {
	a := newAgent(t)
	a.put("f", "")
	a.ok("write", content("f", "x"))
	a.named("other").ok("write", content("f", "x"))
	a.expect("f", "x")
}

// A named draft is what systems other than Linux use.
func TestNamedDraftLeavesNothingBehind(t *testing.T) {
	a := newAgent(t)
	dir, err := os.OpenRoot(a.env.Dir)
	check(t, err)
	defer func() { _ = dir.Close() }()
	publish := func(text string, how func(*draft, string) error) error {
		d := &draft{dir: dir, temp: tempName()}
		a.put(d.temp, text)
		defer d.discard()
		return how(d, "f")
	}
	check(t, publish("first", (*draft).add))
	if err := publish("second", (*draft).add); !os.IsExist(err) {
		t.Errorf("got %v, want %v", err, fs.ErrExist)
	}
	a.expect("f", "first")
	check(t, publish("third", (*draft).replace))
	a.expect("f", "third")
	a.expectEntries(1)
}

func TestWriteKeepsWhatReadDoesNotShow(t *testing.T) {
	a := newAgent(t)
	for _, tc := range []struct{ before, given, want string }{
		{"\ufeffa\r\nb\r\n", "x\ny\n", "\ufeffx\r\ny\r\n"},
		{"\ufeffa\r\nb\r\n", "a\nb\n", "a\nb\n"},
		{"a\r\nb\nc\n", "x\ny\n", "x\ny\n"},
		{"a\r\n", "x\r\ny\n", "x\r\ny\n"},
		{"caf\xe9\n", "café\n", "café\n"},
	} {
		a.put("f", tc.before)
		a.ok("read", args{"path": "f"})
		a.ok("write", content("f", tc.given))
		a.expect("f", tc.want)
	}
	a.put("f", "caf\xe9\n")
	a.ok("read", args{"path": "f"})
	a.refused("write", content("f", "caf\ufffd\nmore\n"), "not UTF-8")
}

func TestARefusalSaysWhatIsInTheWay(t *testing.T) {
	a := newAgent(t)
	a.put("a.pdf", "%PDF-1.4\n%\xe2\xe3\xcf\xd3\n")
	a.refused("read", args{"path": "a.pdf"}, "application/pdf")
	a.put("wide", "\xff\xfeh\x00i\x00")
	a.refused("edit", swap("wide", "hi", "ho"), "UTF-16")
	a.put("curly", "say “hi”\n")
	a.refused("edit", swap("curly", `say "hi"`, "x"), "say “hi”")
}
