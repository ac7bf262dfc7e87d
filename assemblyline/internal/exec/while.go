package exec

import (
	"context"

	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/mapping"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/internal/source"
	"github.com/loopline/loopline/hooks"
)

// whileLoop is while and doWhile.
type whileLoop struct{ loop }

func (l loop) while(ctx context.Context) (bool, error) { return l.repeat(ctx, whileLoop{l}) }

func (w whileLoop) next(ctx context.Context, frame *hooks.Loop) (progress, error) {
	if w.step.Verb == program.DoWhile && frame.Times == 0 {
		return ready, nil
	}
	switch value, err := w.eval(ctx, w.step.Expr); {
	case errs.IsFailure(err):
		return passed, loopEnder{err, w.step}
	case err != nil:
		return passed, err
	case mapping.Truthy(value):
		return ready, nil
	default:
		return ended, nil
	}
}

func (whileLoop) atEnd(context.Context) bool { return false }
func (whileLoop) done(source.Outcome) error  { return nil }
