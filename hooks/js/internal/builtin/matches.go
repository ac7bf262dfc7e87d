package builtin

import (
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"
	"weak"

	"github.com/dlclark/regexp2/v2"
	"github.com/dop251/goja"
)

// maxCopies bounds the patterns that are remembered for a script that builds new ones from its data.
const maxCopies = 256

var (
	runnerPool    = fieldOf[*sync.Pool](reflect.TypeFor[regexp2.Regexp](), "runnerPool")
	ignoreTimeout = fieldOf[bool](reflect.TypeFor[regexp2.Runner](), "ignoreTimeout")
)

// Matches can end the regular expressions of one runtime.
//
// A match is made by a runner of regexp2, which checks at each step for a deadline unless told to ignore it. Its
// deadline is long past, so the match ends as soon as it stops ignoring that. Runtimes share compiled patterns, so
// each matches with copies, whose runners it knows.
type Matches struct {
	copies map[*regexp2.Regexp]*regexp2.Regexp
	// path leads from goja's type of regular expression to its compiled pattern.
	class reflect.Type
	path  []int

	active      atomic.Int32
	interrupted atomic.Bool

	mutex   sync.Mutex
	runners []weak.Pointer[regexp2.Runner]
}

// Watch takes over the matching of a runtime, before any script has run in it.
func (m *Matches) Watch(vm *goja.Runtime) {
	prototype := vm.Get("RegExp").ToObject(vm).Get("prototype").ToObject(vm)
	methods := []goja.Value{prototype.Get("exec"), prototype.Get("test")}
	for _, symbol := range []*goja.Symbol{goja.SymMatch, goja.SymReplace, goja.SymSearch, goja.SymSplit} {
		methods = append(methods, prototype.GetSymbol(symbol))
	}
	for _, method := range methods {
		Around(method, func(call goja.FunctionCall, original Call) goja.Value {
			m.active.Add(1)
			defer m.active.Add(-1)
			if m.Interrupted() {
				panic(vm.NewTypeError("interrupted"))
			}
			m.adopt(call.This)
			return original(call)
		})
	}
}

// Interrupt makes the match in hand throw, and all later ones until [Matches.Resume]. Any goroutine may call it.
func (m *Matches) Interrupt() {
	m.interrupted.Store(true)
	go func() {
		// A runner that is just starting sets its flag again.
		for m.expireAll() {
			time.Sleep(time.Millisecond)
		}
	}()
}

// Interrupted reports whether Interrupt was called since the last Resume.
func (m *Matches) Interrupted() bool { return m.interrupted.Load() }

// Resume lets matches run again.
func (m *Matches) Resume() {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.interrupted.Store(false)
}

func (m *Matches) expireAll() (again bool) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if !m.Interrupted() || m.active.Load() == 0 {
		return false
	}
	for _, known := range m.runners {
		if runner := known.Value(); runner != nil {
			expire(ignoreTimeout.in(unsafe.Pointer(runner)))
		}
	}
	return true
}

// expire races with the runner on purpose. It writes one byte, and the runner works with either value.
//
//go:norace
//go:noinline
func expire(ignoreTimeout *bool) { *ignoreTimeout = false }

// adopt gives a regular expression this runtime's copy of its pattern.
func (m *Matches) adopt(v goja.Value) {
	slot := m.patternOf(v)
	if slot == nil || !runnerPool.found || !ignoreTimeout.found {
		return
	}
	shared := *slot
	own := m.copies[shared]
	if own == nil {
		pool := *runnerPool.in(unsafe.Pointer(shared))
		if pool == nil || isRecorder(pool.New) {
			return
		}
		if m.copies == nil || len(m.copies) >= maxCopies {
			m.copies = map[*regexp2.Regexp]*regexp2.Regexp{}
		}
		own = new(*shared)
		*runnerPool.in(unsafe.Pointer(own)) = &sync.Pool{New: recorder{m, pool}.newRunner}
		m.copies[shared] = own
	}
	*slot = own
}

// patternOf returns nil if v is not a regular expression.
func (m *Matches) patternOf(v goja.Value) **regexp2.Regexp {
	at, ok := inside(v)
	if !ok {
		return nil
	}
	if at.Type() != m.class {
		m.class, m.path = at.Type(), pathToPattern(at.Type())
	}
	if m.path == nil {
		return nil
	}
	for _, index := range m.path {
		if at.IsNil() {
			return nil
		}
		at = at.Elem().Field(index)
	}
	return (**regexp2.Regexp)(at.Addr().UnsafePointer())
}

func pathToPattern(class reflect.Type) (path []int) {
	for _, name := range []string{"pattern", "regexp2Wrapper", "rx"} {
		f, ok := class.Elem().FieldByName(name)
		if !ok || len(f.Index) != 1 || f.Type.Kind() != reflect.Pointer {
			return nil
		}
		class, path = f.Type, append(path, f.Index[0])
	}
	if class != reflect.TypeFor[*regexp2.Regexp]() {
		return nil
	}
	return path
}

// recorder makes runners as a pattern's own pool does, and tells Matches of them.
type recorder struct {
	matches *Matches
	pool    *sync.Pool
}

func isRecorder(newRunner func() any) bool {
	return reflect.ValueOf(newRunner).Pointer() == reflect.ValueOf(recorder{}.newRunner).Pointer()
}

func (r recorder) newRunner() any {
	runner, m := r.pool.New().(*regexp2.Runner), r.matches
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if len(m.runners) == cap(m.runners) {
		m.runners = slices.DeleteFunc(m.runners, func(known weak.Pointer[regexp2.Runner]) bool { return known.Value() == nil })
		m.runners = slices.Grow(m.runners, len(m.runners))
	}
	m.runners = append(m.runners, weak.Make(runner))
	return runner
}
