package recall

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// terms yields what text can be found by, each with the offset of its word. An
// identifier gives itself and its parts, and a script without spaces gives each
// character and each pair.
func terms(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		var found []string
		for at := 0; at < len(text); {
			first, size := utf8.DecodeRuneInString(text[at:])
			kind, end := classOf(first), at+size
			for kind != gap && kind != symbol && end < len(text) {
				r, size := utf8.DecodeRuneInString(text[end:])
				if classOf(r) != kind && (r < utf8.RuneSelf || !unicode.IsMark(r)) {
					break
				}
				end += size
			}
			switch found = found[:0]; kind {
			case spaced:
				found = wordTerms(found, unaccented(text[at:end]))
			case symbol:
				found = append(found, text[at:end])
			case unspaced:
				previous := ""
				for i, r := range norm.NFKC.String(text[at:end]) {
					if !yield(min(at+i, end-1), string(r)) || previous != "" && !yield(min(at+i, end-1), previous+string(r)) {
						return
					}
					previous = string(r)
				}
			}
			for _, term := range found {
				if !yield(at, term) {
					return
				}
			}
			at = end
		}
	}
}

type class int

const (
	gap class = iota
	spaced
	unspaced
	symbol
)

func classOf(r rune) class {
	switch {
	case r >= 0xe00 && (r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar)):
		return unspaced
	case r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r):
		return spaced
	case r > 0xffff && unicode.IsSymbol(r): // emoji
		return symbol
	}
	return gap
}

// undecomposed are the letters whose accent Unicode does not take apart.
var undecomposed = []string{"ß", "ss", "ø", "o", "Ø", "O", "ł", "l", "Ł", "L", "đ", "d", "Đ", "D", "æ", "ae", "Æ", "Ae", "œ", "oe", "Œ", "Oe", "ı", "i", "ς", "σ"}

func unaccented(word string) string {
	if utf8.RuneCountInString(word) == len(word) {
		return word
	}
	word = strings.Map(func(r rune) rune {
		if 0x300 <= r && r <= 0x36f {
			return -1
		}
		return r
	}, norm.NFKD.String(word))
	for i := 0; i < len(undecomposed); i += 2 {
		word = strings.ReplaceAll(word, undecomposed[i], undecomposed[i+1])
	}
	return word
}

// wordTerms gives parseURL and parse_url the same terms.
func wordTerms(found []string, word string) []string {
	start, previous := 0, '_'
	cut := func(end int) {
		if part := strings.Trim(word[start:end], "_"); part != "" {
			found = append(found, stem(strings.ToLower(part)))
		}
		start = end
	}
	for i, r := range word {
		if r == '_' || unicode.IsDigit(r) && unicode.IsLetter(previous) || unicode.IsUpper(r) && (!unicode.IsUpper(previous) || startsWord(word[i:])) {
			cut(i)
		}
		previous = r
	}
	if cut(len(word)); len(found) > 1 {
		found = append(found, stem(strings.ToLower(strings.ReplaceAll(word, "_", ""))))
	}
	return found
}

// startsWord tells the S of HTTPServer from the L of URLs.
func startsWord(rest string) bool {
	return len(rest) > 1 && unicode.IsLower(rune(rest[1])) && rest[1:] != "s"
}

// stem unites the regular forms of an English word.
func stem(word string) string {
	for _, ending := range [...]string{"s", "ing", "ed", "e"} {
		base, ok := strings.CutSuffix(word, ending)
		if ok && len(base) >= 3 && (ending == "s" && !strings.HasSuffix(base, "s") || ending != "s" && strings.ContainsAny(base, "aeiouy")) {
			word = base
		}
	}
	switch n := len(word); {
	case n >= 3 && word[n-1] == 'y':
		return word[:n-1] + "i"
	case n >= 4 && word[n-1] == word[n-2] && 'a' <= word[n-1] && word[n-1] <= 'z':
		return word[:n-1]
	}
	return word
}
