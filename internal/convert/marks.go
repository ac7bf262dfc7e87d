package convert

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/loopline/loopline/entry"
)

// ErrMisread means that a column has shown its decimal mark too late, after a value was read with the other one.
var ErrMisread = errors.New(`an earlier value was read with a decimal point, and may be wrong; say how the column writes numbers with format: "1.234,5"`)

// Column remembers the decimal mark of a column that has no format. The zero Column knows none. It is safe for concurrent use.
type Column struct {
	// mark is 0, the mark that a value has shown, or assumedPoint.
	mark atomic.Int32
}

// assumedPoint means that a value such as 1.234 was read as a little more than one, with nothing to show that.
const assumedPoint = -1

// Settle notes the mark that each text shows. It turns a text with two readings into a number, once the mark is known.
// Whole says that the values are to be integers, for which nothing is assumed.
func (c *Column) Settle(v entry.Value, whole bool) (entry.Value, error) {
	if v.Kind() == entry.KindList {
		return each(func(v entry.Value) (entry.Value, error) { return c.Settle(v, whole) }, v)
	}
	if v.Kind() != entry.KindText || !c.mayTell(v.String()) {
		return v, nil
	}
	mark, sure := markOf(v)
	if mark == 0 {
		return v, nil
	}
	if sure {
		return v, c.note(v, mark)
	}
	if mark == '.' && !whole {
		c.mark.CompareAndSwap(0, assumedPoint)
	}
	known := c.mark.Load()
	if known <= 0 {
		return v, nil
	}
	return numberStyle{mark: byte(known)}.toDecimal(v)
}

// Learn notes the mark of a value that nothing need convert. Its only error is [ErrMisread].
func (c *Column) Learn(v entry.Value) error {
	if c.Knows() || v.Kind() != entry.KindText {
		return nil
	}
	if mark, sure := markOf(v); sure {
		if err := c.note(v, mark); errors.Is(err, ErrMisread) {
			return err
		}
	}
	return nil
}

// MayShowMark quickly rules out most texts from which [Column.Learn] would learn nothing.
func MayShowMark(text string) bool {
	return text != "" && text[0] <= '9' && strings.ContainsAny(text, ".,")
}

// ShowsMark reports whether [Column.Learn] would learn from a text.
func ShowsMark(v entry.Value) bool {
	_, sure := markOf(v)
	return sure
}

// Knows reports whether a value has shown the mark, which then never changes.
func (c *Column) Knows() bool { return c.mark.Load() > 0 }

// HasTwoReadings reports whether a value is text such as 1.234, or a list that has one.
func HasTwoReadings(v entry.Value) bool {
	if v.Kind() == entry.KindList {
		return slices.ContainsFunc(slices.Collect(v.Values()), HasTwoReadings)
	}
	if v.Kind() != entry.KindText {
		return false
	}
	text := strings.TrimRight(v.String(), " )-")
	if at := len(text) - len(".234"); at < 1 || text[at] != '.' && text[at] != ',' {
		return false
	}
	mark, sure := markOf(v)
	return mark != 0 && !sure
}

// markOf returns the decimal mark of a text, or 0 if it is no number with a point or a comma.
func markOf(v entry.Value) (mark byte, sure bool) {
	_, text := cutSign(strings.TrimSpace(v.String()))
	text = strings.TrimSpace(text)
	mark, sure = findMark(text)
	if _, isNumber := split(text, mark); !isNumber || !strings.ContainsAny(text, ".,") {
		return 0, false
	}
	return mark, sure
}

// MayHaveMark reports whether [Column.Settle] has anything to look at.
func MayHaveMark(v entry.Value) bool {
	if v.Kind() != entry.KindText {
		return v.Kind() == entry.KindList
	}
	return strings.IndexByte(v.String(), '.') >= 0 || strings.IndexByte(v.String(), ',') >= 0 // several times as fast as ContainsAny
}

// mayTell rules out the usual values quickly: those with no mark, and those with a lone point where that is the known mark.
func (c *Column) mayTell(text string) bool {
	point := strings.IndexByte(text, '.')
	if strings.IndexByte(text, ',') >= 0 {
		return true
	}
	return point >= 0 && (c.mark.Load() != '.' || len(text)-point > 3)
}

func (c *Column) note(v entry.Value, mark byte) error {
	c.mark.CompareAndSwap(0, int32(mark))
	if mark == '.' {
		c.mark.CompareAndSwap(assumedPoint, '.')
	}
	switch known := c.mark.Load(); known {
	case int32(mark):
		return nil
	case assumedPoint:
		return fmt.Errorf("%.60q shows that the decimal mark is a comma: %w", v.String(), ErrMisread)
	default:
		return refuse(v, "has the decimal mark %q, and an earlier value of its column has %q; mend the one that is wrong, as format can name only one",
			rune(mark), known)
	}
}

// Columns holds a [Column] for each key. The zero Columns is ready, and is safe for concurrent use.
type Columns[K comparable] struct{ all sync.Map }

// Of returns the column of a key.
func (c *Columns[K]) Of(key K) *Column {
	column, ok := c.all.Load(key)
	if !ok {
		column, _ = c.all.LoadOrStore(key, &Column{})
	}
	return column.(*Column)
}
