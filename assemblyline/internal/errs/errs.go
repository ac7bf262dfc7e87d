// Package errs has the kinds of error by which the engine's parts tell each other what is to happen next.
package errs

import (
	"errors"

	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/entry"
)

// Control is an error that only unwinds the stack, to where it is dealt with. It is never wrapped.
type Control string

func (c Control) Error() string { return string(c) }

// EndOfRun ends the run well, at the line's own wish.
const EndOfRun Control = "the line ended its run"

type fatal struct{ error }

func (e fatal) Unwrap() error { return e.error }

// Fatal returns an error that fails the run, whatever hooks and the line's tolerance say. It returns nil for nil.
func Fatal(err error) error {
	if err == nil {
		return nil
	}
	return fatal{err}
}

// IsFatal reports whether an error comes from [Fatal].
func IsFatal(err error) bool { return Is[fatal](err) }

type unfit struct {
	error
	source *program.Step
}

func (e unfit) Unwrap() error { return e.error }

// Unfit is [Fatal] for what is wrong with the data of a whole source, such as a missing column.
func Unfit(source *program.Step, err error) error { return Fatal(unfit{err, source}) }

// IsFaultOfEntry reports whether an error is that of an [Unfit] source which an entry of the step has chosen, as a folder's
// entry names a file. That entry has then failed, and can be put aside, so that it does not stop the next run too.
func IsFaultOfEntry(err error, of *program.Step) bool {
	e, ok := errors.AsType[unfit](err)
	return ok && e.source.Verb == program.Loop && e.source.Params != nil && (of.Verb == program.Iterate || e.source != of && e.source.Within(of))
}

// Blamed is an error that has been attributed to its step, and counted.
type Blamed struct {
	*report.StepError
	// Record is that of the innermost Connector Loop, and Rows are those of the innermost file that a loop was reading.
	Record *entry.Entry
	Rows   *Rows
}

func (e Blamed) Unwrap() error { return e.StepError }

// Interruption ends a run at its caller's wish.
type Interruption struct{ Cause error }

func (Interruption) Error() string   { return "the run was interrupted" }
func (e Interruption) Unwrap() error { return e.Cause }

// IsFailure tells a real error from none, and from a jump or a [Control], which only steer.
func IsFailure(err error) bool {
	switch err.(type) { //nolint:errorlint // these are never wrapped
	case nil, *program.Jump, Control:
		return false
	default:
		return true
	}
}

// IsControl reports whether an error is a [Control].
func IsControl(err error) bool {
	_, ok := err.(Control) //nolint:errorlint // it is never wrapped
	return ok
}

// Is reports whether an error is, or wraps, an E.
func Is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// First returns the first error that is not nil.
func First(all ...error) error {
	for _, err := range all {
		if err != nil {
			return err
		}
	}
	return nil
}

// UnlessEndOfRun returns nil for [EndOfRun], and any other error as it is.
func UnlessEndOfRun(err error) error {
	if errors.Is(err, EndOfRun) {
		return nil
	}
	return err
}
