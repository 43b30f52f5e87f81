package recall

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/store"
)

// finds checks the snippets of a search, in any order.
func (h *home) finds(q Query, want ...string) {
	h.t.Helper()
	var got []string
	for _, hit := range h.search(q) {
		got = append(got, hit.Snippet)
	}
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		h.t.Errorf("%+v finds %q, want %q", q, got, want)
	}
}

// holds reports whether the index file has a word, as text or as its token.
func (h *home) holds(word string) bool {
	data, err := os.ReadFile(filepath.Join(h.state, "recall.db"))
	must(h.t, err)
	return bytes.Contains(data, []byte(word)) || bytes.Contains(data, []byte(token(stem(word), 0, "")[2:9]))
}

func TestAnyTextIsAQuery(t *testing.T) {
	h := newHome(t, t.TempDir())
	texts := []string{"call parseHTTPHeader first", "set max_retry_count", "the café in Łódź", "数据库连接失败了", "テストが失敗", "retried the migrations", "ship 🚀", "to be or not"}
	for _, text := range texts {
		h.stored(project, prompt(text))
	}
	for query, want := range map[string]int{
		"parseHTTPHeader": 0, "parsehttpheader": 0, "parse_http_header": 0, "header": 0, "maxRetryCount": 1, "max": 1,
		"CAFE": 2, "cafe\u0301": 2, "lodz": 2, "连接": 3, "库": 3, "ﾃｽﾄ": 4, "How do we retry a migration?": 5, "🚀": 6,
		`"migration* NEAR(x) AND -y:^`: 5, "OR NOT": 7, "\xff\x00ship": 6,
	} {
		if hits := h.search(Query{Text: query}); len(hits) == 0 || hits[0].Snippet != texts[want] {
			t.Errorf("%q finds %+v, want %q first", query, hits, texts[want])
		}
	}
	h.finds(Query{Text: `"*(`})
	h.finds(Query{Text: strings.Repeat("nothing ", 10_000)})
	h.finds(Query{Text: " ", Limit: 2}, texts[6:]...)
}

func TestScopeIsTheProject(t *testing.T) {
	h := newHome(t, t.TempDir())
	below := h.start(project, filepath.Join(project, "api"))
	below.write(nil, prompt("zebra below"))
	must(t, below.Close())
	h.stored(filepath.Join(project, "nested"), prompt("zebra nested"))
	h.stored(project+"-two", prompt("zebra sibling"))
	h.documents = []Document{{Kind: Memory, ID: "own", Text: "zebra own"}, {Kind: Memory, ID: "user", Text: "zebra shared", Shared: true}}
	h.finds(Query{Text: "zebra", Everywhere: true}, "zebra below", "zebra nested", "zebra sibling", "zebra own", "zebra shared")
	h.finds(Query{Text: "zebra"}, "zebra below", "zebra own", "zebra shared")
	h.finds(Query{Except: below.ID()}, "zebra own", "zebra shared")
	h.finds(Query{Text: "zebra", Session: below.ID()[:6]}, "zebra below")
	if hits, err := h.index(project+"-two").Search(t.Context(), Query{Text: "zebra"}); err != nil || len(hits) != 2 {
		t.Errorf("the sibling finds %+v, %v; want its own and the shared one", hits, err)
	}
}

func TestOutcomesArriveAfterTheirEntries(t *testing.T) {
	h := newHome(t, t.TempDir())
	s := h.start(project, project)
	defer func() { must(t, s.Close()) }()
	s.write(nil,
		chat.Event{Type: chat.AgentStarted, Agent: "a1", Spec: &chat.AgentSpec{Profile: "general", Root: "/a/worktree"}},
		chat.Event{Type: chat.JobStarted, Job: "j1", JobSpec: &chat.JobSpec{Kind: chat.AgentJob, Agent: "a1", Speaker: "ada"}},
		chat.Event{Type: chat.LetterPosted, Agent: "a1", Letter: &chat.Letter{From: chat.FromOwner, Text: "mend the zebra"}})
	h.finds(Query{Text: "zebra", Agent: "ada", Kind: Trajectory}, "mend the zebra")
	h.finds(Query{Text: "zebra", Outcome: "failed"})
	s.write(nil,
		chat.Event{Type: chat.TurnEnded, Agent: "a1", Outcome: &chat.Outcome{Status: chat.Failed}},
		chat.Event{Type: chat.JobEnded, Job: "j1", Outcome: &chat.Outcome{Status: chat.Failed, Cause: "no zebra"}},
		chat.Event{Type: chat.StepReported, Step: &chat.Step{Name: "zebra", Status: chat.Done, Text: "built"}})
	h.finds(Query{Text: "zebra", Agent: "ada", Outcome: "failed"}, "mend the zebra", "no zebra")
	h.finds(Query{Text: "zebra", Outcome: "done"}, "built")

	must(t, errors.Join(s.Close(), h.index(project).Forget(s.ID())))
	db, err := sql.Open("sqlite", filepath.Join(h.state, "recall.db"))
	must(t, err)
	_, err = db.Exec("INSERT INTO postings (postings) VALUES ('integrity-check')")
	must(t, errors.Join(err, db.Close()))
	if data, _ := os.ReadFile(filepath.Join(h.state, "recall.db")); bytes.Contains(data, []byte(token("outcome:failed", 0, "")[2:9])) {
		t.Error("a forgotten entry is still on the list of its outcome")
	}
	h.finds(Query{Text: "zebra", Since: time.Now().Add(time.Hour)})
}

func TestARewindLeavesTheIndex(t *testing.T) {
	h := newHome(t, t.TempDir())
	s := h.start(project, project)
	defer func() { must(t, s.Close()) }()
	s.write(nil, prompt("kept"), prompt("queued wombat"), reply("answer to kept"), chat.Event{Type: chat.LettersDelivered, Letters: []int64{3}, Message: &chat.Message{}}, reply("wombat"))
	h.finds(Query{Text: "wombat"}, "queued wombat", "wombat")
	s.write(nil, chat.Event{Type: chat.TranscriptStarted, Transcript: &chat.TranscriptStart{Rewind: &chat.Rewind{Letter: 3}}}, prompt("instead"))
	if h.finds(Query{}, "kept", "answer to kept", "instead"); h.holds("wombat") {
		t.Error("the file still holds what was rewound")
	}
}

func TestAForkCountsOnceAndOutlivesItsOriginal(t *testing.T) {
	h := newHome(t, t.TempDir())
	id := h.stored(project, prompt("zebra"))
	original, err := h.store.Reader(id)
	must(t, err)
	fork, err := h.store.Create(project)
	must(t, err)
	must(t, errors.Join(fork.Fork(store.Heading{}, store.Start{Of: original, Through: 2}, nil), fork.Close()))
	h.finds(Query{Text: "zebra"}, "zebra")
	must(t, errors.Join(h.store.Delete(id), h.index(project).Forget(id)))
	if hits := h.search(Query{Text: "zebra"}); len(hits) != 1 || hits[0].Session != fork.ID() {
		t.Errorf("found %+v, want the fork's", hits)
	}
}

func TestDeletedTextLeavesTheFile(t *testing.T) {
	h := newHome(t, t.TempDir())
	id := h.stored(project, prompt("wombat "+strings.Repeat("filler ", 2000)+"platypus"))
	h.stored(project, prompt("zebra filler"))
	h.documents = []Document{{Kind: Memory, ID: "a", Text: "kangaroo"}, {Kind: Skill, ID: "b", Text: "echidna"}}
	for _, word := range []string{"wombat", "platypus", "kangaroo", "echidna"} {
		if len(h.search(Query{Text: word})) != 1 || !h.holds(word) {
			t.Fatalf("%s was never indexed", word)
		}
	}
	must(t, errors.Join(h.store.Delete(id), h.index(project).Forget(id)))
	h.documents = []Document{{Kind: Skill, ID: "b", Text: "edited"}}
	h.finds(Query{}, "zebra filler", "edited")
	for _, word := range []string{"wombat", "platypus", "kangaroo", "echidna"} {
		if h.holds(word) {
			t.Errorf("the file still holds %s", word)
		}
	}
}

func TestSecretsAndOwnResultsAreNotIndexed(t *testing.T) {
	h := newHome(t, t.TempDir())
	h.stored(project, prompt("use knownvalue42"), reply("see "+Format([]Hit{{Snippet: "wombat"}})))
	h.documents = []Document{{Kind: Memory, ID: "a", Title: "knownvalue42", Text: "DB_PASSWORD=platypus"}}
	h.finds(Query{}, "use [redacted]", "see", "DB_PASSWORD=[redacted]")
	if h.holds("knownvalue42") || h.holds("platypus") {
		t.Error("the file holds a secret")
	}
}

func TestProvenSkillsComeFirstInTheirOrder(t *testing.T) {
	h := newHome(t, t.TempDir())
	for i, proven := range [][]string{nil, {"openai"}, {"google"}, {"google", "openai"}} {
		h.documents = append(h.documents, Document{Kind: Skill, ID: fmt.Sprint(i), Text: "zebra" + strings.Repeat(" pad", i), Proven: proven, Trainer: fmt.Sprint("t", i%2), Group: fmt.Sprint("g", i/2)})
	}
	for want, q := range map[string]Query{"0 1 2 3": {}, "1* 3* 0 2": {Family: "openai"}, "1 3": {Trainer: "t1"}, "2 3": {Group: "g1"}} {
		var got []string
		q.Text = "zebra"
		for _, hit := range h.search(q) {
			got = append(got, hit.ID+map[bool]string{true: "*"}[hit.Proven])
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%+v gives %v, want %s", q, got, want)
		}
	}
}

func TestOldEntriesAreFoundBeyondTheHorizon(t *testing.T) {
	h := newHome(t, t.TempDir())
	h.documents = []Document{{Kind: Skill, ID: "s", Text: "build"}}
	old := h.stored(project, prompt("build the old wombat"))
	must(t, h.index(project).Sync(t.Context()))
	var events []chat.Event
	for i := range horizon + 100 {
		events = append(events, prompt(fmt.Sprint("build number ", i)))
	}
	h.stored(project, events...)
	h.finds(Query{Text: "build wombat", Limit: 1}, "build the old wombat")
	h.finds(Query{Text: "build", Session: old}, "build the old wombat")
	h.finds(Query{Text: "build", Limit: 1}, "build")
	for limit, want := range map[int]int{0: DefaultLimit, 1000: MaxLimit} {
		if got := len(h.search(Query{Text: "build", Limit: limit})); got != want {
			t.Errorf("limit %d gives %d hits, want %d", limit, got, want)
		}
	}
}

func TestFiltersFindWhatWasIndexedOutOfOrder(t *testing.T) {
	h := newHome(t, t.TempDir())
	failed := chat.Event{Type: chat.TurnEnded, Outcome: &chat.Outcome{Status: chat.Failed}}
	dated := func(days int, events ...chat.Event) {
		s := h.start(project, project)
		for i := range events {
			events[i].Seq, events[i].Agent, events[i].Time = s.seq+int64(i+1), chat.Lead, time.Now().AddDate(0, 0, -days)
		}
		must(t, errors.Join(s.Append(nil, events), s.Close(), h.index(project).Sync(t.Context())))
	}
	dated(9, prompt("build nine"))
	dated(2, prompt("build two"), failed, prompt("build on"))
	dated(30, prompt("build thirty"), failed)
	dated(0, prompt("build today"))
	week := time.Now().AddDate(0, 0, -7)
	h.finds(Query{Text: "build", Since: week}, "build two", "build on", "build today")
	h.finds(Query{Text: "build", Since: time.Now().AddDate(0, 0, 2)})
	h.finds(Query{Outcome: "failed"}, "build two", "build thirty")
	h.finds(Query{Text: "build", Outcome: "failed", Agent: "LEAD", Since: week}, "build two")
}

func TestASnippetShowsTheMatch(t *testing.T) {
	h := newHome(t, t.TempDir())
	h.stored(project, reply(strings.Repeat("élan ", 200)+"the wombat digs"+strings.Repeat(" on", 200)))
	if got := h.search(Query{Text: "wombat"})[0].Snippet; !strings.Contains(got, "élan the wombat digs") || len(got) > snippetBytes+6 {
		t.Errorf("the snippet is %q", got)
	}
}

func TestAnUnusableIndexIsRebuilt(t *testing.T) {
	h := newHome(t, t.TempDir())
	h.stored(project, prompt("zebra"))
	path := filepath.Join(h.state, "recall.db")
	for _, damage := range []func([]byte) []byte{
		func([]byte) []byte { return []byte("this is no database at all") },
		func(data []byte) []byte { return data[:len(data)/2] },
		func(data []byte) []byte { clear(data[4096:]); return data },
		func(data []byte) []byte { data[63]++; return bytes.ReplaceAll(data, []byte("zebra"), []byte("stale")) }, // the format
	} {
		must(t, h.index(project).Rebuild(t.Context()))
		data, err := os.ReadFile(path)
		must(t, errors.Join(err, os.WriteFile(path, damage(data), 0o600)))
		h.finds(Query{Text: "zebra"}, "zebra")
	}
	if info, err := os.Stat(path); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the file is %v, %v", info, err)
	}
}

func (h *home) entries() (n int) {
	must(h.t, h.index(project).visit(context.Background(), func(v *visit) error {
		v.first("SELECT count(*) FROM entries", nil, &n)
		return nil
	}))
	return n
}

func TestCatchingUpSideBySideIndexesEachEventOnce(t *testing.T) {
	h := newHome(t, t.TempDir())
	var searchers sync.WaitGroup
	for range 12 {
		h.stored(project, prompt("one"), reply("two"))
		searchers.Go(func() {
			if err := h.index(project).Sync(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
	if searchers.Wait(); h.entries() != 24 {
		t.Errorf("%d entries, want 24", h.entries())
	}
}

func TestACancelledSyncKeepsItsProgress(t *testing.T) {
	h := newHome(t, t.TempDir())
	h.stored(project, prompt("one"), reply("two"))
	ctx, cancel := context.WithCancel(t.Context())
	x := h.index(project)
	x.cfg.Documents = func() ([]Document, error) { cancel(); return nil, nil }
	if _, err := x.Search(ctx, Query{Text: "one"}); !errors.Is(err, context.Canceled) || h.entries() != 2 {
		t.Errorf("got %v and %d entries, want a cancel and 2", err, h.entries())
	}
}

func TestParseFilters(t *testing.T) {
	var q Query
	must(t, ParseFilters("kind:skill  since:7d outcome:failed agent:ada", &q))
	if age := time.Since(q.Since).Round(time.Hour); q.Kind != Skill || q.Outcome != "failed" || q.Agent != "ada" || age != 7*24*time.Hour {
		t.Errorf("got %+v", q)
	}
	for _, bad := range []string{"skill", "kind:", "kind:poem", "outcome:great", "since:soon", "since:-1d", "colour:red"} {
		if ParseFilters(bad, new(Query)) == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}
