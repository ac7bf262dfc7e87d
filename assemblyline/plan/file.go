package plan

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/loopline/loopline/internal/move"
)

// A stored plan is a line with its version, a line of JSON with its summary, its sections, and the SHA-256 of all that.
const (
	firstLine = "loopline plan %d\n"
	version   = 1
)

var (
	// ErrNotPlan is the error for a file that does not start as a plan does.
	ErrNotPlan = errors.New("it is not a plan")
	errDamaged = errors.New("the plan is cut or damaged; make a new one")
)

type header struct {
	Summary
	Reasons []string            `json:"reasons,omitempty"`
	Sizes   [sectionCount]int64 `json:"sizes"`
}

// Open opens a plan that [Plan.Save] wrote. It refuses one that is cut, damaged or of a later version.
func Open(path string) (*Plan, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	var p *Plan
	info, err := file.Stat()
	if err == nil {
		p, err = Read(file, info.Size())
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), file.Close())
	}
	p.closers = []io.Closer{file}
	return p, nil
}

// Read is [Open] for what [Plan.WriteTo] wrote. The data must stay as it is while the plan is in use.
func Read(data io.ReaderAt, size int64) (*Plan, error) {
	lines := bufio.NewReader(io.NewSectionReader(data, 0, size))
	first, _ := lines.ReadSlice('\n') // without a whole line, it is no plan
	var stored int
	if _, err := fmt.Sscanf(string(first), firstLine, &stored); err != nil || stored < 1 {
		return nil, ErrNotPlan
	} else if stored > version {
		return nil, fmt.Errorf("the plan has version %d, which needs a later Loopline", stored)
	}
	at, end := int64(len(first)), size-sha256.Size
	if err := verify(data, end); err != nil {
		return nil, err
	}
	second, err := lines.ReadBytes('\n')
	var h header
	if err != nil || json.Unmarshal(second, &h) != nil {
		return nil, errDamaged
	}
	at += int64(len(second))
	p := &Plan{Summary: h.Summary, reasons: h.Reasons}
	for i, length := range h.Sizes {
		if length < 0 || length > end-at {
			return nil, errDamaged
		}
		p.sections[i] = io.NewSectionReader(data, at, length)
		at += length
	}
	if at != end {
		return nil, errDamaged
	}
	return p, nil
}

// verify compares the data up to end with the checksum that follows.
func verify(data io.ReaderAt, end int64) error {
	if end < 0 {
		return errDamaged
	}
	sum := sha256.New()
	if _, err := io.Copy(sum, io.NewSectionReader(data, 0, end)); err != nil {
		return err
	}
	stored, err := io.ReadAll(io.NewSectionReader(data, end, sha256.Size))
	if err == nil && !bytes.Equal(stored, sum.Sum(nil)) {
		return errDamaged
	}
	return err
}

// WriteTo writes the plan in its stored form.
func (p *Plan) WriteTo(w io.Writer) (int64, error) {
	if p.closed.Load() {
		return 0, errClosed
	}
	h := header{Summary: p.Summary, Reasons: p.reasons}
	var sections []io.Reader
	for i, section := range p.sections {
		h.Sizes[i], sections = section.Size(), append(sections, io.NewSectionReader(section, 0, section.Size()))
	}
	start := bytes.NewBuffer(fmt.Appendf(nil, firstLine, version))
	if err := json.NewEncoder(start).Encode(h); err != nil {
		return 0, err
	}
	sum := sha256.New()
	written, err := io.Copy(io.MultiWriter(w, sum), io.MultiReader(start, io.MultiReader(sections...)))
	if err != nil {
		return written, err
	}
	n, err := w.Write(sum.Sum(nil))
	return written + int64(n), err
}

// Save writes the plan to a file that only its owner can read, and makes its folder. The file appears whole or not at all.
func (p *Plan) Save(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	new(move.Sweeper).Sweep(path)
	file, err := move.CreatePrivateTemp(path)
	if err != nil {
		return err
	}
	_, err = p.WriteTo(file)
	if err = errors.Join(err, file.Sync(), file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return nil
}
