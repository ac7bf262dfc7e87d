package exec

import (
	"context"
	"errors"
	"fmt"

	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
)

// search evaluates the step's link, and returns it with all that it finds.
func (f *fiber) search(ctx context.Context, c *connection) (connector.Link, []connector.Record, error) {
	s := c.step
	if err := f.hook(ctx, s, hooks.BeforeLookup); err != nil {
		return nil, nil, err
	}
	if err := f.allow(ctx, s.Link.Usage.Effects); err != nil {
		return nil, nil, err
	}
	link, empty, err := s.Link.Eval(ctx, f.scope, f)
	if err == nil && empty != "" && f.this.lacksReply && (s.Verb == program.Update || s.Verb == program.Delta) {
		f.warnOnce(s.Label+"\x00", func() string {
			return fmt.Sprintf("%s: a dry run cannot know what the target gives a new entry, so where %s is empty, it shows an add", s.Label, empty)
		})
	} else if err == nil && empty != "" && s.Writes() {
		err = fmt.Errorf("the link's value for %s is empty, and a step that writes must know whom it means", empty)
	}
	if err != nil || len(link) == 0 {
		return link, nil, err
	}
	found, err := f.find(ctx, c, link)
	if err != nil {
		if s.Verb == program.Loop && isFailure(err) {
			err = broken{err, s}
		}
		return nil, nil, err
	}
	f.noteColumns(c)
	f.tally.steps[s.ID].Found += len(found)
	return link, found, nil
}

// several fires onMultiple, and returns the match that it picks, or -1.
func (f *fiber) several(ctx context.Context, s *program.Step, found []connector.Record) (int, error) {
	f.scope.Current, f.scope.Matches = nil, make([]*entry.Entry, len(found))
	for i, record := range found {
		f.scope.Matches[i] = record.Entry
	}
	if err := f.hook(ctx, s, hooks.OnMultiple); err != nil || f.scope.Current == nil {
		return -1, err
	}
	for i, record := range found {
		if record.Entry == f.scope.Current {
			return i, nil
		}
	}
	return -1, errors.New("onMultiple must set current to one of matches")
}

// theOne returns the single match that a step goes on with. With none it returns nil, if the step can do without.
func (f *fiber) theOne(ctx context.Context, s *program.Step, link connector.Link, found []connector.Record, optional bool) (*connector.Record, error) {
	picked := 0
	switch {
	case len(found) == 0 && optional:
		return nil, nil
	case len(found) == 0 && s.Hooks[hooks.OnNoMatch] != nil:
		return nil, firstOf(f.hook(ctx, s, hooks.OnNoMatch), errStepOver)
	case len(found) == 0 && s.Verb == program.Delta:
		return nil, errStepOver
	case len(found) == 0 && len(link) == 0:
		return nil, errors.New("the link's value is empty, which matches nothing; add an onNoMatch hook if that is fine")
	case len(found) == 0:
		return nil, fmt.Errorf("nothing matches %s; add an onNoMatch hook if that is fine", link)
	case len(found) > 1 && s.Hooks[hooks.OnMultiple] == nil:
		return nil, fmt.Errorf("%d entries match %s; narrow the link, or add an onMultiple hook", len(found), link)
	case len(found) > 1:
		var err error
		if picked, err = f.several(ctx, s, found); picked < 0 {
			return nil, firstOf(err, errStepOver)
		}
	}
	f.scope.Current = found[picked].Entry
	return &found[picked], nil
}
