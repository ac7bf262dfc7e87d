package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
)

// site is the folder and the environment of one row at one size. It keeps its first error, after which it does
// nothing, so a workload reads as a plain list of actions.
type site struct {
	bench     *bench
	dir       string
	size      int
	env       []string
	processes int
	cleanUps  []func() error
	err       error
}

func (b *bench) newSite(id string, size int) *site {
	s := &site{bench: b, size: size, dir: filepath.Join(b.dir, fmt.Sprintf("%s-%d", id, size))}
	s.ok(errors.Join(os.RemoveAll(s.dir), os.MkdirAll(s.dir, 0o755)))
	return s
}

// ok keeps err if it is the first, and says whether all is still well.
func (s *site) ok(err error) bool {
	if s.err == nil {
		s.err = err
	}
	return s.err == nil
}

func (s *site) do(action func()) {
	if action != nil && s.err == nil {
		action()
	}
}

func (s *site) atEnd(cleanUp func() error) { s.cleanUps = append(s.cleanUps, cleanUp) }

func (s *site) close() error {
	for _, cleanUp := range slices.Backward(s.cleanUps) {
		s.ok(cleanUp())
	}
	if s.bench.keep == "" {
		s.ok(os.RemoveAll(s.dir))
	}
	return s.err
}

func (s *site) path(name string) string { return filepath.Join(s.dir, name) }

func (s *site) setEnv(name, value string) { s.env = append(s.env, name+"="+value) }

// generate makes a file. A failed write shows at the flush, so content need not look for one.
func (s *site) generate(name string, content func(io.Writer)) {
	if !s.ok(os.MkdirAll(filepath.Dir(s.path(name)), 0o755)) {
		return
	}
	file, err := os.Create(s.path(name))
	if !s.ok(err) {
		return
	}
	buffered := bufio.NewWriterSize(file, 1<<16)
	content(buffered)
	// Without the sync, the first timed run would share the disk with these pages.
	s.ok(errors.Join(buffered.Flush(), file.Sync(), file.Close()))
}

func (s *site) write(name, text string) {
	s.generate(name, func(w io.Writer) { fmt.Fprint(w, text) })
}

// read hands an open file to a function.
func (s *site) read(name string, use func(io.Reader) error) {
	if file, err := os.Open(s.path(name)); s.ok(err) {
		s.ok(errors.Join(use(file), file.Close()))
	}
}

// remove gives an action that deletes files.
func (s *site) remove(names ...string) func() {
	return func() {
		for _, name := range names {
			s.ok(os.RemoveAll(s.path(name)))
		}
	}
}
