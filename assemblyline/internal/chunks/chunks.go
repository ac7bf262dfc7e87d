// Package chunks runs many entries of a feed at once, on all cores, where each entry's steps depend on that entry alone.
//
// A chunk changes nothing: it gives counts and encoded rows, for the engine to take in the feed's order. It ends before the
// first entry that fails or needs anything more, which is left to an ordinary cycle. So it need not know how anything fails.
package chunks

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/loopline/loopline/internal/ability"
	"github.com/loopline/loopline/internal/scripting/rawvars"

	"github.com/loopline/loopline/assemblyline/internal/code"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/internal/source"
	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/internal/redact"
)

const (
	chunkSize = 128
	// partBytes ends a chunk early, since a row may be far larger than the entry that it came from.
	partBytes = 512 << 10
	// maxWorkers is as many as one reader can keep busy.
	maxWorkers = 4
)

// Chunk is what consecutive entries of the feed came to.
type Chunk struct {
	// Start is the number of arrivals before the chunk, as [source.Reading.Taken] counts them.
	Start int
	// Cycles is the number of entries that were done, and Skipped how many of those were skipped.
	Cycles, Skipped int
	// Added has the rows of each step, by its ID.
	Added []int
	// Parts go by the documents.
	Parts []Part

	arrivals []source.Arrival
}

// Part is a chunk's rows for one document.
type Part struct {
	Document ability.Document
	Records  []byte
	Count    int
	// Step wrote the last of them.
	Step *program.Step
}

// Runner runs the chunks of one reading, whose line [Fits].
type Runner struct {
	line    *program.Line
	reading *source.Reading
	vars    *hooks.Vars
	workers []*worker
	chunks  []*Chunk

	documents []ability.Document
	// documentOf has, by the steps' IDs, an index in documents, or -1.
	documentOf []int
}

// NewRunner returns a runner whose steps read those variables.
func NewRunner(line *program.Line, reading *source.Reading, vars *hooks.Vars) *Runner {
	r := &Runner{line: line, reading: reading, vars: vars, documentOf: make([]int, len(line.Steps))}
	for range min(runtime.GOMAXPROCS(0), maxWorkers) {
		r.workers = append(r.workers, newWorker(r))
	}
	return r
}

// Run runs all that the reading has read ahead. No chunk spans a commit: the next is due after room cycles. The result is valid
// until the next call.
func (r *Runner) Run(ctx context.Context, room int, documentOf func(*program.Step) ability.Document) []*Chunk {
	for _, name := range r.line.Usage.VarsRead() {
		if variable, _ := rawvars.Of(r.vars).Load(name); variable.Object != nil {
			return nil // it belongs to an interpreter, which is for one goroutine
		}
	}
	if r.line.Usage.Effects&code.ChangesVars != 0 && slices.ContainsFunc(r.line.Usage.VarsRead(), redact.IsSecret) {
		return nil // only a cycle notices that a row holds it
	}
	r.findDocuments(documentOf)
	chunks := r.cut(room)
	var next atomic.Int32
	work := func(w *worker) {
		for i := int(next.Add(1)) - 1; i < len(chunks); i = int(next.Add(1)) - 1 {
			w.run(ctx, chunks[i])
		}
	}
	var others sync.WaitGroup
	for _, w := range r.workers[1:min(len(r.workers), len(chunks))] {
		others.Go(func() { work(w) })
	}
	work(r.workers[0])
	others.Wait()
	return chunks
}

func (r *Runner) findDocuments(documentOf func(*program.Step) ability.Document) {
	for _, s := range r.line.Steps {
		if s.Verb != program.Add {
			continue
		}
		document := documentOf(s)
		if document != nil && !slices.Contains(r.documents, document) {
			r.documents = append(r.documents, document)
		}
		r.documentOf[s.ID] = slices.Index(r.documents, document)
	}
}

func (r *Runner) cut(room int) []*Chunk {
	count := 0
	for start, rest := r.reading.Taken(), r.reading.Queue; len(rest) > 0; count++ {
		if room <= 0 {
			room = r.line.CommitEvery
		}
		if count == len(r.chunks) {
			r.chunks = append(r.chunks, &Chunk{Added: make([]int, len(r.line.Steps))})
		}
		size := min(chunkSize, len(rest), room)
		r.chunks[count].reset(start, rest[:size], r.documents)
		start, rest, room = start+size, rest[size:], room-size
	}
	return r.chunks[:count]
}

func (c *Chunk) reset(start int, arrivals []source.Arrival, documents []ability.Document) {
	c.Start, c.arrivals, c.Cycles, c.Skipped = start, arrivals, 0, 0
	clear(c.Added)
	for _, document := range documents[len(c.Parts):] {
		c.Parts = append(c.Parts, Part{Document: document})
	}
	for i := range c.Parts {
		c.Parts[i].Records, c.Parts[i].Count = c.Parts[i].Records[:0], 0
	}
}
