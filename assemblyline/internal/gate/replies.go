package gate

import (
	"context"
	"errors"
	"slices"

	"github.com/loopline/loopline/assemblyline/internal/mapping"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/internal/ability"
)

var errOtherReply = errors.New("the reply is not the one that was foretold")

// replies lets a step's writes be buffered though the step maps their replies. The step goes on with the reply that its connection
// predicts. If the real one differs, the window is replayed.
type replies struct {
	// names are the attributes that the step reads of a reply, once known. Nil is all.
	names []string
	known bool
	// missed means that a prediction was wrong, as when others draw from the same sequence. No more are then made.
	missed bool
}

// predict gives the write the reply that it will probably get, and reports whether it could.
func (r *replies) predict(ctx context.Context, win *Window, w *write) bool {
	c := w.c
	teller, ok := c.conn.(ability.Foreteller)
	if !ok || r.missed || !win.Alone || !c.Undoable() {
		return false
	}
	if !r.known {
		r.names, r.known = append([]string{}, c.Step.Inner.Names(hooks.RootConn)...), true
		if c.Step.Reply.Whole || slices.Contains(r.names, mapping.All) {
			r.names = nil
		}
	}
	w.change.Foretold = teller.Foretell(ctx, w.change, r.names, win.hasPending(c.sameSystem))
	return w.change.Foretold != nil
}

// match reports whether two replies agree in all that the step reads.
func (r *replies) match(foretold, actual *entry.Entry) bool {
	if r.names == nil {
		return foretold.Equal(actual)
	}
	return !slices.ContainsFunc(r.names, func(name string) bool { return !foretold.Get(name).Equal(actual.Get(name)) })
}
