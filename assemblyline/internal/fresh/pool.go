package fresh

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"

	"github.com/loopline/loopline/assemblyline/internal/mapping"
	"github.com/loopline/loopline/entry"
)

// pool has the values of one attribute or sequence that are not to be given.
type pool struct {
	// taken has each value's key. That is false while the value is only reserved.
	taken map[string]bool
	// reserved has the value that a run which died was about to give each owner.
	reserved map[string]string
	// next has the lowest number in each series that may be free, so that a thousandth namesake need not try the others' values.
	next map[series]int64
	// filled has the steps for which the state has been read into it.
	filled map[string]bool
	// opened means that a step has opened it in this run, so that the warning of an unknown past is given only once.
	opened bool
}

// series is the values that have a number between the same two texts, from first up to last.
type series struct {
	before, after string
	first, last   int64
}

// candidate is a value that has been taken from a pool.
type candidate struct {
	value entry.Value
	// of is the zero series for a value that has no number.
	of     series
	number int64
}

func newPool() *pool {
	return &pool{taken: map[string]bool{}, reserved: map[string]string{}, next: map[series]int64{}, filled: map[string]bool{}}
}

func (p *pool) load(marks map[string][]byte) {
	for key, data := range marks {
		reservation, isReserved := strings.CutPrefix(string(data), reserved)
		isReserved = isReserved && len(reservation) > ownerLength
		if isReserved {
			p.reserved[reservation[:ownerLength]] = reservation[ownerLength:]
		}
		p.taken[key] = p.taken[key] || !isReserved
	}
}

// take returns the first value that the pool has not got, and puts it in.
func (p *pool) take(rule *mapping.Fresh, wanted, owner string) (candidate, error) {
	if text, ok := p.reserved[owner]; ok {
		delete(p.reserved, owner)
		value := entry.Text(text)
		if number, err := strconv.ParseInt(text, 10, 64); err == nil && rule.Sequence != "" {
			value = entry.Int(number)
		}
		if key := keyOf(value); !p.taken[key] {
			p.taken[key] = true
			return candidate{value: value}, nil
		}
	}
	if rule.Sequence == "" {
		return p.takeName(wanted, rule.MaxLength)
	}
	next, ok := p.takeNext(series{first: rule.Start, last: math.MaxInt64 - 1})
	if !ok {
		return next, fmt.Errorf("the sequence %s has no number left", rule.Sequence)
	}
	next.value = entry.Int(next.number)
	return next, nil
}

func (p *pool) takeName(wanted string, maxLength int) (candidate, error) {
	name, domain := strings.TrimSpace(wanted), ""
	if at := strings.LastIndexByte(name, '@'); at >= 0 {
		name, domain = name[:at], name[at:]
	}
	if !strings.ContainsFunc(name, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }) {
		return candidate{}, fmt.Errorf("%q has no letter or digit to make a unique value from; the item's default stands in for empty text", wanted)
	}
	stem, room := []rune(name), math.MaxInt
	if maxLength > 0 {
		room = maxLength - len([]rune(domain))
	}
	const mostDigits = 18
	first, last := int64(2), int64(9)
	for digits := 0; digits < room && digits <= mostDigits; digits++ {
		before := strings.TrimSpace(string(stem[:min(len(stem), room-digits)]))
		if digits == 0 {
			if plain := entry.Text(before + domain); p.takeIfFree(plain) {
				return candidate{value: plain}, nil
			}
			continue
		}
		if next, ok := p.takeNext(series{before, domain, first, last}); ok {
			return next, nil
		}
		first, last = last+1, last*10+9
	}
	return candidate{}, fmt.Errorf("%q cannot be made unique within %d characters: raise maxLength", wanted, maxLength)
}

// folded is the same for series whose values have the same keys.
func (s series) folded() series {
	s.before, s.after = strings.ToLower(s.before), strings.ToLower(s.after)
	return s
}

func (p *pool) takeNext(s series) (next candidate, ok bool) {
	next = candidate{of: s.folded(), number: s.first}
	if known, tried := p.next[next.of]; tried {
		next.number = known
	}
	for ; next.number <= s.last; next.number++ {
		next.value = entry.Text(s.before + strconv.FormatInt(next.number, 10) + s.after)
		if p.takeIfFree(next.value) {
			p.next[next.of] = next.number + 1
			return next, true
		}
	}
	p.next[next.of] = next.number
	return next, false
}

func (p *pool) takeIfFree(value entry.Value) bool {
	key := keyOf(value)
	if _, taken := p.taken[key]; taken {
		return false
	}
	p.taken[key] = true
	return true
}

// putBack makes a value free again.
func (p *pool) putBack(c candidate) {
	delete(p.taken, keyOf(c.value))
	if c.of != (series{}) {
		p.next[c.of] = min(p.next[c.of], c.number)
	}
}
