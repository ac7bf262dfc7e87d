package dryrun

import (
	"fmt"
	"hash/maphash"
	"iter"
	"slices"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/entrycodec"
	"github.com/loopline/loopline/internal/spool"
)

const (
	// recentVersions is how many versions stay in memory at least.
	recentVersions = 4096
	// manyValues in one attribute keep a version in memory, where it shares them with the version before it.
	manyValues = 64
)

// versions is a list whose older part is in a temporary file, so that a dry run of a million changes fits in memory.
type versions struct {
	recent []*version
	// ends has the end in the spool of each version before the recent ones. That of a large one is empty.
	ends   []int64
	spool  spool.Spool
	large  map[int]*version
	buffer []byte
	// err is the spool's first error. From then on, versions may be missing.
	err error
}

func (l *versions) len() int { return len(l.ends) + len(l.recent) }

func (l *versions) add(r *version) {
	l.recent = append(l.recent, r)
	if len(l.recent) < 2*recentVersions {
		return
	}
	for _, old := range l.recent[:recentVersions] {
		l.putAway(old)
	}
	l.recent = slices.Delete(l.recent, 0, recentVersions)
}

func (l *versions) putAway(r *version) {
	if r.isLarge() {
		if l.large == nil {
			l.large = map[int]*version{}
		}
		l.large[len(l.ends)] = r
	} else {
		l.buffer = r.encode(l.buffer[:0])
		l.fail(l.spool.Append(l.buffer))
	}
	l.ends = append(l.ends, l.spool.Size())
}

func (l *versions) at(row int) *version {
	if row >= len(l.ends) {
		return l.recent[row-len(l.ends)]
	}
	if r := l.large[row]; r != nil {
		return r
	}
	var start int64
	if row > 0 {
		start = l.ends[row-1]
	}
	r := &version{}
	data, err := l.spool.Between(start, l.ends[row])
	if err == nil {
		err = r.decode(data)
	}
	l.fail(err)
	return r
}

func (l *versions) fail(err error) {
	if l.err == nil && err != nil {
		l.err = fmt.Errorf("the dry run cannot keep its changes: %w", err)
	}
}

func (r *version) isLarge() bool {
	for _, values := range r.entry.All() {
		if values.Len() > manyValues {
			return true
		}
	}
	return false
}

func (r *version) encode(out []byte) []byte {
	var held entry.Value
	if r.entry != nil {
		held = entry.Nested(r.entry)
	}
	for _, value := range [...]entry.Value{entry.Text(r.id), held, entry.Bool(r.added), entry.Int(int64(r.step)), entry.Text(r.scope)} {
		out = entrycodec.AppendExact(out, value)
	}
	for _, name := range r.edited {
		out = entrycodec.AppendExact(out, entry.Text(name))
	}
	return out
}

func (r *version) decode(data []byte) error {
	values, err := entrycodec.DecodeValues(data)
	if err != nil {
		return err
	}
	r.id, r.entry, r.added, r.step, r.scope = values[0].String(), values[1].Entry(), values[2].Bool(), int(values[3].Int()), values[4].String()
	for _, name := range values[5:] {
		r.edited = append(r.edited, name.String())
	}
	return nil
}

// rowIndex finds rows by their keys in 16 bytes each, as it keeps only a hash of a key. So it may also give a row of another key.
// The zero rowIndex is empty.
type rowIndex struct {
	seed maphash.Seed
	// heads and next count the links from 1.
	heads []int32
	links []rowLink
}

type rowLink struct {
	hash      uint32
	row, next int32
}

func (x *rowIndex) add(key string, row int) {
	const fewestHeads = 64
	if x.heads == nil {
		x.seed, x.heads = maphash.MakeSeed(), make([]int32, fewestHeads)
	}
	x.links = append(x.links, rowLink{hash: uint32(maphash.String(x.seed, key)), row: int32(row)})
	from := len(x.links) - 1
	if len(x.links) > len(x.heads) {
		x.heads, from = make([]int32, 2*len(x.heads)), 0
	}
	for i := from; i < len(x.links); i++ {
		head := &x.heads[int(x.links[i].hash)&(len(x.heads)-1)]
		x.links[i].next, *head = *head, int32(i+1)
	}
}

// rows gives the latest first.
func (x *rowIndex) rows(key string) iter.Seq[int] {
	return func(yield func(int) bool) {
		if x.heads == nil {
			return
		}
		hash := uint32(maphash.String(x.seed, key))
		for at := x.heads[int(hash)&(len(x.heads)-1)]; at != 0; at = x.links[at-1].next {
			if link := x.links[at-1]; link.hash == hash && !yield(int(link.row)) {
				return
			}
		}
	}
}
