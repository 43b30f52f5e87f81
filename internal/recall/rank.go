package recall

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
)

// The usual parameters of BM25.
const (
	saturation   = 1.2
	lengthEffect = 0.75
	// presence is what having a word at all adds, as in BM25+: a long entry with
	// every word should beat a short one that repeats some.
	presence = 1.0
	// verbatim is what a word adds that is there as it was typed, not only its stem or parts.
	verbatim = 0.5
)

const (
	maxWords = 48
	// fillers say nothing of what a question is about.
	fillers = "a an and are as at be by can did do does for from how i in is it me my of on or that the there this to was we were what when where which who why with you"
)

// horizon is how many of a word's entries are read, newest first. It keeps the
// work the same however large the index is. Only measurements change it.
var horizon = 4000

// horizon is nearer under a filter, which has to look up each entry.
func (s scope) horizon() int {
	if s.narrow {
		return horizon / 4
	}
	return horizon
}

// word is one of a query's terms, and its inverse document frequency.
type word struct {
	term, typed string
	weight      float64
}

// wordsOf leaves out the fillers, unless there is nothing else.
func wordsOf(text string) []word {
	skip := map[string]bool{}
	for _, term := range terms(fillers) {
		skip[term] = true
	}
	var telling, other []word
	for at, term := range terms(text) {
		list := &telling
		if skip[term] {
			list = &other
		}
		if len(*list) < maxWords && !slices.ContainsFunc(*list, func(w word) bool { return w.term == term }) {
			*list = append(*list, word{term: term, typed: wordAt(text, at)})
		}
	}
	if len(telling) == 0 {
		return other
	}
	return telling
}

func wordAt(text string, at int) string {
	if end := strings.IndexFunc(text[at:], func(r rune) bool { return classOf(r) != spaced }); end >= 0 {
		return text[at : at+end]
	}
	return text[at:]
}

// ranking scores entries in two rounds: roughly from their ids, then the best
// exactly from their text. FTS5's own bm25() reads every match of every word.
type ranking struct {
	words               []word
	entries, meanLength float64
}

func (r *ranking) worth(w word, count, length float64) float64 {
	if count == 0 {
		return 0
	}
	return w.weight * (presence + count*(saturation+1)/(count+saturation*(1-lengthEffect+lengthEffect*length/r.meanLength)))
}

// candidates weighs the words, and returns the ids that have any, the likeliest first.
func (r *ranking) candidates(v *visit, s scope) []int64 {
	scores := map[int64]float64{}
	for i := range r.words {
		w := &r.words[i]
		ids := v.postings(w.term, plain, s)
		if len(ids) == 0 {
			continue
		}
		matches := float64(len(ids))
		if len(ids) == s.horizon() { // the older entries are taken to have it as often
			matches = min(r.entries, matches*float64(v.progress.last)/float64(v.progress.last-numberOf(ids[len(ids)-1])+1))
		}
		w.weight = math.Log(1 + (max(r.entries-matches, 0)+0.5)/(matches+0.5))
		counts := make(map[int64]float64, len(ids))
		for _, id := range ids {
			counts[id] = 1
		}
		for _, id := range v.postings(w.term, stressed, s) {
			counts[id] = stressedFrom + 1
		}
		for id, count := range counts {
			scores[id] += r.worth(*w, count, lengthOf(id))
		}
	}
	type scored struct {
		id    int64
		score float64
	}
	all := make([]scored, 0, len(scores))
	for id, score := range scores {
		all = append(all, scored{id, score})
	}
	slices.SortFunc(all, func(a, b scored) int { return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(b.id, a.id)) })
	ids := make([]int64, len(all))
	for i := range all {
		ids[i] = all[i].id
	}
	return ids
}

// postings returns the newest entries in scope from one of a term's lists.
func (v *visit) postings(term, list string, s scope) (ids []int64) {
	if v.ctx.Err() != nil {
		return nil
	}
	for number := range strings.SplitSeq(v.matches(s, []string{s.anyProject(term, list)}), ",") {
		if id, err := strconv.ParseInt(number, 10, 64); err == nil {
			ids = append(ids, id)
		}
	}
	return ids
}

// anyProject is what FTS5 is asked for a term's list.
func (s scope) anyProject(term, list string) string {
	tokens := make([]string, len(s.projects))
	for i, project := range s.projects {
		tokens[i] = token(term, project, list)
	}
	return "(" + strings.Join(tokens, " OR ") + ")"
}

// matches returns the newest ids in scope that are on all the lists. They are joined
// by commas: a row for each would cost more than finding it.
func (v *visit) matches(s scope, lists []string) (joined string) {
	for _, f := range s.facets {
		lists = append(lists, s.anyProject(f.term(), plain))
	}
	const matching = " WHERE postings MATCH ? AND postings.rowid BETWEEN ? AND ?"
	from, args := "postings"+matching, []any{strings.Join(lists, " AND "), s.lowestID, s.highestID}
	if s.narrow {
		from, args = "postings CROSS JOIN entries ON id = postings.rowid"+matching+" AND "+s.condition, append(args, s.args...)
	}
	v.first("SELECT coalesce(group_concat(found), '') FROM (SELECT postings.rowid AS found FROM "+from+" ORDER BY postings.rowid DESC LIMIT ?)", append(args, s.horizon()), &joined)
	return joined
}

// score returns an entry's BM25, and where its text matches.
func (r *ranking) score(e *entry) (score float64, matches []match) {
	counts, length := make([]float64, len(r.words)), 0.0
	same := make([]bool, len(r.words))
	place := func(term string) int { return slices.IndexFunc(r.words, func(w word) bool { return w.term == term }) }
	for _, term := range terms(e.title) {
		if i := place(term); i >= 0 {
			counts[i] += titleWeight
		}
	}
	for at, term := range terms(e.text) {
		length++
		if i := place(term); i >= 0 {
			counts[i]++
			matches = append(matches, match{at, i})
			same[i] = same[i] || strings.EqualFold(wordAt(e.text, at), r.words[i].typed)
		}
	}
	for i, w := range r.words {
		if score += r.worth(w, counts[i], length); same[i] {
			score += verbatim * w.weight
		}
	}
	return score, matches
}
