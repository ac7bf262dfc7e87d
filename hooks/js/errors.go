package js

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dop251/goja"

	"github.com/loopline/loopline/internal/scripting"
)

func placed(err error, source Source) error {
	if source.Name == "" {
		return &scripting.Error{Err: err, Place: fmt.Sprintf("line %d", max(1, source.Line))}
	}
	return &scripting.Error{Err: err, Place: fmt.Sprintf("%s:%d", source.Name, max(1, source.Line))}
}

// explain turns an error of goja's into the user's message, with the place of the innermost code.
func (r *runtime) explain(err error, source Source) error {
	var (
		interrupted *goja.InterruptedError
		overflow    *goja.StackOverflowError
		exception   *goja.Exception
	)
	switch {
	case errors.As(err, &interrupted):
		if cause, ok := interrupted.Value().(error); ok {
			return cause
		}
	case errors.As(err, &overflow):
		exception, err = &overflow.Exception, fmt.Errorf("the script's calls nest more than %d deep", maxCallDepth)
	case errors.As(err, &exception):
		err = explainListCall(r.thrown(exception.Value()), source)
	}
	if exception != nil {
		for _, frame := range exception.Stack() {
			if at := frame.Position(); at.Line > 0 && at.Filename != unplaced {
				return placed(err, Source{Name: at.Filename, Line: at.Line})
			}
		}
	}
	return placed(err, source)
}

// thrown returns the error for a value that was thrown.
func (r *runtime) thrown(value goja.Value) error {
	err := errors.New("the script threw a value that cannot be shown")
	r.guarded = func() {
		object, ok := value.(*goja.Object)
		if !ok || object.ClassName() != "Error" {
			err = errors.New(r.console.show(value, true))
			return
		}
		message := object.Get("message").String()
		if cause := r.vm.Cause(object); cause != nil && cause.Error() == message {
			err = cause
			return
		}
		if message == "" || object.Get("name").String() != "Error" {
			message = object.String()
		}
		err = errors.New(message)
	}
	_, _ = r.guard(goja.Undefined())
	return err
}

// trackRejection keeps the error of an async function from going unnoticed.
func (r *runtime) trackRejection(promise *goja.Promise, operation goja.PromiseRejectionOperation) {
	if operation == goja.PromiseRejectionReject {
		r.rejected = append(r.rejected, promise)
	} else {
		r.rejected = slices.DeleteFunc(r.rejected, func(p *goja.Promise) bool { return p == promise })
	}
}
