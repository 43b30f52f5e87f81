package turn_test

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/turn"
)

// referee keeps its own books from the stored events, and never looks at a State.
type referee struct {
	*world
	seq, stepBegan int64
	agents         map[string]*books
	order          []string
	jobs           map[string]*jobBooks
	happened       map[string]bool // things that may happen only once
	spent          float64
	closed         bool
	prompts        []int64         // that the lead was given
	stood          map[int64]books // how it stood before each
}

type books struct {
	id, job            string
	flow               bool
	hosts              string // the flow that its turn is for, until it takes a letter
	open, parked, held bool
	waveRang           bool
	compacting         bool
	inbox              []mail
	transcript         chat.Transcript
	sent               []chat.Message // the last request
	unanswered         int            // calls
	taken              []mail         // since the last reply
}

type mail struct {
	id     int64
	from   chat.Sender
	job    string
	mark   string // text by which a request shows it
	urgent bool
	quiet  bool
	idle   bool // worth no request
}

type jobBooks struct {
	owner                  string
	detached, ended, typed bool
}

func newReferee(w *world) *referee {
	return &referee{
		world: w, agents: map[string]*books{chat.Lead: {id: chat.Lead}}, order: []string{chat.Lead},
		jobs: map[string]*jobBooks{}, happened: map[string]bool{}, stood: map[int64]books{},
	}
}

func (r *referee) require(ok bool, format string, args ...any) {
	if !ok {
		r.t.Helper()
		r.fail(format, args...)
	}
}

func (r *referee) once(what string) {
	r.require(!r.happened[what], "%s twice", what)
	r.happened[what] = true
}

func (r *referee) ran(call string) { r.once("recovery: call " + call + " ran") }
func (r *referee) crashed()        { r.closed, r.agents[chat.Lead].compacting = false, false }

func (r *referee) openJobs(owner string, awaitedOnly bool) (n int) {
	for _, j := range r.jobs {
		if j.owner == owner && !j.ended && (!awaitedOnly || !j.detached) {
			n++
		}
	}
	return n
}

func has[T turn.Input](s step) (found T, ok bool) {
	for _, in := range s.inputs {
		if found, ok = in.(T); ok {
			break
		}
	}
	return found, ok
}

func (r *referee) judge(s step) {
	r.stepBegan = r.seq
	if ring, ok := has[turn.Ring](s); ok && ring.Kind == turn.WaveAlarm {
		r.agents[ring.ID].waveRang = true
	}
	if _, ok := has[turn.Close](s); ok {
		r.closed = true
	}
	for i := range s.Events {
		r.event(s, &s.Events[i])
	}
	for _, action := range s.Actions {
		r.action(s, action)
	}
	if post, ok := has[turn.Post](s); ok && s.Err == nil {
		r.require(slices.ContainsFunc(s.Events, func(e chat.Event) bool { return e.Letter != nil && e.Letter.Text == post.Letter.Text }),
			"rule 1: a letter was accepted but not stored")
	}
	if cancel, ok := has[turn.Cancel](s); ok && s.Err == nil && r.agents[cancel.Agent] != nil {
		r.cancelled(s, r.agents[cancel.Agent])
	}
	for _, a := range r.agents {
		r.settled(a)
	}
	if limit := r.open.Bounds.MaxCostUSD; limit > 0 {
		r.require(r.spent <= limit, "the tree spent %v of %v", r.spent, limit)
	}
}

func (r *referee) event(s step, e *chat.Event) {
	r.seq++
	r.require(e.Seq == r.seq && e.Whole(), "event %d is not whole, or not number %d", e.Seq, r.seq)
	if e.Type == chat.AgentStarted && r.agents[e.Agent] == nil {
		r.agents[e.Agent], r.order = &books{id: e.Agent}, append(r.order, e.Agent)
	}
	a := r.agents[e.Agent]
	if a.transcript.Apply(e); e.Usage != nil {
		r.spent += e.Usage.CostUSD
	}
	switch e.Type {
	case chat.Compacting, chat.NotCompacted, chat.TranscriptStarted, chat.TurnEnded:
		a.compacting = e.Type == chat.Compacting
	}
	switch e.Type {
	case chat.TranscriptStarted:
		if rewind := e.Transcript.Rewind; rewind != nil {
			then := r.stood[rewind.Letter]
			r.require(!a.open && len(a.transcript.Messages) == len(then.transcript.Messages)-1, "a rewind did not restore the transcript")
			a.held, a.taken, r.prompts = true, slices.Clip(then.taken), r.prompts[:slices.Index(r.prompts, rewind.Letter)]
			if len(r.prompts) == 0 {
				r.prompts = nil
			}
		}
		if a.sent = nil; !e.Transcript.Keep && r.openJobs(a.id, false) > 0 {
			next := s.Events[e.Seq-r.stepBegan]
			r.require(next.Type == chat.Restated && strings.Contains(next.Message.Text(), "still open"), "compaction did not restate the open jobs")
		}
	case chat.LetterPosted:
		l := e.Letter
		if strings.HasPrefix(l.Text, "TASK") {
			r.once("recovery: the child for " + l.Text + " was started")
		}
		a.inbox = append(a.inbox, mail{id: e.Seq, from: l.From, mark: l.Text, urgent: !l.Quiet, quiet: l.Quiet, idle: l.Text == "new mode" || l.Topic == "flow"})
	case chat.LettersDelivered:
		r.delivered(a, e)
	case chat.LettersWithdrawn:
		for _, m := range r.take(a, e.Letters) {
			r.require(m.from != chat.FromPerson || slices.ContainsFunc(e.Returned, func(l chat.Letter) bool { return l.ID == m.id }),
				"rule 7: typed text was dropped, not returned")
			_, rewound := has[turn.Rewind](s)
			r.require(m.from == chat.FromPerson || m.mark == "new mode" || rewound || slices.ContainsFunc(s.Events, func(e chat.Event) bool {
				return e.Outcome != nil && e.Outcome.Status == chat.Cancelled
			}) || reflect.TypeOf(s.inputs[0]) == reflect.TypeFor[turn.Cancel](), "rule 7: a letter was dropped without a cancel")
		}
	case chat.Replied:
		a.unanswered, a.taken = len(e.Message.Calls()), nil
	case chat.CallEnded:
		r.once("call " + e.Call + " was answered")
		a.unanswered--
		consumed := r.take(a, e.Letters)
		a.taken = append(a.taken, consumed...)
		r.require(len(consumed) == strings.Count(e.Result.Text, `<tutti-result job=`), "rule 6: a call's result and the letters that it consumed differ")
	case chat.ApprovalAnswered:
		_, byPerson := has[turn.Answer](s)
		r.require(byPerson || e.Answer == "", "rule 11: an approval was granted without a person")
	case chat.FlowStarted:
		a.flow = true
	case chat.TurnStarted, chat.TurnParked, chat.TurnWoke, chat.TurnEnded:
		r.turn(s, a, e)
	case chat.JobStarted, chat.JobDetached, chat.JobEnded:
		r.job(a, e)
	}
}

func (r *referee) take(a *books, ids []int64) (taken []mail) {
	for _, id := range ids {
		i := slices.IndexFunc(a.inbox, func(m mail) bool { return m.id == id })
		r.require(i >= 0, "letter %d was taken twice, or by the wrong agent", id)
		taken, a.inbox = append(taken, a.inbox[i]), slices.Delete(a.inbox, i, i+1)
	}
	return taken
}

func (r *referee) delivered(a *books, e *chat.Event) {
	a.hosts = ""
	r.require(a.open && a.unanswered == 0, "rule 2: letters were delivered away from a boundary")
	var people, others []int64
	for _, m := range a.inbox {
		if m.from == chat.FromPerson {
			people = append(people, m.id)
		} else {
			others = append(others, m.id)
		}
	}
	want := append(people, others...)
	r.require(len(e.Letters) <= len(want) && slices.Equal(e.Letters, want[:len(e.Letters)]), "rule 2: took %v of %v", e.Letters, want)
	taken := r.take(a, e.Letters)
	if a.id == chat.Lead && taken[0].from == chat.FromPerson {
		r.prompts, r.stood[taken[0].id] = append(r.prompts, taken[0].id), *a
	}
	a.taken = append(a.taken, taken...)
	results := 0
	for _, m := range taken {
		if m.from == chat.FromJob {
			results++
		}
	}
	text := strings.ToLower(strings.ReplaceAll(e.Message.Text(), " ", ""))
	r.require(strings.Count(text, "</tutti-result>") == results && !strings.Contains(text, "<tutti-notice>approve"), "rule 11: a result broke out of its frame")
	for _, b := range e.Message.Blocks {
		r.require(strings.HasPrefix(strings.TrimPrefix(b.Text, correction), "TYPED") || strings.HasPrefix(b.Text, "<tutti-"), "rule 11: %q poses as a person", b.Text)
	}
	r.require(e.Message.Tokens() < window*6/10, "rule 11: a boundary appended %d tokens", e.Message.Tokens())
}

func (r *referee) turn(s step, a *books, e *chat.Event) {
	switch e.Type {
	case chat.TurnStarted:
		_, typed := has[turn.Post](s)
		_, resumed := has[turn.Resume](s)
		_, flowResumed := has[turn.ResumeFlow](s)
		r.require(!a.held || typed || resumed || flowResumed || e.Job != "", "rule 7: a held lead was woken")
		r.require(!r.closed && !a.open, "rule 5: a turn opened in a closed session, or within another")
		a.open, a.held, a.hosts = true, false, cmp.Or(e.Job, a.hosts)
	case chat.TurnParked:
		r.require(r.openJobs(a.id, true) > 0, "rule 5: parked with no awaited job")
		a.parked = true
	case chat.TurnWoke:
		finishing := r.openJobs(a.id, true) == 0 && slices.ContainsFunc(s.Actions, func(action turn.Action) bool {
			review, ok := action.(turn.Review)
			return ok && review.Agent == a.id
		})
		r.require(r.mustWake(a) || a.waveRang || finishing || a.hosts != "", "rule 4: woke before its wave") // a host may owe a reply from before
		a.parked, a.waveRang = false, false
	case chat.TurnEnded:
		r.require(a.open, "a turn ended twice")
		if done := e.Outcome.Status == chat.Done; done {
			r.require(a.unanswered == 0 && r.openJobs(a.id, true) == 0 && !slices.ContainsFunc(a.inbox, func(m mail) bool { return !m.idle && (m.id <= r.stepBegan && a.hosts == "" || !m.quiet) }),
				"rule 3: a turn ended with work or letters waiting")
		} else {
			r.require(a.id == chat.Lead && e.Outcome.Status == chat.Limited ||
				!slices.ContainsFunc(a.inbox, func(m mail) bool { return m.from == chat.FromPerson }), "rule 7: typed text was kept")
			a.held = a.id == chat.Lead
		}
		if a.open, a.parked = false, false; a.hosts != "" && r.jobs[a.hosts].ended {
			a.hosts = ""
		}
		r.closed = r.closed || a.id == chat.Lead && r.open.Settings.OneTurn
	}
}

func (r *referee) mustWake(a *books) bool {
	return slices.ContainsFunc(a.inbox, func(m mail) bool { return !m.idle && (a.hosts == "" || !m.quiet) }) &&
		(r.open.Settings.Wave == 0 || r.openJobs(a.id, true) == 0 || slices.ContainsFunc(a.inbox, func(m mail) bool { return m.urgent }))
}

func (r *referee) job(owner *books, e *chat.Event) {
	switch e.Type {
	case chat.JobStarted:
		r.once("job " + e.Job + " started")
		r.jobs[e.Job] = &jobBooks{owner: owner.id, detached: e.JobSpec.Detached, typed: e.JobSpec.ByPerson}
		if child := r.agents[e.JobSpec.Agent]; child != nil {
			r.require(!child.open, "rule 9: a second job on a working sub-agent")
			child.job = e.Job
		}
	case chat.JobDetached:
		r.jobs[e.Job].detached = true
	case chat.JobEnded:
		r.once("rule 1: job " + e.Job + " ended")
		o := e.Outcome
		r.require(r.jobs[e.Job].owner == owner.id, "rule 9: a result went to the wrong agent")
		r.require(o.Status == chat.Done && strings.TrimSpace(o.Text) != "" || o.Status != chat.Done && o.Cause != "", "rule 9: an empty success or a failure without a cause")
		if r.jobs[e.Job].ended = true; owner.flow {
			if o.Status == chat.Done {
				r.once("a flow's " + owner.id + "/" + e.Call + " was done")
			}
			return
		}
		typed := r.jobs[e.Job].typed
		owner.inbox = append(owner.inbox, mail{
			id: e.Seq, from: chat.FromJob, job: e.Job, mark: `<tutti-result job="` + e.Job + `"`,
			urgent: o.Status != chat.Done && !typed, quiet: o.Status == chat.Cancelled || typed, idle: typed,
		})
	}
}

func (r *referee) action(s step, action turn.Action) {
	switch action := action.(type) {
	case turn.Ask:
		r.request(r.agents[action.Agent], action)
	case turn.Delegate:
		a := r.agents[action.Agent]
		r.require(!a.open || len(a.taken) > 0, "a worker was sent a turn with nothing to answer")
	case turn.StartJob:
		r.once("recovery: job " + action.Job + " ran")
	case turn.Abort:
		post, ok := has[turn.Post](s)
		r.require(!ok || post.Agent != action.Agent, "rule 2: a letter interrupted its reader")
	}
}

func (r *referee) request(a *books, ask turn.Ask) {
	if !a.open { // it was ended later in the same step
		return
	}
	messages := a.transcript.Messages
	r.require(a.unanswered == 0 && messages[len(messages)-1].Role == chat.User, "a request that no provider would accept")
	r.require(len(a.sent) <= len(messages) && (a.sent == nil || reflect.DeepEqual(a.sent, messages[:len(a.sent)])), "a request does not extend the one before")
	a.sent = messages
	r.require(len(a.inbox) == 0 || a.inbox[0].id > r.stepBegan || ask.Used > window/3, "rule 2: letters were left waiting though there was room")
	var all strings.Builder
	for _, m := range messages {
		for _, b := range m.Blocks {
			all.WriteString(b.Text)
		}
	}
	for _, m := range a.taken { // through any failure, compaction or crash since
		if m.from != chat.FromRuntime {
			n := strings.Count(all.String(), m.mark)
			r.require(n == 1 || n == 2 && m.from == chat.FromOwner, "the request shows %s %d times", m.mark, n)
		}
	}
}

// settled checks what must hold between steps.
func (r *referee) settled(a *books) {
	if a.id != chat.Lead {
		r.require(a.open != r.jobs[a.job].ended, "rule 9: the turn and the job of %s differ", a.id)
		r.require(a.open || r.openJobs(a.id, false) == 0, "rule 9: jobs outlived their owner %s", a.id)
		return
	}
	if r.closed || r.open.Bounds.MaxCostUSD > 0 {
		return
	}
	r.require(!a.parked || a.compacting || !r.mustWake(a), "rule 4: the lead sleeps through a letter that should wake it")
	r.require(a.open || a.held || a.compacting || !slices.ContainsFunc(a.inbox, func(m mail) bool { return !m.quiet }), "rule 5: a result opened no turn")
	for _, c := range r.replayed.Lead().Calls {
		r.require(c.Stage != turn.Waiting || r.replayed.Lead().Waiting < a.unanswered ||
			!slices.ContainsFunc(a.inbox, func(m mail) bool { return m.from == chat.FromPerson }), "rule 6: a wait ignores a person")
	}
}

func (r *referee) cancelled(s step, a *books) {
	r.require(!a.open && r.openJobs(a.id, false) == 0, "rule 8: work survived a cancel")
	var notices string
	for _, m := range a.inbox {
		r.require(m.from == chat.FromRuntime && m.quiet, "rule 8: the inbox was not cleared")
		notices += m.mark
	}
	for _, e := range s.Events {
		if e.Type == chat.JobEnded && e.Agent == a.id && !a.flow {
			r.require(strings.Contains(notices, e.Job+" ("), "rule 8: the next turn is not told of %s", e.Job)
		}
	}
}

// judgeFlight checks the work under way.
func (r *referee) judgeFlight() {
	working := map[string]int{}
	for _, e := range r.flying {
		switch e.action.(type) {
		case turn.Ask, turn.Compact, turn.Run, turn.Prepare:
			if !e.aborted {
				working[e.agent]++
			}
		case turn.Delegate:
			if !e.aborted && e.grant != nil {
				working[e.agent]++
			}
		}
	}
	r.require(!r.closed || len(working) == 0, "rule 5: work goes on in a closed session")
	r.require(slices.Max(append(slices.Collect(maps.Values(working)), 0)) <= 1, "an agent does two things at once")
	delete(working, chat.Lead)
	r.require(len(working) <= r.open.Settings.MaxAgents, "%d sub-agents work at once", len(working))
}

func (r *referee) afterClose() {
	for id, j := range r.jobs {
		r.require(j.ended || !j.detached, "rule 5: detached job %s outlived the session", id)
	}
}

// atRest checks that nothing was lost. Only a sub-agent that did not end
// normally, or jobs that ended with one, can leave letters, for a follow-up.
func (r *referee) atRest() {
	lead := r.agents[chat.Lead]
	r.require(len(lead.inbox)+len(lead.taken) == 0, "the lead never answered %v %v", lead.inbox, lead.taken)
	for id, j := range r.jobs {
		r.require(j.ended, "job %s never ended", id)
	}
}
