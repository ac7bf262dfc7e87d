package rejects

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
)

// retry is the old file while the run tries its entries again. A line leaves it only when it is known to be dealt with.
type retry struct {
	// lines has nil for a line that was mended, or that a new reject stands for.
	lines [][]byte
	// original keeps all the lines, since an entry may fail more than once.
	original [][]byte
	// renewed has the numbers of the lines that a new reject stands for.
	renewed map[int]bool
	// through means that a reading has come to the file's end.
	through bool
}

func loadRetry(path string) (*retry, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	r := &retry{lines: bytes.Split(text, []byte("\n")), original: bytes.Split(text, []byte("\n")), renewed: map[int]bool{}}
	if _, ok := r.at(1); !ok && len(bytes.TrimSpace(r.lines[0])) > 0 {
		return nil, fmt.Errorf("%s holds something else than rejects, and the run would write over it: give rejects another name", path)
	}
	return r, nil
}

// at returns the reject on a line, which counts from 1.
func (r *retry) at(number int) (old line, ok bool) {
	if r == nil || number < 1 || number > len(r.original) {
		return old, false
	}
	text := bytes.TrimPrefix(r.original[number-1], []byte("\ufeff"))
	return old, json.Unmarshal(text, &old) == nil && old.Entry != nil
}

func (r *retry) settle(number int) {
	if r != nil && number >= 1 && number <= len(r.lines) {
		r.lines[number-1] = nil
	}
}

// hasRenewed keeps one reject from becoming several, if more than one of its iterations fails. Each would be tried whole.
func (r *retry) hasRenewed(number int) bool { return r != nil && r.renewed[number] }

// renew returns what stands for a reject that has failed again: all that the old one held, with the new cause.
func (r *retry) renew(number int, again line) line {
	r.settle(number)
	old, ok := r.at(number)
	if !ok {
		return again
	}
	r.renewed[number] = true
	old.Step, old.Error, old.Raw = again.Step, again.Error, cmp.Or(old.Raw, again.Raw)
	if old.Record == nil && !bytes.Equal(again.Record, old.Entry) {
		old.Record = again.Record
	}
	return old
}

// writeRest writes the lines that were not dealt with.
func (r *retry) writeRest(w io.Writer) error {
	for _, text := range r.lines {
		if len(bytes.TrimSpace(text)) > 0 {
			if _, err := fmt.Fprintf(w, "%s\n", text); err != nil {
				return err
			}
		}
	}
	return nil
}
