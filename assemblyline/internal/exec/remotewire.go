package exec

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"

	"github.com/loopline/loopline/assemblyline/internal/delta"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/entrycodec"
)

// wireFormat is the first byte of all that crosses between a run and a worker. The rest is a gob of one of the types below,
// whose entries and values are in entrycodec's form. Their fields' names and the outcomes' numbers are part of the format.
const wireFormat = 1

// ErrFormat marks a batch or an outcome that another release wrote.
var ErrFormat = errors.New("the run and the worker are of different Loopline releases")

type wireBatch struct {
	Fiber int
	// Failed counts the run's failed cycles so far.
	Failed  int
	Vars    []wireVar
	Sources []wireSource
	Items   []wireItem
}

// wireSource is an iterator of the feed.
type wireSource struct {
	Step       int
	Columns    []string
	HasColumns bool
}

type wireItem struct {
	Work   []byte
	Number int
	Place  connector.Place
	// Source counts from 1, and is 0 in a line without a feed.
	Source       int
	New, Tainted bool
	Partial      bool
	Trouble      string
	// Copied has the columns of the sources that were copied into Work, by step.
	Copied map[int][]string
}

// wireOutcome is what a worker did with a batch.
type wireOutcome struct {
	// Items covers the first items of the batch. The others have not run.
	Items    []wireItemOutcome
	Failures []wireFailure
	Tally    wireTally
	Links    []delta.Fingerprint
	Systems  []wireSystem
	Scopes   []wireScope
	Output   []byte
	// Vars replaces the batch's if VarsChanged is set.
	Vars        []wireVar
	VarsChanged bool
	// EndsRun means that the line ended its run, and Error that it failed it.
	EndsRun bool
	Error   *wireError
}

type wireItemOutcome struct {
	Outcome outcome
	Tainted bool
	Found   []delta.Fingerprint
}

type wireFailure struct {
	Item    int
	Error   wireError
	Record  []byte
	Raw     string
	IsCycle bool
}

// wireError is a [report.StepError], or without Step only a message.
type wireError struct {
	Step    string
	Places  []connector.Place
	Message string
}

type wireTally struct {
	Skipped, Failed, Iterations, FailedIterations int
	Steps                                         []wireStepTally
}

type wireStepTally struct {
	Counts       report.Counts
	Linked       int
	Withheld     string
	Deliberately bool
	Last         []wireIteration
}

type wireIteration struct {
	Index   int
	Place   connector.Place
	Failure string
}

// wireSystem says by which name a worker knows the system of a step with certain params.
type wireSystem struct{ Target, System delta.Fingerprint }

type wireScope struct {
	Step   int
	Params []byte
	Keys   []delta.Fingerprint
}

// wireVar is a variable that is not as its line declares it.
type wireVar struct {
	// Home is 0 for the line itself, and else the step that calls the line.
	Home int
	Name string
	// Value is empty for a variable that was deleted. Object is a script's own form of it, if it has one.
	Value, Object []byte
}

func encodeWire[Message wireBatch | wireOutcome](message *Message) ([]byte, error) {
	out := bytes.NewBuffer([]byte{wireFormat})
	err := gob.NewEncoder(out).Encode(message)
	return out.Bytes(), err
}

func decodeWire[Message wireBatch | wireOutcome](data []byte) (*Message, error) {
	if len(data) > 0 && data[0] != wireFormat {
		return nil, fmt.Errorf("%w: one writes batches in format %d, and the other in format %d", ErrFormat, data[0], wireFormat)
	}
	var message Message
	if err := gob.NewDecoder(bytes.NewReader(data[min(1, len(data)):])).Decode(&message); err != nil {
		return nil, fmt.Errorf("%w: %w", errDamagedBatch, err)
	}
	return &message, nil
}

var errDamagedBatch = errors.New("the queued batch is damaged")

// encodeValues keeps each value's place, which a list would not do for a null.
func encodeValues(values ...entry.Value) []byte {
	cells := make([]entry.Value, len(values))
	for i, value := range values {
		cells[i] = entry.Nested(entry.New().Set("v", value))
	}
	return entrycodec.Append(nil, entry.New().Set("v", entry.List(cells...)))
}

func decodeValues(data []byte) (values []entry.Value, err error) {
	holder, err := entrycodec.Decode(data)
	if err != nil {
		return nil, err
	}
	for cell := range holder.Get("v").Values() {
		values = append(values, cell.Entry().Get("v"))
	}
	return values, nil
}

func (r *run) errorToWire(err error) wireError {
	failure, ok := errors.AsType[*report.StepError](err)
	if !ok || failure.Error() != err.Error() {
		return wireError{Message: r.secrets.Text(err.Error())}
	}
	sent := wireError{Step: failure.Step, Message: r.secrets.Text(failure.Err.Error())}
	for _, place := range failure.Places {
		sent.Places = append(sent.Places, r.placeToWire(place))
	}
	return sent
}

func (r *run) placeToWire(place connector.Place) connector.Place {
	place.Source = r.secrets.Text(place.Source)
	return place
}

func (e wireError) restore() error {
	if e.Step == "" {
		return errors.New(e.Message)
	}
	return blamed{&report.StepError{Step: e.Step, Places: e.Places, Err: errors.New(e.Message)}}
}

func (r *run) tallyToWire(t *tally) wireTally {
	sent := wireTally{Skipped: t.skipped, Failed: t.failed, Iterations: t.iterations, FailedIterations: t.failedIterations}
	for i := range t.steps {
		own := &t.steps[i]
		step := wireStepTally{Counts: own.Counts, Linked: own.linked, Withheld: r.secrets.Text(own.withheld), Deliberately: own.deliberately}
		for _, iteration := range own.latest() {
			last := wireIteration{Index: iteration.index, Place: r.placeToWire(iteration.place)}
			if iteration.failure != nil {
				last.Failure = r.secrets.Text(iteration.failure.Error())
			}
			step.Last = append(step.Last, last)
		}
		sent.Steps = append(sent.Steps, step)
	}
	return sent
}

func (w wireTally) restore() *tally {
	t := &tally{progressCounts: progressCounts{skipped: w.Skipped, failed: w.Failed, iterations: w.Iterations}, failedIterations: w.FailedIterations}
	for _, step := range w.Steps {
		own := stepTally{Counts: step.Counts, linked: step.Linked, withheld: step.Withheld, deliberately: step.Deliberately}
		for _, last := range step.Last {
			iteration := iterationRecord{index: last.Index, place: last.Place}
			if last.Failure != "" {
				iteration.failure = errors.New(last.Failure)
			}
			own.remember(iteration)
		}
		t.steps = append(t.steps, own)
	}
	return t
}
