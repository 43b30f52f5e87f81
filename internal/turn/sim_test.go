package turn_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"iter"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/store"
	"github.com/tutti/tutti/internal/turn"
)

var (
	seeds    = flag.Int("seeds", defaultSeeds, "how many interleavings to simulate")
	onlySeed = flag.Int("seed", -1, "simulate only this one")
)

// TestSimulation drives the state machine and a real store through random
// interleavings. A referee, which knows only the events, checks the rules after
// every step; then the session must come to rest with every result delivered.
func TestSimulation(t *testing.T) {
	const shards = 2
	for shard := range shards {
		t.Run(fmt.Sprint(shard), func(t *testing.T) {
			t.Parallel()
			db, err := store.Open(t.TempDir())
			if err != nil {
				t.Fatal(err)
			}
			defer func() { _ = db.Close() }()
			seen := map[chat.EventType]int{}
			for seed := shard; seed < *seeds; seed += shards {
				if *onlySeed < 0 || seed == *onlySeed {
					newWorld(t, db, seed, seen).simulate()
				}
			}
			t.Log(seen)
			for _, rare := range []chat.EventType{
				chat.Restated, chat.LettersWithdrawn, chat.JobRetried, chat.JobDetached, chat.FellBack, chat.TurnWoke,
				chat.ApprovalAnswered, chat.WorkLanded, chat.RequestAbandoned, chat.CallWaiting, chat.QuestionAsked, chat.AsideAnswered, chat.NotCompacted,
				chat.StepReported, chat.Noted,
				chat.Learnt, chat.RemoteMoved, chat.ProgramWorked,
			} {
				if seen[rare] == 0 && *onlySeed < 0 {
					t.Errorf("no run had a %s event, so the simulation has lost its reach", rare)
				}
			}
		})
	}
}

// step is what went into the machine and what came out.
type step struct {
	inputs []turn.Input
	turn.Output
}

// world plays everything around the machine.
type world struct {
	t     *testing.T
	seed  int
	rand  *rand.Rand
	db    *store.Store
	log   *store.Log
	open  turn.Open
	now   time.Time
	calm  bool // no more faults or new work
	count int  // for unique texts
	trace []string
	seen  map[chat.EventType]int

	state    *turn.State
	unstored []step
	replayed *turn.State // has had only the stored events applied
	referee  *referee
	flying   []*errand
	blocked  []*errand // runners that wait for news
	unfunded []*errand // followers that wait for the budget
	alarms   []turn.Alarm
}

func newWorld(t *testing.T, db *store.Store, seed int, seen map[chat.EventType]int) *world {
	w := &world{
		t: t, seed: seed, db: db, seen: seen, rand: rand.New(rand.NewPCG(uint64(seed), 1)),
		now: time.Date(2027, 1, 1, 23, 59, 0, 0, time.UTC), state: turn.New(), replayed: turn.New(),
	}
	w.open = turn.Open{
		Settings: turn.Settings{
			MaxAgents: pick(w, 1, 2, 8), MaxDepth: pick(w, 1, 3), MaxSteps: pick(w, 6, 1000, 1000), NoProgress: time.Second,
			Wave: pick(w, 0, 2*time.Second, -1), CompactAt: pick(w, 85, 85, 0), Attended: w.chance(70), Questions: w.chance(70), OneTurn: w.chance(20),
			ReviewLead: w.chance(30), ReviewSubAgents: w.chance(30),
			Fallback: pick(w, turn.Target{}, turn.Target{Model: "spare", Window: window}),
			Rates:    func(string, int) (turn.Rates, bool) { return rates, true },
		},
		Bounds: chat.Bounds{MaxCostUSD: pick(w, 0, 0, 0, 0.02, 0.2)},
		Lead:   start(""),
	}
	if seed%3 == 0 {
		w.open.Settings.Trainer = func(string) (string, string) { return "trainer", "" }
	}
	w.referee = newReferee(w)
	var err error
	w.log, err = db.Create("/repo")
	w.check(err)
	return w
}

func pick[T any](w *world, choices ...T) T { return choices[w.rand.IntN(len(choices))] }
func (w *world) chance(percent int) bool   { return w.rand.IntN(100) < percent }
func (w *world) fault(percent int) bool    { return !w.calm && w.chance(percent) }

func (w *world) unique(kind string) string {
	w.count++
	return fmt.Sprintf("%s-%d;", kind, w.count)
}

func (w *world) check(err error) {
	if err != nil {
		w.fail("%v", err)
	}
}

func (w *world) fail(format string, args ...any) {
	w.t.Helper()
	w.t.Fatalf("-seed %d: %s\n%+v\n%s", w.seed, fmt.Sprintf(format, args...), w.open.Settings, strings.Join(w.trace[max(len(w.trace)-60, 0):], "\n"))
}

func (w *world) simulate() {
	w.do(w.open, w.typed(chat.Lead))
	w.commit()
	for range 20 + w.rand.IntN(60) {
		w.move()
	}
	w.comeToRest()
	w.referee.atRest()
	w.crash()
	w.check(w.log.Close())
}

func (w *world) move() {
	switch n := w.rand.IntN(100); {
	case w.state.Closed() && w.chance(50):
		w.reopen()
	case len(w.state.Lessons) > 0 && w.chance(20):
		w.endLesson()
	case w.chance(10):
		w.steer()
	case n < 74 && len(w.flying) > 0:
		w.land(w.rand.IntN(len(w.flying)))
	case n < 80 && len(w.alarms) > 0:
		w.ring(w.rand.IntN(len(w.alarms)))
	case n < 85:
		w.answerApproval()
	case n < 91:
		w.do(w.typed(pick(w, chat.Lead, chat.Lead, w.anyAgent())))
	case n < 93:
		w.do(turn.Interrupt{Status: chat.Interrupted, Cause: "interrupted"})
	case n < 95:
		w.do(turn.Cancel{Agent: w.anyAgent()})
	case n < 96:
		w.do(turn.Resume{})
	case n < 97:
		w.do(turn.Close{})
	default:
		w.crash()
		w.do(w.open, pick[turn.Input](w, turn.Resume{}, w.typed(chat.Lead)))
	}
	if w.chance(75) {
		w.commit()
	}
}

// correction begins what is typed where there is a trainer, so that lessons are owed.
const correction = "no, this is "

func (w *world) typed(agent string) turn.Input {
	text := w.unique("TYPED")
	if w.open.Settings.Trainer != nil {
		text = correction + text
	}
	return turn.Post{Agent: agent, Letter: chat.Letter{From: chat.FromPerson, Text: text}}
}

func (w *world) anyAgent() string { return pick(w, w.referee.order...) }

func (w *world) do(inputs ...turn.Input) {
	w.now = w.now.Add(time.Second)
	w.unstored = append(w.unstored, step{inputs, w.state.Step(w.now, inputs...)})
}

// commit stores the steps so far in one transaction, and only then acts on them.
func (w *world) commit() {
	var batches [][]chat.Event
	for _, s := range w.unstored {
		if s.Events != nil {
			batches = append(batches, s.Events)
		}
	}
	if batches != nil {
		var heading *store.Heading
		if w.log.New() {
			heading = &store.Heading{}
		}
		w.check(w.log.Append(heading, batches...))
	}
	for _, s := range w.unstored {
		w.note(s)
		for i := range s.Events {
			w.replayed.Apply(&s.Events[i])
			w.seen[s.Events[i].Type]++
		}
		w.referee.judge(s)
		w.wakeRunners(s)
		for _, action := range s.Actions {
			w.begin(action)
		}
		w.referee.judgeFlight()
	}
	w.unstored = nil
}

func (w *world) note(s step) {
	if *onlySeed < 0 {
		w.trace = append(w.trace[:0], "(run with -seed for the steps)")
		return
	}
	for _, in := range s.inputs {
		w.trace = append(w.trace, fmt.Sprintf("%T %.150s", in, fmt.Sprintf("%+v", in)))
	}
	for _, e := range s.Events {
		w.trace = append(w.trace, fmt.Sprintf("    %d %s %s %s %s %v", e.Seq, e.Agent, e.Type, e.Job, e.Call, e.Letters))
	}
	for _, a := range s.Actions {
		w.trace = append(w.trace, fmt.Sprintf("    → %T %.60s", a, fmt.Sprintf("%+v", a)))
	}
}

// crash loses all that is not stored, and checks that the store gives back the rest.
func (w *world) crash() {
	if len(w.unstored) == 0 {
		w.same("the live state", w.state, w.replayed)
	}
	w.unstored, w.flying, w.blocked, w.unfunded, w.alarms = nil, nil, nil, nil, nil
	snapshot, err := w.log.Snapshot()
	w.check(err)
	w.state, err = turn.Load(snapshot, func(after int64) iter.Seq2[*chat.Event, error] { return w.log.Events("", after) })
	w.check(err)
	w.same("the loaded state", w.state, w.replayed)
	id := w.anyAgent()
	var transcript chat.Transcript
	for e, err := range w.log.Events(id, w.state.Agents[id].Base-1) {
		w.check(err)
		transcript.Apply(e)
	}
	if live := w.referee.agents[id].transcript.Messages; !reflect.DeepEqual(transcript.Messages, live) {
		w.fail("the transcript of %s differs after a resume:\n%+v\n%+v", id, transcript.Messages, live)
	}
	w.referee.crashed()
}

func (w *world) same(what string, got, want *turn.State) {
	a, _ := json.Marshal(got)
	b, _ := json.Marshal(want)
	a, b = bytes.ReplaceAll(a, []byte("[]"), []byte("null")), bytes.ReplaceAll(b, []byte("[]"), []byte("null")) // alike in a snapshot
	if string(a) != string(b) {
		w.fail("%s is not what the stored events give:\n%s", what, cmp.Diff(strings.Split(string(b), ","), strings.Split(string(a), ",")))
	}
}

// reopen finishes a close as the engine does, and opens the session again.
func (w *world) reopen() {
	for w.commit(); len(w.flying) > 0; w.commit() {
		w.land(0)
	}
	w.referee.afterClose()
	if w.chance(50) {
		snapshot, err := w.state.Snapshot()
		w.check(err)
		w.check(w.log.SaveSnapshot(snapshot))
	}
	w.crash()
	w.do(w.open, turn.Resume{})
}

// comeToRest lets all work finish, with no alarm but the wave's. If it cannot,
// something is deadlocked.
func (w *world) comeToRest() {
	w.calm = true
	if w.commit(); w.open.Bounds.MaxCostUSD > 0 || w.open.Settings.OneTurn {
		w.open.Bounds.MaxCostUSD, w.open.Settings.OneTurn = 0, false
		w.do(turn.Close{})
	}
	for range 5000 {
		w.commit()
		wave := slices.IndexFunc(w.alarms, func(a turn.Alarm) bool { return a.Kind == turn.WaveAlarm })
		switch lead := w.state.Lead(); {
		case w.state.Closed():
			w.reopen()
		case len(w.flying) > 0:
			w.land(w.rand.IntN(len(w.flying)))
		case w.answerApproval():
		case wave >= 0:
			w.ring(wave)
		case lead.Open || w.state.OpenJobs > 0:
			w.fail("rule 10: work is open but nothing is under way")
		case len(lead.Inbox) > 0 && lead.Tokens > window: // a real model would have refused by now
			w.do(turn.CompactNow{}, w.typed(chat.Lead))
		case lead.Held || len(lead.Inbox) > 0:
			w.do(w.typed(chat.Lead))
		default:
			return
		}
	}
	w.fail("the session never came to rest")
}

func (w *world) ring(i int) {
	alarm := w.alarms[i]
	w.alarms = slices.Delete(w.alarms, i, i+1)
	w.do(turn.Ring{Alarm: alarm, ActiveAt: pick(w, w.now, w.now.Add(-time.Hour))})
}

func (w *world) answerApproval() bool {
	for _, id := range w.referee.order {
		for _, c := range w.replayed.Agents[id].Calls {
			switch by := (turn.Caller{Agent: id, Call: c.Key}); {
			case c.Approval != nil:
				w.do(turn.Answer{Caller: by, Answer: pick(w, chat.Deny, chat.AllowOnce, chat.AllowSession)})
				return true
			case c.Stage == turn.Asking:
				w.do(turn.Response{Caller: by, Text: pick(w, "", "yes")})
				return true
			}
		}
	}
	return false
}
