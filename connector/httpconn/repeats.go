package httpconn

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/loopline/loopline/internal/entrycodec"
	"github.com/loopline/loopline/parsers"
)

// repeats notices what a list gives twice. It compares entries and not bodies, which may differ in a request's id alone.
type repeats struct {
	// pages has the number of each page by its digest.
	pages map[uint64]int
	// entries has the digests of those on earlier pages, until one has come again.
	entries     map[uint64]struct{}
	hasRepeated bool
}

// add takes in a page, and reports whether it is the first to repeat an entry. To repeat a whole page is an error.
func (r *repeats) add(items []item, number int) (isFirstRepeat bool, err error) {
	if len(items) == 0 {
		return false, nil
	}
	if r.pages == nil {
		r.pages, r.entries = map[uint64]int{}, map[uint64]struct{}{}
	}
	digests, whole := digest(items)
	if earlier, ok := r.pages[whole]; ok {
		return false, fmt.Errorf("page %d repeats page %d; check that paging names the parameters that the server expects", number, earlier)
	}
	r.pages[whole] = number
	if r.hasRepeated {
		return false, nil
	}
	for _, one := range digests {
		if _, ok := r.entries[one]; ok {
			r.entries, r.hasRepeated = nil, true
			return true, nil
		}
	}
	for _, one := range digests {
		r.entries[one] = struct{}{}
	}
	return false, nil
}

// hasAnyOf reports whether an earlier page had one of the items.
func (r *repeats) hasAnyOf(items []item) bool {
	digests, _ := digest(items)
	return slices.ContainsFunc(digests, func(one uint64) bool {
		_, ok := r.entries[one]
		return ok
	})
}

func digest(items []item) (each []uint64, whole uint64) {
	var scratch, all []byte
	for _, item := range items {
		if bad, ok := errors.AsType[*parsers.BadRecord](item.bad); ok {
			scratch = append(scratch[:0], bad.Raw...)
		} else {
			scratch = entrycodec.Append(scratch[:0], item.entry)
		}
		one := xxhash.Sum64(scratch)
		each, all = append(each, one), binary.LittleEndian.AppendUint64(all, one)
	}
	return each, xxhash.Sum64(all)
}
