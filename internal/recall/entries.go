package recall

import (
	"hash/fnv"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tutti/tutti/internal/excerpt"
)

const (
	textBytes    = 256 << 10 // of one message or document
	passageBytes = 2 << 10
	titleWeight  = 3
	// stressedFrom is how often a term must count in an entry to be listed a second time.
	stressedFrom = 2
)

// An entry's id is its number, and below that its length, so that a list of ids
// is enough for a first score. Documents sort above all the rest: a search that
// reads only the newest entries still sees them.
const (
	lengthBits  = 8
	documentBit = 1 << 60
)

func numberOf(id int64) int64   { return id &^ documentBit >> lengthBits }
func lengthOf(id int64) float64 { root := float64(id & (1<<lengthBits - 1)); return root * root / 4 }
func packLength(terms int) int64 {
	return min(int64(math.Round(2*math.Sqrt(float64(terms)))), 1<<lengthBits-1)
}

// entry is a message or a document, or one passage of a long one.
type entry struct {
	id, project, seq, time                                             int64
	source, kind, name, author, agent, outcome, trainer, group, proven string
	title, text                                                        string
}

const entryColumns = "id, project, source, seq, time, kind, name, author, agent, outcome, trainer, grp, proven, title, text"

func (e *entry) columns() []any {
	return []any{&e.id, &e.project, &e.source, &e.seq, &e.time, &e.kind, &e.name, &e.author, &e.agent, &e.outcome, &e.trainer, &e.group, &e.proven, &e.title, &e.text}
}

func (e *entry) isDocument() bool { return e.kind == Skill || e.kind == Memory }

// facet is a column that a search can ask for, and its value. Each has a list
// like a term, so that a rare one is not looked for among all of a word's entries.
type facet struct{ column, value string }

func (f facet) term() string { return f.column + ":" + strings.ToLower(f.value) }

// facets leaves out those that are empty.
func (e *entry) facets() []facet {
	all := []facet{{"kind", e.kind}, {"agent", e.agent}, {"outcome", e.outcome}, {"trainer", e.trainer}, {"grp", e.group}}
	return slices.DeleteFunc(all, func(f facet) bool { return f.value == "" })
}

// posting is what FTS5 is told of an entry.
type posting struct {
	id, project int64
	tokens      string
	length      int
}

func (e *entry) posting() posting {
	p, counts := posting{id: e.id, project: e.project}, map[string]int{}
	for _, term := range terms(e.title) {
		counts[term] += titleWeight
	}
	for _, term := range terms(e.text) {
		counts[term]++
		p.length++
	}
	tokens := make([]string, 0, 2*len(counts))
	for term, count := range counts {
		if tokens = append(tokens, token(term, e.project, plain)); count >= stressedFrom {
			tokens = append(tokens, token(term, e.project, stressed))
		}
	}
	for _, f := range e.facets() {
		tokens = append(tokens, token(f.term(), e.project, plain))
	}
	p.tokens = strings.Join(tokens, " ")
	return p
}

// The two lists that a term has in each project.
const (
	plain    = "p"
	stressed = "s"
)

// token names a list. It is a hash, so FTS5 is given no text to parse as an
// operator, or to keep after a delete.
func token(term string, project int64, list string) string {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(term))
	return strconv.FormatUint(hash.Sum64()%1e15, 36) + list + strconv.FormatInt(project, 10)
}

// add redacts an entry and indexes its passages.
func (v *visit) add(e entry) {
	text, _, _ := strings.Cut(e.text, preface)
	text = strings.TrimSpace(excerpt.Ends(strings.ToValidUTF8(v.Redactor.Redact(text), " "), textBytes))
	if e.isDocument() {
		for _, field := range []*string{&e.name, &e.agent, &e.trainer, &e.group} {
			*field = v.Redactor.Redact(*field)
		}
	}
	e.title = excerpt.Line(v.Redactor.Redact(e.title), snippetBytes)
	for more := text != "" || e.isDocument(); more; more = text != "" {
		e.text = excerpt.Head(text, passageBytes)
		if gap := strings.LastIndexAny(e.text, " \n"); len(e.text) < len(text) && gap > passageBytes/2 {
			e.text = e.text[:gap]
		}
		text = text[len(e.text):]
		p := e.posting()
		v.progress.last++
		if e.id = v.progress.last<<lengthBits | packLength(p.length); e.isDocument() {
			e.id |= documentBit
		}
		p.id = e.id
		v.exec("INSERT INTO entries ("+entryColumns+") VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", e.columns()...)
		v.unposted = append(v.unposted, p)
		if day := dayOf(e.time); day != v.day {
			v.day = day
			v.exec("INSERT OR IGNORE INTO days VALUES (?, ?)", day, v.progress.last<<lengthBits)
		}
	}
}

func dayOf(micros int64) int64 { return micros / (24 * time.Hour).Microseconds() }

// decide gives an outcome to the entries that an agent of a session has made since an event.
func (v *visit) decide(source, author string, from int64, outcome string) {
	var id, project int64
	for range v.each("UPDATE entries SET outcome = ? WHERE source = ? AND seq >= ? AND author = ? AND outcome = '' RETURNING id, project",
		[]any{outcome, source, from, author}, &id, &project) {
		v.decided = append(v.decided, posting{id: id, tokens: token(facet{"outcome", outcome}.term(), project, plain)})
	}
}

// post makes the entries that were added findable. FTS5 keeps only lists, so one that
// it has already can join the list of its outcome. To take it out first would be slow.
func (v *visit) post() {
	tokens := map[int64]string{}
	for _, p := range slices.Concat(v.unposted, v.decided) {
		tokens[p.id] += " " + p.tokens
	}
	for _, id := range slices.Sorted(maps.Keys(tokens)) {
		v.exec("INSERT INTO postings (rowid, tokens) VALUES (?, ?)", id, tokens[id])
	}
	v.count(v.unposted, +1)
	v.unposted, v.decided = nil, nil
}

// remove erases the entries that fit a condition.
func (v *visit) remove(condition string, args ...any) {
	var (
		e    entry
		gone []posting
	)
	for range v.each("DELETE FROM entries WHERE "+condition+" RETURNING "+entryColumns, args, e.columns()...) {
		gone = append(gone, e.posting())
	}
	if len(gone) > 0 {
		v.post()
	}
	for _, p := range gone {
		v.exec("INSERT INTO postings (postings, rowid, tokens) VALUES ('delete', ?, ?)", p.id, p.tokens)
	}
	v.count(gone, -1)
}

// count keeps the totals that BM25 needs.
func (v *visit) count(postings []posting, sign int) {
	entries, terms := map[int64]int{}, map[int64]int{}
	for _, p := range postings {
		entries[p.project] += sign
		terms[p.project] += sign * p.length
	}
	for project := range entries {
		v.exec("UPDATE projects SET entries = entries + ?, terms = terms + ? WHERE id = ?", entries[project], terms[project], project)
	}
}
