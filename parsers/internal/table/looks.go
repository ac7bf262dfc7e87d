package table

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// kind is what a cell looks like.
type kind int

const (
	noValue kind = iota // empty, or a word for that
	text
	numeric // a number, a date or a time
	address // of a mailbox, a page or a directory entry
)

const month = `(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?`

var (
	numericWithLetters = regexp.MustCompile(`^((?i:\d\d?[ -]` + month + `[ -]\d+|` + month + ` \d\d?,? \d+)|` +
		`\d[\d:./ -]+(T[\d:.+-]+Z?|(?i:[ap]m))|-?[\d.,]+ [A-Z]{3}|-?[\d.]+[eE][+-]?\d+)$`)
	anAddress    = regexp.MustCompile(`\S@\S|://|^[A-Za-z]+=\S`)
	aYear        = regexp.MustCompile(`\b(19|20)\d\d\b`)
	noValueWords = []string{"-", "?", "n/a", "#n/a", "null", `\n`}
)

func kindOf(cell string) kind {
	cell = strings.TrimSpace(cell)
	switch hasDigit := strings.ContainsAny(cell, "0123456789"); {
	case IsBlank(cell) || slices.ContainsFunc(noValueWords, func(word string) bool { return strings.EqualFold(cell, word) }):
		return noValue
	case hasDigit && (strings.Trim(cell, "0123456789+-−.,:/'’()%$€£¥ \u00a0\u202f") == "" || numericWithLetters.MatchString(cell)):
		return numeric
	case strings.ContainsAny(cell, "@:=") && anAddress.MatchString(cell):
		return address
	default:
		return text
	}
}

// looksLikeNames reports whether a row could name columns: it has text, and no numbers, dates or addresses,
// apart from consecutive years such as 2023 and 2024.
func (r *Row) looksLikeNames() bool {
	previous := 0
	for _, cell := range r.Cells {
		if kind := kindOf(cell); kind == numeric || kind == address {
			year, _ := strconv.Atoi(strings.TrimSpace(cell))
			if year < 1900 || year > 2100 || previous != 0 && year != previous+1 && year != previous-1 {
				return false
			}
			previous = year
		}
	}
	return true
}

// commonName matches what columns are often called, and values hardly ever.
var commonName = regexp.MustCompile(`(?i)^((first|last|given|family|full|display|user|employee|person|customer|order|product|item|job|start|end|hire|birth)[ _-]?)?` +
	`(id|uid|no|number|code|name|surname|login|e?-?mail|phone|title|dept|department|city|country|address|date|age|status|amount|price|salary|qty|quantity)$`)

// commonNames counts the cells that are a common name of a column.
func (r *Row) commonNames() (n int) {
	for _, cell := range r.Cells {
		if commonName.MatchString(strings.TrimSpace(cell)) {
			n++
		}
	}
	return n
}

func (r *Row) hasKind(wanted kind) bool {
	return slices.ContainsFunc(r.Cells, func(cell string) bool { return kindOf(cell) == wanted })
}

// isDated reports whether a row has a year in it, as "Sales for March 2024" does.
func (r *Row) isDated() bool { return slices.ContainsFunc(r.Cells, aYear.MatchString) }

// first returns the first cell that is filled.
func (r *Row) first() string {
	return r.cell(max(0, slices.IndexFunc(r.Cells, func(cell string) bool { return !IsBlank(cell) })))
}

func (r *Row) startsWithOneWord() bool { return !strings.Contains(r.first(), " ") }

// isComment reports whether a row starts with #. A header whose first column is called just # is no comment.
func (r *Row) isComment() bool {
	return strings.HasPrefix(r.first(), "#") && (r.first() != "#" || r.filled() == 1)
}

// isLabelled reports whether a row is such as "Account:,123" or "Account: 123". A header may end all its names in a colon.
func (r *Row) isLabelled() bool {
	if r.filled() == 1 {
		return strings.Contains(r.first()+" ", ": ")
	}
	return strings.HasSuffix(r.first(), ":") && !strings.HasSuffix(r.cell(Width(r.Cells)-1), ":")
}

// isRemark reports whether a row is a comment or a label, and so no part of a table.
func (r *Row) isRemark() bool { return r.isComment() || r.isLabelled() }

// isTextAbove reports whether a row of names has text in a column whose cells below are mostly of a kind.
func (r *Row) isTextAbove(wanted kind, below []Row) bool { return len(r.textsAbove(wanted, below)) > 0 }

// textsAbove returns the distinct texts of a row of names that stand above columns which are mostly of a kind.
func (r *Row) textsAbove(wanted kind, below []Row) map[string]bool {
	if !r.looksLikeNames() {
		return nil
	}
	texts := map[string]bool{}
	for column, cell := range r.Cells {
		if kindOf(cell) == text && isMostly(wanted, column, below) {
			texts[cell] = true
		}
	}
	return texts
}

// differsInCase reports whether a row has a cell such as "name" above several such as "Ann" and "Bob".
func (r *Row) differsInCase(below []Row) bool {
	startsLow := func(cell string) bool {
		first, _ := utf8.DecodeRuneInString(cell)
		return unicode.IsLower(first)
	}
	for column := range r.Cells {
		other := count(below, func(row *Row) bool { return kindOf(row.cell(column)) == text && !startsLow(row.cell(column)) })
		if startsLow(r.cell(column)) && other == len(below) && other > 1 {
			return true
		}
	}
	return false
}

// isMostly reports whether most of the values in a column are of a kind.
func isMostly(wanted kind, column int, rows []Row) bool {
	majority := 0
	for i := range rows {
		switch kindOf(rows[i].cell(column)) {
		case noValue:
		case wanted:
			majority++
		default:
			majority--
		}
	}
	return majority > 0
}

// count returns the number of rows of which something is true.
func count(rows []Row, is func(*Row) bool) (n int) {
	for i := range rows {
		if is(&rows[i]) {
			n++
		}
	}
	return n
}
