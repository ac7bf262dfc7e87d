package table

import (
	"math"
	"regexp"
	"strings"
)

// amount is a number in both of its readings: with a decimal point, and with a decimal comma.
type amount struct{ byPoint, byComma float64 }

// totals sums each column of the records so far, to recognise a row of their totals.
type totals struct {
	rows    int
	columns []columnTotal
}

type columnTotal struct {
	sum                   amount
	numbers, texts, empty int
}

// manyTexts is how many cells without a number show that a column has none to sum, which spares parsing the rest.
const manyTexts = 100

// add adds a record to the sums, and reports whether it may be the totals of those before it. The first cell is its label.
func (t *totals) add(cells []string) (isTotals bool) {
	if len(t.columns) < len(cells) {
		t.columns = append(t.columns, make([]columnTotal, len(cells)-len(t.columns))...)
	}
	sums, others, leavesEmpty := 0, 0, false
	columns := t.columns[:len(cells)]
	for i, cell := range cells {
		column := &columns[i]
		if cell == "" || cell == " " {
			leavesEmpty = leavesEmpty || column.empty*10 <= t.rows // nine in ten rows fill it
			column.empty++
			continue
		}
		if i == 0 || column.texts > manyTexts && column.numbers == 0 {
			continue
		}
		number, ok := parseAmount(cell)
		if !ok {
			column.texts++
			continue
		}
		if others == 0 && column.numbers > 1 && number.equals(column.sum) {
			sums++
		} else {
			others++
		}
		column.sum.byPoint += number.byPoint
		column.sum.byComma += number.byComma
		column.numbers++
	}
	t.rows++
	if sums == 0 || others > 0 {
		return false
	}
	// A table of names and numbers has nothing to leave empty, so there the row must say what it is.
	return leavesEmpty || sums == len(cells)-1 && totalsLabel.MatchString(cells[0])
}

var totalsLabel = regexp.MustCompile(`(?i)^\s*(grand )?(totals?|sum):?\s*$`)

func (a amount) equals(sum amount) bool {
	const rounding = 1e-10
	return a.byPoint != 0 && (math.Abs(a.byPoint-sum.byPoint) <= rounding*math.Abs(a.byPoint) ||
		math.Abs(a.byComma-sum.byComma) <= rounding*math.Abs(a.byComma))
}

// parseAmount reads a number such as -1200, 1,200.50, 1 200,50 and $5.
func parseAmount(cell string) (number amount, ok bool) {
	if cell[0]-'0' > 9 || cell[len(cell)-1]-'0' > 9 {
		return parseWithSymbols(cell)
	}
	// whole may overflow only past the 18 digits that no amount has.
	whole, mark, group := int64(0), byte(0), 0
	for i := range len(cell) {
		switch char := cell[i]; {
		case char-'0' <= 9:
			whole = whole*10 + int64(char-'0')
			group++
		case char != '.' && char != ',' && char != ' ' && char != '\'':
			if char >= 0x80 && strings.ContainsAny(cell, "\u00a0\u202f") {
				return parseAmount(noBreakSpaces.Replace(cell))
			}
			return number, false
		case mark != 0 && group != 3: // only decimals may be other than three digits
			return number, false
		default:
			mark, group = char, 0
		}
	}
	number = amount{float64(whole), float64(whole)}
	switch mark {
	case 0:
	case '.':
		number.byPoint /= math.Pow10(group)
	case ',':
		number.byComma /= math.Pow10(group)
	default:
		return number, group == 3
	}
	return number, true
}

var noBreakSpaces = strings.NewReplacer("\u00a0", " ", "\u202f", " ")

// parseWithSymbols reads a number with a sign, a currency or spaces around it.
func parseWithSymbols(cell string) (number amount, ok bool) {
	bare := strings.TrimFunc(cell, func(char rune) bool {
		switch char {
		case ' ', '\u00a0', '+', '-', '(', ')', '%', '$', '€', '£', '¥':
			return true
		}
		return false
	})
	if bare == "" || bare[0]-'0' > 9 || bare[len(bare)-1]-'0' > 9 {
		return number, false
	}
	if number, ok = parseAmount(bare); ok && strings.ContainsAny(cell, "-(") {
		number = amount{-number.byPoint, -number.byComma}
	}
	return number, ok
}
