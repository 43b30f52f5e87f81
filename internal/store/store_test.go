package store

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/tutti/tutti/internal/chat"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func open(t *testing.T, dir string) *Store {
	s := must(Open(dir))
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// session stores n events, by two agents in turn.
func session(t *testing.T, s *Store, dir string, n int) *Log {
	l := must(s.Create(dir))
	t.Cleanup(func() { _ = l.Close() })
	events := make([]chat.Event, n)
	for i := range events {
		events[i] = chat.Event{Type: chat.Compacting, Seq: int64(i + 1), Agent: []string{"a", "b"}[i%2], Text: dir}
	}
	if err := l.Append(&Heading{Title: "work", Status: Running}, events); err != nil {
		t.Fatal(err)
	}
	return l
}

func read(r *Reader, agent string, after int64) (events []*chat.Event) {
	for e, err := range r.Events(agent, after) {
		events = append(events, must(e, err))
	}
	return events
}

func TestSessionsKeepTheirOwnEventsInOrder(t *testing.T) {
	s := open(t, filepath.Join(t.TempDir(), "odd ?#% name"))
	first, second := session(t, s, "/one", 2*pageRows), session(t, s, "/two", 3)
	events := read(first.Reader, "", 0)
	for i, e := range events {
		if e.Seq != int64(i+1) || e.Text != "/one" || e.Session != first.ID() {
			t.Fatalf("event %d is %+v", i, e)
		}
	}
	if got := []int{len(events), len(read(first.Reader, "b", 10)), len(read(second.Reader, "", 0))}; !slices.Equal(got, []int{2 * pageRows, pageRows - 5, 3}) {
		t.Errorf("read %v events", got)
	}
	if found := must(s.Find(second.ID()[:8])); found.Dir != "/two" {
		t.Errorf("Find gave %+v", found)
	}
	if _, err := s.Find(""); !errors.Is(err, ErrNoSession) || !strings.Contains(err.Error(), "several") {
		t.Errorf("an ambiguous prefix gave %v", err)
	}
}

func TestAFailedAppendStoresNothingAndTheNextWorks(t *testing.T) {
	l := session(t, open(t, t.TempDir()), "/repo", 1)
	next := chat.Event{Type: chat.TurnStarted, Seq: 2}
	if err := l.Append(nil, []chat.Event{next, next}); err == nil {
		t.Fatal("a repeated number was stored")
	}
	if n := len(read(l.Reader, "", 0)); n != 1 {
		t.Fatalf("%d events after a failed append", n)
	}
	if err := l.Append(nil, []chat.Event{next}); err != nil {
		t.Fatal(err)
	}
}

func TestOneWriterAtATime(t *testing.T) {
	dir := t.TempDir()
	l, other := session(t, open(t, dir), "/repo", 1), open(t, dir)
	summary := must(other.Find(l.ID()))
	if _, err := other.Resume(summary.ID); !errors.Is(err, ErrBusy) || summary.Status != Running {
		t.Fatalf("a second writer got %v, and the status %q", err, summary.Status)
	}
	if err := l.Close(); err != nil {
		t.Fatal(err)
	}
	if status := must(other.Find(l.ID())).Status; status != cutOff {
		t.Errorf("an open turn that nobody runs has the status %q", status)
	}
	_ = must(other.Resume(summary.ID)).Close()
}

func TestResumingWhatIsNotStoredDeletesNothing(t *testing.T) {
	s := open(t, t.TempDir())
	l := session(t, s, "/repo", 1)
	for _, id := range []string{"", "..", l.ID()[:4]} {
		if _, err := s.Resume(id); !errors.Is(err, ErrNoSession) {
			t.Errorf("Resume(%q) gave %v", id, err)
		}
	}
	must(os.Stat(l.Folder()))
}

func TestDamagedEventsAreMarkedAndTheRestKept(t *testing.T) {
	s := open(t, t.TempDir())
	l := session(t, s, "/repo", 5)
	for seq, junk := range map[int64]string{2: `{"type":"rep`, 3: `{"type":"reply","seq":3}`, 4: `{"type":"parked","seq":9}`} {
		must(s.db.Exec("UPDATE events SET data = ? WHERE id = ?", junk, l.key<<seqBits+seq))
	}
	var types []chat.EventType
	for _, e := range read(l.Reader, "", 0) {
		types = append(types, e.Type)
	}
	if want := []chat.EventType{chat.Compacting, chat.Damaged, chat.Damaged, chat.Damaged, chat.Compacting}; !slices.Equal(types, want) {
		t.Errorf("read %v", types)
	}
}

func TestAStoreThatCannotBeUsedIsLeftAlone(t *testing.T) {
	newer := t.TempDir()
	must(open(t, newer).db.Exec("PRAGMA user_version = 999"))
	junk := t.TempDir()
	path, content := filepath.Join(junk, "tutti.db"), strings.Repeat("not a database ", 100)
	must(0, os.WriteFile(path, []byte(content), 0o600))
	for dir, want := range map[string]string{newer: "upgrade tutti", junk: "move it aside", filepath.Join(path, "x"): "TUTTI_HOME"} {
		if _, err := Open(dir); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v; want the remedy %q", err, want)
		}
	}
	if string(must(os.ReadFile(path))) != content {
		t.Error("the damaged file was changed")
	}
}

func TestADatabaseThatLostItsEndIsCalledDamaged(t *testing.T) {
	dir := t.TempDir()
	s := must(Open(dir))
	must(s.db.Exec("CREATE TABLE last AS SELECT randomblob(100000)"))
	must(0, s.Close())
	must(0, os.Truncate(s.path, must(os.Stat(s.path)).Size()-4000))
	s = open(t, dir)
	err := s.explain("read", s.db.QueryRow("SELECT * FROM last").Scan(new([]byte)))
	if err == nil || !strings.Contains(err.Error(), "the file is damaged") {
		t.Errorf("got %v", err)
	}
}

func TestAWriteUnderWayInAnotherProcessIsNoDamage(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir)
	must(0, os.Truncate(s.path+"-wal", must(os.Stat(s.path+"-wal")).Size()+frameHeader))
	if !isTorn(s.path+"-wal") || open(t, dir).Torn {
		t.Error("half a frame should count only for the first to open the store")
	}
}

func TestTheDatabaseIsPrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("no permission bits")
	}
	dir := t.TempDir()
	session(t, open(t, dir), "/repo", 1)
	for _, name := range []string{"tutti.db", "tutti.db-wal", "sessions"} {
		if mode := must(os.Stat(filepath.Join(dir, name))).Mode(); mode&0o077 != 0 {
			t.Errorf("%s has mode %v", name, mode)
		}
	}
}
