package policy

import (
	"io/fs"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// find judges each action on the files that may reach it.
func (c *call) find() {
	args := c.args
	for len(args) > 0 && among(args[0], "-H -L -P -E") {
		args = args[1:]
	}
	n := slices.IndexFunc(args, func(arg string) bool { return isFlag(arg) || arg == "(" || arg == "!" })
	if n < 0 {
		n = len(args)
	}
	starts, terms := args[:n], args[n:]
	if n == 0 {
		starts = []string{"."}
	}
	c.part.names, c.part.Changes = starts, !c.hasPlainArguments()
	reaching := func(action int) string {
		return c.later(&search{starts: starts, dir: c.dir, terms: terms, action: action})
	}
	acts := false
	for i := 0; i < len(terms); {
		end := endOfTerm(terms, i)
		switch term, operands := terms[i], terms[i+1:end]; {
		case term == "-delete":
			c.part.Changes = true
			c.remove(false, reaching(i))
		case among(term, "-exec -execdir -ok -okdir"):
			s := c.scope
			if strings.HasSuffix(term, "dir") {
				s.dir = unknown
			}
			c.run(c.replaced(operands[:max(len(operands)-1, 0)], "{}", reaching(i)), s)
		case among(term, "-fprint -fprint0 -fprintf -fls"):
			c.part.Changes = true
			c.overwrite(operands[:min(len(operands), 1)]...)
		case term == "-print" || term == "-print0":
			c.print(reaching(i) + "\n")
		case term == "-printf":
			c.print(unknown)
		default:
			i = end
			continue
		}
		i, acts = end, true
	}
	if !acts {
		c.print(reaching(len(terms)) + "\n")
	}
}

// later returns a word for what s finds. It is run only if something depends on that.
func (r *reader) later(s *search) string {
	r.finds = append(r.finds, s)
	return found + strconv.Itoa(len(r.finds)-1) + found
}

func endOfTerm(terms []string, i int) int {
	if among(terms[i], "-exec -execdir -ok -okdir") {
		for j := i + 1; j < len(terms); j++ {
			if terms[j] == ";" || terms[j] == "+" && terms[j-1] == "{}" {
				return j + 1
			}
		}
		return len(terms)
	}
	if among(terms[i], `-name -iname -path -ipath -wholename -regex -iregex -regextype -type -maxdepth -mindepth -mtime
		-mmin -atime -ctime -newer -newermt -size -perm -user -group -printf -fprint -fprint0 -fprintf -fls`) {
		return min(i+2, len(terms))
	}
	return i + 1
}

// search finds the files that may reach one action of a find command.
type search struct {
	starts, terms []string
	dir           string
	// action is an index of terms; one past the end is the implied -print.
	action int

	hits        []string
	done, known bool
}

func (s *search) depth(option string, otherwise int) int {
	if i := slices.Index(s.terms, option); i >= 0 && i+1 < len(s.terms) {
		if n, err := strconv.Atoi(s.terms[i+1]); err == nil {
			return n
		}
	}
	return otherwise
}

func (s *search) run(r *reader) (hits []string, known bool) {
	if s.done {
		return s.hits, s.known
	}
	s.done, s.known = true, true
	least, most := s.depth("-mindepth", 0), s.depth("-maxdepth", math.MaxInt)
	prunes := !slices.Contains(s.terms, "-delete") && !slices.Contains(s.terms, "-depth")
	for _, start := range s.starts {
		tops, known := r.paths(start, s.dir)
		for _, top := range tops {
			known = known && r.walk(top.Real, func(path string, entry fs.DirEntry) error {
				below := filepath.ToSlash(path[len(top.Real):])
				t := trial{search: s, path: strings.TrimSuffix(start, "/") + below, entry: entry, exact: isKnown(start) && !hasGlob(start)}
				if !r.spend(len(s.terms)) {
					return nil
				}
				verdict := t.alternatives(yes)
				depth := strings.Count(below, "/")
				if depth >= least && (t.reached || s.action == len(s.terms) && verdict != no) {
					s.hits = append(s.hits, path)
				}
				if entry.IsDir() && (prunes && t.pruned && depth >= least || depth >= most || entry.Name() == "node_modules") {
					return fs.SkipDir
				}
				return nil
			})
		}
		s.known = s.known && known
	}
	return s.hits, s.known
}

// truth has a third value, for the tests that are not worked out here.
type truth int

const (
	no truth = iota
	maybe
	yes
)

func truthOf(b bool) truth {
	if b {
		return yes
	}
	return no
}

// trial evaluates find's expression for one file. Each method is told whether
// find gets that far.
type trial struct {
	*search
	path  string
	exact bool // whether path is as find would print it
	entry fs.DirEntry

	at              int
	reached, pruned bool
}

func (t *trial) take(words string) bool {
	ok := t.at < len(t.terms) && among(t.terms[t.at], words)
	if ok {
		t.at++
	}
	return ok
}

func (t *trial) alternatives(live truth) truth {
	value := t.conjunction(live)
	for t.take("-o -or") {
		value = max(value, t.conjunction(min(live, yes-value)))
	}
	return value
}

func (t *trial) conjunction(live truth) truth {
	value := yes
	for t.at < len(t.terms) && !among(t.terms[t.at], "-o -or )") {
		if t.take(",") {
			value = yes
		} else if !t.take("-a -and") {
			value = min(value, t.term(min(live, value)))
		}
	}
	return value
}

func (t *trial) term(live truth) truth {
	switch {
	case t.at == len(t.terms):
		return maybe
	case t.take("! -not"):
		return yes - t.term(live)
	case t.take("("):
		defer t.take(")")
		return t.alternatives(live)
	}
	t.reached = t.reached || t.at == t.action && live != no
	name, path := t.terms[t.at], t.path
	t.at = endOfTerm(t.terms, t.at)
	operand := t.terms[t.at-1]
	if name == "-iname" || name == "-ipath" {
		operand, path = strings.ToLower(operand), strings.ToLower(path)
	}
	switch {
	case !isKnown(operand) || strings.Contains(operand, "[:"):
	case name == "-name" || name == "-iname":
		return truthOf(globMatches(operand, filepath.Base(path)))
	case t.exact && among(name, "-path -ipath -wholename"): // here a star matches slashes too
		return truthOf(globMatches(strings.ReplaceAll(operand, "/", "\x00"), strings.ReplaceAll(path, "/", "\x00")))
	case name == "-type" && (operand == "f" || operand == "d"):
		return truthOf(operand == "d" && t.entry.IsDir() || operand == "f" && t.entry.Type().IsRegular())
	case name == "-type" && operand == "l":
		return truthOf(t.entry.Type() == fs.ModeSymlink)
	case name == "-empty": // nothing is lost with what is empty
		return no
	case name == "-prune":
		t.pruned = t.pruned || live == yes
		return yes
	case among(name, "-maxdepth -mindepth -depth -print -print0 -true"):
		return yes
	}
	return maybe
}
