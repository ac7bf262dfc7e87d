package fileconn

import (
	"io"
	"reflect"
	"runtime"
	"sync"
	"weak"
)

// spent has the position of each Reader that a dry run has taken bytes from. The next run would start in the middle, and
// take the rest for the whole. Its keys are weak, so that it keeps no Reader alive.
var spent sync.Map // of weak.Pointer[byte] to int64

// spending is a Reader in the hands of a dry run.
type spending struct{ from io.Reader }

func (s spending) Read(p []byte) (int, error) {
	n, err := s.from.Read(p)
	if address := addressOf(s.from); address != nil && n > 0 {
		key := weak.Make(address)
		if _, known := spent.Swap(key, positionOf(s.from)); !known {
			runtime.AddCleanup(address, func(key weak.Pointer[byte]) { spent.Delete(key) }, key)
		}
	}
	return n, err
}

// isSpent reports whether a Reader stands where a dry run left it, so far as it shows. One that was rewound or filled anew does not.
func isSpent(r io.Reader) bool {
	key := weak.Make(addressOf(r))
	left, known := spent.Load(key)
	if known && left != positionOf(r) {
		spent.Delete(key)
		return false
	}
	return known
}

// addressOf sees through a wrapper such as [io.NopCloser]. It returns nil for a Reader that has no address.
func addressOf(r io.Reader) *byte {
	v := reflect.ValueOf(r)
	for v.Kind() == reflect.Struct && v.NumField() == 1 {
		if v = v.Field(0); v.Kind() == reflect.Interface {
			v = v.Elem()
		}
	}
	if v.Kind() == reflect.Pointer && v.Type().Elem().Size() > 0 {
		return (*byte)(v.UnsafePointer())
	}
	return nil
}

// positionOf returns a number that changes as a Reader moves, or -1 if it shows none.
func positionOf(r io.Reader) int64 {
	switch r := r.(type) {
	case io.Seeker:
		if at, err := r.Seek(0, io.SeekCurrent); err == nil {
			return at
		}
	case interface{ Len() int }:
		return int64(r.Len())
	}
	return -1
}
