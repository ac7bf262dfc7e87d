package exec

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/loopline/loopline/assemblyline/internal/leavers"
	"github.com/loopline/loopline/assemblyline/internal/mapping"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/entry"
)

// workOutLink returns what a step would have looked for, had the entry in hand not failed at another. It is for despiteErrors.
func (f *fiber) workOutLink(linker, at *program.Step, cause error) (sought leavers.Sought, ok bool) {
	if f.scope.Work == nil || linker.Params != nil && linker.Prune == nil || !f.line.LinkIsReady(linker, at, itemsDone(at, cause)) {
		return sought, false
	}
	work := f.scope.Work
	defer func() { f.scope.Work = work }()
	f.scope.Work = work.Clone()
	ctx := f.units.Statements
	var params []entry.Value
	if linker.Params.Each(ctx, f.scope, func(_ string, value entry.Value) { params = append(params, value) }) != nil {
		return sought, false
	}
	link, empty, err := linker.Link.Eval(ctx, f.scope)
	if err != nil || empty != "" {
		return sought, false
	}
	return leavers.NewSought(linker, params, link), true
}

// itemsDone returns how many items of a step's map had been brought into work when one failed, or -1.
func itemsDone(s *program.Step, cause error) int {
	failed, ok := errors.AsType[*mapping.ItemError](cause)
	if !ok || !slices.Contains([]program.Verb{program.Iterate, program.Loop, program.Lookup, program.Set}, s.Verb) || s.Map == nil {
		return -1
	}
	return slices.Index(s.Map.Items, failed.Item)
}

// spareFailed looks up the links of the entries that failed under despiteErrors, and claims what they find. If it cannot, the
// step's deletes are withheld.
func (r *round) spareFailed(ctx context.Context) error {
	for _, s := range r.line.Inferrers {
		if s.Prune == nil {
			continue
		}
		sought := r.tracker.Evidence.TakeSought(s)
		if len(sought) == 0 {
			continue
		}
		r.at = s
		err := r.apart(ctx, s, false, func() error {
			var err error
			for i := 0; err == nil && i < len(sought); i++ {
				err = r.claimFound(ctx, sought[i])
			}
			if err != nil {
				return fmt.Errorf("looking for the entry of one that failed: %w", err)
			}
			return nil
		})
		if err != nil && !r.mayHandle(ctx, err) {
			return err
		}
	}
	return nil
}

func (r *round) claimFound(ctx context.Context, sought leavers.Sought) error {
	params, link, err := sought.Read()
	if err != nil {
		return err
	}
	conn, err := r.connections().openWith(ctx, r.line.Steps[sought.Linker], params)
	if err != nil {
		return err
	}
	found, err := r.gate.Find(ctx, conn, link)
	if err != nil {
		return err
	}
	target, err := r.gate.Conns.Target(ctx, conn)
	if err == nil {
		r.tracker.Linked(ctx, target, link, found)
	}
	return err
}
