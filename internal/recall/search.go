package recall

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"
	"time"
)

const (
	// spare is how many entries beyond the limit get an exact score.
	spare = 20
	// maxRead bounds the entries that are read in search of distinct ones.
	maxRead = 2000
)

// scope is a query's filters, as a condition on entries.
type scope struct {
	condition string
	args      []any
	projects  []int64
	// No entry that meets it lacks one of the facets, or has an id outside this range.
	facets              []facet
	lowestID, highestID int64
	// narrow says that the condition must be met before the horizon is counted.
	narrow bool
}

func (s *scope) require(condition string, args ...any) {
	s.condition, s.args = s.condition+" AND "+condition, append(s.args, args...)
}

// scopeOf also sets the totals of the projects that are searched.
func (v *visit) scopeOf(q Query, r *ranking) scope {
	var (
		id                    int64
		root                  string
		entries, terms, total float64
		ids                   []string
		s                     = scope{highestID: math.MaxInt64}
	)
	for range v.each("SELECT id, root, entries, terms FROM projects WHERE entries > 0", nil, &id, &root, &entries, &terms) {
		if q.Everywhere || root == v.Root || root == "" {
			r.entries, total = r.entries+entries, total+terms
			ids, s.projects = append(ids, fmt.Sprint(id)), append(s.projects, id)
		}
	}
	r.meanLength = max(total/max(r.entries, 1), 1)
	s.condition = "project IN (" + strings.Join(ids, ",") + ")"
	s.facets = (&entry{kind: q.Kind, agent: q.Agent, outcome: q.Outcome, trainer: q.Trainer, group: q.Group}).facets()
	for _, f := range s.facets {
		s.require(f.column+" = ? COLLATE NOCASE", f.value)
	}
	if q.Session != "" {
		const begins = "source >= ? AND source < ?"
		bounds := []any{strings.ToLower(q.Session), strings.ToLower(q.Session) + "\U0010ffff"}
		s.require(begins, bounds...)
		v.first("SELECT coalesce(min(id), 0), coalesce(max(id), 0) FROM entries WHERE "+begins, bounds, &s.lowestID, &s.highestID)
	}
	if !q.Since.IsZero() {
		s.require("time >= ?", q.Since.UnixMicro())
		v.first("SELECT max(coalesce(min(lowest), ?), ?) FROM days WHERE day >= ?", []any{documentBit, s.lowestID, dayOf(q.Since.UnixMicro())}, &s.lowestID)
	}
	s.narrow = len(s.args) > 0
	s.require("source != ?", q.Except)
	return s
}

// found is an entry with its exact score.
type found struct {
	entry
	score   float64
	matches []match
}

func (v *visit) search(q Query) (hits []Hit) {
	limit := min(cmp.Or(max(q.Limit, 0), DefaultLimit), MaxLimit)
	r := &ranking{words: wordsOf(q.Text)}
	s := v.scopeOf(q, r)
	if r.entries == 0 {
		return nil
	}
	var ids []int64
	if strings.TrimSpace(q.Text) == "" {
		ids = v.newest(s)
	} else {
		ids = r.candidates(v, s)
	}
	var pool []found
	seen := repeats{}
	for e := range v.entries(ids[:min(len(ids), maxRead)], s) {
		score, matches := r.score(&e)
		if pool = append(pool, found{e, score, matches}); seen.add(&e) && seen.distinct == limit+spare {
			break
		}
	}
	slices.SortStableFunc(pool, func(a, b found) int { return cmp.Compare(b.score, a.score) })
	slices.SortStableFunc(pool, func(a, b found) int { return b.provenOn(q.Family) - a.provenOn(q.Family) })
	seen = repeats{}
	for _, f := range pool {
		if len(hits) < limit && seen.add(&f.entry) {
			hit := f.hit()
			// Again, for a secret that has become known since the text was indexed.
			if text := v.Redactor.Redact(f.text); text != f.text {
				f.text = text
				_, f.matches = r.score(&f.entry)
			}
			hit.Snippet, hit.Proven = snippet(f.text, f.matches, r.words), f.provenOn(q.Family) > 0
			hits = append(hits, hit)
		}
	}
	return hits
}

func (v *visit) newest(s scope) (ids []int64) {
	var id int64
	condition, args := s.condition, s.args
	if len(s.facets) > 0 {
		condition, args = "id IN (SELECT value FROM json_each(?))", []any{"[" + v.matches(s, nil) + "]"}
	}
	for range v.each("SELECT id FROM entries WHERE "+condition+" ORDER BY time DESC, id DESC LIMIT ?", append(args, maxRead), &id) {
		ids = append(ids, id)
	}
	return ids
}

// entries yields those of ids that are in scope.
func (v *visit) entries(ids []int64, s scope) iter.Seq[entry] {
	return func(yield func(entry) bool) {
		query := "SELECT " + entryColumns + " FROM entries WHERE id = ? AND " + s.condition
		for _, id := range ids {
			var e entry
			if v.first(query, append([]any{id}, s.args...), e.columns()...) && !yield(e) {
				return
			}
		}
	}
}

// repeats recognises a fork's copy of an event, a further passage of one, and
// what a session says twice.
type repeats struct {
	keys     map[any]bool
	distinct int
}

// add reports whether the entry is new.
func (r *repeats) add(e *entry) bool {
	var origin any = [2]int64{e.time, e.seq}
	if e.isDocument() {
		origin = e.source
	}
	saying := [3]string{e.source, e.outcome, e.text}
	fresh := !r.keys[origin] && !r.keys[saying]
	if r.keys == nil {
		r.keys = map[any]bool{}
	}
	if r.keys[origin], r.keys[saying] = true, true; fresh {
		r.distinct++
	}
	return fresh
}

// provenOn is 1 or 0, for sorting.
func (e *entry) provenOn(family string) int {
	if e.kind == Skill && family != "" && slices.Contains(strings.Split(e.proven, "\n"), family) {
		return 1
	}
	return 0
}

func (e *entry) hit() Hit {
	hit := Hit{Kind: e.kind, ID: e.name, Agent: e.agent, Outcome: e.outcome, Title: e.title, Time: time.UnixMicro(e.time)}
	if !e.isDocument() {
		hit.ID, hit.Session, hit.Seq = fmt.Sprintf("%s:%d", e.source, e.seq), e.source, e.seq
		hit.Title = strings.TrimSpace(e.name + " " + e.title)
	}
	return hit
}
