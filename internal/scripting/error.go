package scripting

// Error is a failure in a line's code.
type Error struct {
	Err error
	// Place is the code's file and line.
	Place string
}

func (e *Error) Error() string { return e.Err.Error() + " (" + e.Place + ")" }

func (e *Error) Unwrap() error { return e.Err }
