package turn_test

import (
	"encoding/json"
	"iter"
	"strings"
	"testing"
	"time"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/turn"
	"github.com/tutti/tutti/internal/view"
)

const someLog = `{"type":"prompt","agent":"lead","prompt":{"id":"p"}}
{"type":"agent_started","agent":"lead","spec":{}}
{"type":"transcript_started","agent":"lead","transcript":{"prompt":"p"}}
{"type":"letter","agent":"lead","letter":{"from":"person","text":"go"}}
{"type":"turn_started","agent":"lead"}
{"type":"delivered","agent":"lead","letters":[4],"message":{"role":"user"}}
{"type":"reply","agent":"lead","message":{"role":"assistant","blocks":[{"type":"call","id":"c","name":"agent","args":"{}"}]}}
{"type":"job_started","agent":"lead","job":"j1","job_spec":{"kind":"agent","agent":"a1"}}
{"type":"agent_started","agent":"a1","spec":{"owner":"lead"}}
{"type":"call_result","agent":"lead","call":"c","result":{"type":"result","id":"c"}}
{"type":"turn_ended","agent":"a1","outcome":{"status":"done"}}
{"type":"job_ended","agent":"lead","job":"j1","outcome":{"status":"done","text":"x"}}`

func eventsOf(log string) (events []*chat.Event) {
	for line := range strings.Lines(log) {
		if e := new(chat.Event); json.Unmarshal([]byte(line), e) == nil && e.Whole() {
			e.Seq, events = int64(len(events)+1), append(events, e)
		}
	}
	return events
}

func loaded(t *testing.T, snapshot []byte, events []*chat.Event) *turn.State {
	state, err := turn.Load(snapshot, func(after int64) iter.Seq2[*chat.Event, error] {
		return func(yield func(*chat.Event, error) bool) {
			for _, e := range events {
				if e.Seq > after && !yield(e, nil) {
					return
				}
			}
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	return state
}

func overview(state *turn.State) string {
	data, _ := json.Marshal(state.Overview())
	return strings.ReplaceAll(string(data), "[]", "null") // alike in a snapshot
}

// FuzzLog checks that any events can be loaded and shown, and that a snapshot of their start changes nothing.
func FuzzLog(f *testing.F) {
	f.Add(someLog, uint8(8))
	f.Fuzz(func(t *testing.T, log string, cut uint8) {
		events := eventsOf(log)
		snapshot, err := loaded(t, nil, eventsOf(log)[:min(int(cut), len(events))]).Snapshot()
		if err != nil {
			t.Fatal(err)
		}
		whole := loaded(t, nil, events)
		if whole.Lead() == nil {
			return
		}
		if got, want := overview(loaded(t, snapshot, eventsOf(log))), overview(whole); got != want {
			t.Errorf("from a snapshot:\n%s\nfrom the log:\n%s", got, want)
		}
		view.TreeOf(whole.Overview(), time.Now())
		tree := view.NewTree()
		for _, e := range events {
			tree.Apply(e)
			tree.News(e)
		}
	})
}

// FuzzSnapshot checks that a snapshot with a byte changed is passed over for the log.
func FuzzSnapshot(f *testing.F) {
	for at := range uint16(40) {
		f.Add(7*at, byte(1))
	}
	f.Fuzz(func(t *testing.T, fromEnd uint16, flip byte) {
		whole := loaded(t, nil, eventsOf(someLog))
		snapshot, err := whole.Snapshot()
		if err != nil {
			t.Fatal(err)
		}
		snapshot[len(snapshot)-1-int(fromEnd)%len(snapshot)] ^= flip
		if got := overview(loaded(t, snapshot, eventsOf(someLog))); got != overview(whole) {
			t.Errorf("got %s", got)
		}
	})
}
