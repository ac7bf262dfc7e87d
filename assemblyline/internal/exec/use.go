package exec

import (
	"context"
	"errors"
)

// access says whether a use of a connection may change something.
type access bool

const (
	reads  access = false
	writes access = true
)

// use runs one operation of a connection, within the savepoints that let it be undone.
func (f *fiber) use(ctx context.Context, c *connection, how access, operation func(context.Context) error) error {
	if f.window.live {
		if err := f.makeWay(ctx, c, how); err != nil {
			return err
		}
	}
	if how == writes {
		if err := f.doubtBeforeWrite(c); err != nil {
			return err
		}
	}
	if !c.undoable() {
		if how == writes {
			f.this.irreversible = true
			if err := f.storeDoubts(); err != nil {
				return err
			}
		}
		return operation(ctx)
	}
	return f.inTurn(ctx, how, func() error {
		// A failed statement spoils a transaction, so one whose error may be handled has a savepoint to itself.
		depth := f.depth()
		if c.step.Handled {
			depth++
		}
		for _, tx := range c.joined {
			if err := tx.Reach(f.statements, depth); err != nil {
				return f.lose(err)
			}
		}
		err := operation(f.statements)
		if c.step.Handled {
			end := f.txs.Keep
			if err != nil {
				end = f.txs.Undo
			}
			if ended := end(f.closing, depth); ended != nil {
				return f.lose(errors.Join(err, ended))
			}
		}
		return err
	})
}
