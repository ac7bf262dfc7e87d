package simulation

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
)

// fault is what goes wrong in one run.
type fault struct {
	kind faultKind
	// The fault strikes at the nth step of one kind. For a limit, n is the limit.
	step stepKind
	n    int
	// person is whose writes are refused, and target the index of the target that refuses them.
	person, target int
	refusesDeletes bool
}

type faultKind int

const (
	noFault faultKind = iota
	refusal
	limit
	stop
	cancel
	lostCall       // one step fails
	lostAnswer     // one step fails, and if it is a write, the write is made
	lostConnection // one system fails for the rest of the run
	crash
)

func (k faultKind) String() string {
	return [...]string{"no fault", "a refusal", "a limit", "a stop", "a second signal", "a lost call", "a lost answer", "a lost connection", "a crash"}[k]
}

type stepKind int

const (
	anyStep stepKind = iota // also a lookup, or reading an entry of a target
	writeStep
	deleteStep
	commitStep
)

func drawFault(r *rand.Rand, people, person int) fault {
	f := fault{
		kind: pick(r, refusal, refusal, refusal, limit, stop, cancel, lostCall, lostAnswer, lostConnection, crash, crash, crash),
		step: pick(r, anyStep, anyStep, writeStep, writeStep, deleteStep, commitStep, commitStep),
		n:    pick(r, 1, 1, 2, 2, 3, 4), person: person, target: r.IntN(2), refusesDeletes: oneIn(r, 2),
	}
	switch {
	case f.kind == limit:
		f.n = 1 + r.IntN(people)
	case f.step == anyStep:
		f.n = 1 + r.IntN(1+r.IntN(3*people))
	case f.step == deleteStep:
		f.n = pick(r, 1, 1, 2)
	}
	return f
}

// isTimed reports whether the fault depends on the order of the steps, so that no other way to run can be compared.
func (f fault) isTimed() bool { return f.kind >= stop }

// refuses reports whether a refusal covers a step. Some let deletes through, or they would hide a wrong one.
func (f fault) refuses(step stepKind) bool {
	return f.kind == refusal && (step == writeStep || step == deleteStep && f.refusesDeletes)
}

func (f fault) refuser(d design) string { return targetName(f.target % len(d.targets)) }

func (f fault) describe(d design) string {
	switch f.kind {
	case noFault:
		return f.kind.String()
	case refusal:
		if f.refusesDeletes {
			return fmt.Sprintf("%s refusing every write for user%d", f.refuser(d), f.person)
		}
		return fmt.Sprintf("%s refusing to add or modify user%d", f.refuser(d), f.person)
	case limit:
		return fmt.Sprint("--limit ", f.n)
	}
	return fmt.Sprintf("%s at %s %d", f.kind, [...]string{"step", "write", "delete", "commit"}[f.step], f.n)
}

var (
	errRefused = errors.New("the write is refused")
	errLost    = errors.New("the connection is lost")
	// errAnswerLost tells a connection to make its write before it fails.
	errAnswerLost = errors.New("the connection is lost, and the outcome is unknown")
	errCrashed    = errors.New("the process has crashed")
)

// injector makes one run's fault happen. Targets and databases ask it before each step.
type injector struct {
	fault   fault
	refuser string
	// signal is called once, at the moment of a stop, a cancel or a crash.
	signal func()

	mu     sync.Mutex
	steps  int
	struck bool
	lost   string
	// trace lists the writes and commits, and any step that failed.
	trace  []string
	writes int
}

// before returns the error with which a step on a system fails. For a write, login is the entry's.
func (in *injector) before(system string, step stepKind, what, login string) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.struck && in.fault.kind == crash {
		return errCrashed
	}
	if step == writeStep || step == deleteStep {
		in.writes++
	}
	err := in.decide(system, step, login)
	switch {
	case err != nil:
		in.trace = append(in.trace, fmt.Sprintf("%s: %s (%v)", system, what, err))
	case step != anyStep:
		in.trace = append(in.trace, system+": "+what)
	}
	return err
}

func (in *injector) traced() []string {
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.Clone(in.trace)
}

func (in *injector) decide(system string, step stepKind, login string) error {
	f := in.fault
	if f.refuses(step) && system == in.refuser && personOf(login) == f.person {
		in.struck = true
		return errRefused
	}
	if system == in.lost {
		return errLost
	}
	counts := f.step == anyStep || f.step == step || f.step == writeStep && step == deleteStep
	if !f.isTimed() || !counts {
		return nil
	}
	in.steps++
	if in.steps != f.n {
		return nil
	}
	in.struck = true
	switch f.kind {
	case lostCall:
		return errLost
	case lostAnswer:
		return errAnswerLost
	case lostConnection:
		in.lost = system
		return errLost
	case crash:
		in.signal()
		return errCrashed
	}
	in.trace = append(in.trace, "(the signal comes)")
	in.signal()
	return nil
}
