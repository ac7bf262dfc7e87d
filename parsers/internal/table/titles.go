package table

import "slices"

// otherHeader looks for a better header below the first wide row: one that follows it directly, stands below an empty row, or
// fills more cells than all above it.
// The upper row is taken for a title only if no row between the two could be its record.
func (t top) otherHeader(first int) (int, headerChoice) {
	head := &t.rows[first]
	widest, records := head.filled(), 0
	for at := first + 1; at < len(t.rows); at++ {
		row := &t.rows[at]
		filled := row.filled()
		if filled < 2 || row.isRemark() {
			continue
		}
		which := upperRow
		switch {
		case repeats(row.Cells, head.Cells):
			return first, upperRow
		case filled > widest:
			which = t.compareWiderRow(first, at, records == 0)
		case row.AfterGap && (records == 0 || filled == widest):
			which = t.compareRowAfterGap(first, at, records)
		case records == 0:
			which = t.compareNextRow(first, at)
		}
		if which != upperRow {
			return at, which
		}
		widest = max(widest, filled)
		records++
	}
	return first, upperRow
}

// compareWiderRow tells a header below a title of several cells from a record with a note beside it.
func (t top) compareWiderRow(first, at int, adjacent bool) headerChoice {
	head, row, below := &t.rows[first], &t.rows[at], t.below(at)
	bodyIsWider := 2*count(below, func(r *Row) bool { return fillsUnnamed(r, head) }) > len(below)
	sparse := head.filled() < 3 || 2*head.filled() <= row.filled()
	namesColumns := row.isTextAbove(numeric, below)
	clues := 0
	for _, clue := range []bool{bodyIsWider, namesColumns, row.AfterGap} {
		if clue {
			clues++
		}
	}
	switch {
	case !row.looksLikeNames() || row.hasKind(numeric) && !row.AfterGap && !head.isDated():
		if bodyIsWider && row.AfterGap && sparse && kindOf(row.first()) == text {
			return eitherRow
		}
		return upperRow
	case !adjacent:
		overflows := !t.Ragged && Width(row.Cells) > len(head.Cells) && len(below) > 1
		if clues > 1 || bodyIsWider && overflows {
			return eitherRow
		}
		return upperRow
	case clues > 1 && sparse, namesColumns && row.AfterGap:
		return lowerRow
	case clues > 1, namesColumns, clues > 0 && sparse:
		return eitherRow
	default:
		return upperRow
	}
}

// fillsUnnamed reports whether a row fills a column that the header does not name. The first is left out, since it often has no name.
func fillsUnnamed(row, head *Row) bool {
	for column := 1; column < len(row.Cells); column++ {
		if head.cell(column) == "" && !IsBlank(row.Cells[column]) {
			return true
		}
	}
	return false
}

// compareRowAfterGap tells a header below an empty row from a record there.
func (t top) compareRowAfterGap(first, at, records int) headerChoice {
	const manyRecords = 3
	head, row, below := &t.rows[first], &t.rows[at], t.below(at)
	switch {
	case len(below) == 0 || below[0].AfterGap || row.hasKind(numeric) || !row.looksLikeNames():
		return upperRow
	case records >= manyRecords && head.isTextAbove(numeric, t.rows[first+1:at]):
		return upperRow
	case row.isTextAbove(numeric, below), records == 0 && (head.isDated() || !head.looksLikeNames()):
		return eitherRow
	default:
		return upperRow
	}
}

// compareNextRow tells a header right below a title that is as wide from a first record that has a word in place of a number.
func (t top) compareNextRow(first, at int) headerChoice {
	head, row, below := &t.rows[first], &t.rows[at], t.below(at)
	if len(below) == 0 || row.hasKind(numeric) || !row.looksLikeNames() {
		return upperRow
	}
	namesColumns := len(row.textsAbove(numeric, below))
	// A table about columns has their names all the way down.
	names := row.commonNames()
	named := names > head.commonNames() && count(below, func(r *Row) bool { return r.commonNames() > 0 }) == 0
	switch {
	case named && (names > 1 || namesColumns > 0 || row.isTextAbove(address, below)):
		return eitherRow
	case !head.looksLikeNames() && (namesColumns > 0 || !below[0].hasKind(numeric)):
		return eitherRow
	case namesColumns > 1, namesColumns > 0 && (head.isDated() && !head.hasKind(numeric) || row.differsInCase(below)):
		return eitherRow
	default:
		return upperRow
	}
}

// compareWithTitles decides what the rows of one cell above a row of several are. With lowerRow they are titles, and that row is
// the header. With upperRow the table has one column, and that row is a value such as "Doe, Jane", or has a note beside it.
func (t top) compareWithTitles(at int) headerChoice {
	if at == 0 {
		return lowerRow
	}
	row, below := &t.rows[at], t.below(at)
	isTitle := func(r *Row) bool { return r.filled() == 1 && !r.isRemark() }
	titles := count(t.rows[:at], isTitle)
	// A title is mostly a phrase, and a column's name or value mostly one word.
	oneWordEach := titles > 0 && count(t.rows[:at], func(r *Row) bool { return isTitle(r) && !r.startsWithOneWord() }) == 0
	standsApart := row.AfterGap || titles == 0
	// A spreadsheet pads a title with empty cells, which shows that the delimiter is one.
	padded := t.Ragged || slices.ContainsFunc(t.rows[:at], func(r Row) bool { return isTitle(&r) && len(r.Cells) > 1 })
	isWide := func(r *Row) bool { return r.filled() > 1 || !padded && len(r.Cells) > 1 }
	wide := count(below, isWide)
	sameShape := slices.DeleteFunc(slices.Clone(below), func(r Row) bool { return !padded && (len(r.Cells) < 2 || row.Spaced && !r.Spaced) })
	namesColumns := row.isTextAbove(numeric, sameShape) ||
		titles < 2 && row.isTextAbove(address, sameShape) && count(sameShape, func(r *Row) bool { return r.hasKind(text) }) == len(sameShape)
	allWide, mostlyWide := wide == len(below), 2*wide >= len(below)
	delimiterIsSure := padded || t.Guessed == "" || titles == 0
	// In prose, a comma is followed by a space. The separator of values is no sign of columns either.
	prose := row.Spaced || t.Guessed == t.Separator
	evenRows := !prose && len(row.Cells) > 2 && len(below) > 0 &&
		count(below, func(r *Row) bool { return len(r.Cells) != len(row.Cells) || r.has(row.first()) }) == 0
	switch {
	case len(t.Columns) == 1 && titles > 0:
		return upperRow
	case (mostlyWide || padded) && namesColumns:
		return lowerRow
	case !mostlyWide && (!standsApart || len(below) > 1 && !padded && titles > 0):
		if padded && !oneWordEach && row.looksLikeNames() {
			return eitherRow
		}
		return upperRow
	case !row.looksLikeNames() && !standsApart:
		switch {
		case !oneWordEach && allWide && kindOf(row.first()) == text && (delimiterIsSure || evenRows):
			return lowerRow
		case 2*wide > len(below), len(below) == 0 && titles == 1 && !padded:
			return eitherRow
		}
		return upperRow
	case oneWordEach && !standsApart && count(below[:wide], isWide) < wide: // a single cell stands among the wide rows, and not only after them
		return upperRow
	case oneWordEach && titles > 1 && (!standsApart || !delimiterIsSure):
		return eitherRow
	case delimiterIsSure, evenRows:
		return lowerRow
	case standsApart && (!oneWordEach || !prose && row.looksLikeNames()):
		return lowerRow
	case titles == 1 && !oneWordEach && !prose && allWide && len(below) > 0:
		return lowerRow
	default:
		return eitherRow
	}
}

// oneColumn returns the header of a table of one column.
func (t top) oneColumn() (int, error) {
	first := slices.IndexFunc(t.rows, func(row Row) bool { return !row.isComment() || row.startsWithOneWord() && row.first() != "#" })
	if first < 0 || kindOf(t.rows[first].first()) != text {
		first = 0
	}
	if t.Skipped {
		return first, nil
	}
	const mostTitles = 3
	isPhrase := !t.rows[first].startsWithOneWord()
	for at := first + 1; at < len(t.rows)-1 && at <= first+mostTitles; at++ {
		row, below := &t.rows[at], t.below(at)
		if kindOf(row.first()) != text {
			break
		}
		namesColumns := row.isTextAbove(numeric, below) && kindOf(below[0].first()) == numeric ||
			row.isTextAbove(address, below) && kindOf(below[0].first()) == address
		standsApart := row.AfterGap && !below[0].AfterGap
		switch {
		case namesColumns && standsApart && isPhrase && at == first+1:
			return at, nil
		case namesColumns && (standsApart || isPhrase), standsApart && isPhrase && row.startsWithOneWord() && at == first+1:
			return t.undecided(first, at)
		}
	}
	return first, nil
}
