package program

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/hooks"
)

// Faults gathers what is wrong with a line.
type Faults struct{ List report.Faults }

// Add records a fault at a path.
func (f *Faults) Add(path []string, format string, args ...any) {
	f.List = append(f.List, report.Fault{Path: path, Message: fmt.Sprintf(format, args...)})
}

// At returns path with more keys, and leaves path as it is.
func At(path []string, keys ...string) []string { return slices.Concat(path, keys) }

type compiler struct {
	*Faults
	line   *Line
	labels map[string]bool
	// all has the disabled steps too, which are checked like the others.
	all []*Step
}

// Compile numbers and checks the steps, and works out what the run needs to know of them.
func (l *Line) Compile(faults *Faults) {
	c := &compiler{Faults: faults, line: l, labels: map[string]bool{}}
	l.Root.Label = l.Name
	c.register(l.Root)
	c.number(l.Feed, place{parent: l.Root})
	c.descend(l.Root, place{})
	c.split()
	c.locate()
	for _, step := range c.all {
		c.checkStep(step)
	}
	c.checkLine()
	if len(faults.List) > 0 {
		return
	}
	l.analyse()
	for _, s := range l.Inferrers {
		if s.IsLoop() {
			c.checkGlobals(s)
		}
	}
}

// place is where a list of steps stands.
type place struct {
	parent *Step
	point  hooks.Point
	depth  int
	// position is that of the enclosing step, such as "2.1.", and before counts its steps in earlier lists.
	position string
	before   int
	// callers names the Subline steps above, such as "Enrich/".
	callers string
}

func (c *compiler) register(step *Step) {
	c.all = append(c.all, step)
	if !step.Disabled {
		step.ID = len(c.line.Steps)
		c.line.Steps = append(c.line.Steps, step)
	}
}

// number labels the steps and all within them, and returns those that are enabled.
func (c *compiler) number(steps []*Step, at place) []*Step {
	for i, step := range steps {
		position := at.position + strconv.Itoa(at.before+i+1)
		step.Parent, step.Point, step.Depth = at.parent, at.point, at.depth
		step.Disabled = step.Disabled || at.parent.Disabled
		step.Label = at.callers + step.Name
		if step.Name == "" {
			step.Label = at.callers + step.Word() + " " + position
		}
		if c.labels[strings.ToLower(step.Label)] {
			c.Add(At(step.Path, "name"), "another step is named %q: names are unique in a line, in any letter case", step.Label)
		}
		c.labels[strings.ToLower(step.Label)] = true
		c.register(step)
		inner := place{depth: at.depth + 1, position: position + ".", callers: at.callers}
		switch step.Verb {
		case Subline:
			inner.position, inner.callers = "", step.Label+"/"
		case Iterate:
			inner.position = "feed." + inner.position
		}
		c.descend(step, inner)
	}
	return slices.DeleteFunc(slices.Clone(steps), func(step *Step) bool { return step.Disabled })
}

func (c *compiler) descend(step *Step, at place) {
	at.parent = step
	list := func(steps *[]*Step) {
		count := len(*steps)
		*steps = c.number(*steps, at)
		at.before += count
	}
	list(&step.Body)
	for i := range step.Cases {
		list(&step.Cases[i].Steps)
	}
	list(&step.Else)
	if step.Script != nil {
		list(&step.Script.Steps)
	}
	for _, point := range slices.Sorted(maps.Keys(step.Hooks)) {
		inHook := at
		inHook.point, inHook.before, inHook.position = point, 0, at.position+string(point)+"."
		step.Hooks[point].Steps = c.number(step.Hooks[point].Steps, inHook)
	}
}

// Word returns the step's verb, or for a signal the call that it stands for.
func (s *Step) Word() string {
	if signal, ok := s.signal(); ok {
		return signal.Call
	}
	return s.Verb.String()
}

func (s *Step) signal() (hooks.Signal, bool) {
	if s.Script == nil {
		return hooks.Signal{}, false
	}
	signal, ok := s.Script.Code.(hooks.Signal)
	return signal, ok
}

// locate notes what each step's connector is, and where it leads.
func (c *compiler) locate() {
	l := c.line
	l.numberTokens(c.all)
	for _, s := range c.all {
		s.Mode = s.mode()
		if s.Connector != nil {
			s.Traits, s.Target = Traits(s.Connector), l.Locate(s, s.Connector)
		}
	}
	if l.Rejects != "" {
		l.RejectsFile = l.RealPath(l.Rejects)
	}
}

// split divides the Flow at its flowControl.
func (c *compiler) split() {
	l := c.line
	l.Before = l.Root.Body
	at := slices.IndexFunc(l.Root.Body, func(step *Step) bool { return step.Verb == FlowControl })
	if at < 0 {
		return
	}
	l.Split, l.Before, l.After = l.Root.Body[at], l.Root.Body[:at], l.Root.Body[at+1:]
	for _, step := range l.Steps {
		step.InFiber = slices.ContainsFunc(l.After, step.Within)
	}
}
