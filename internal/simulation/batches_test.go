package simulation

import (
	"context"
	"errors"
	"io"

	"github.com/loopline/loopline/internal/ability"

	"github.com/loopline/loopline/connector"
)

var (
	_ connector.WholeFinder = faultyConn{}
	_ ability.Related       = faultyConn{}
)

// FindEvery lets the engine answer links from one reading, which meets the run's faults like any other.
func (c faultyConn) FindEvery(ctx context.Context, _ []string, most int, visit func(connector.Record) error) (bool, error) {
	c.config.world.batches.Add(1)
	iterator, err := c.Iterate(ctx)
	if err != nil {
		return false, err
	}
	defer iterator.Close()
	for range most + 1 {
		record, err := iterator.Next(ctx)
		if err == nil {
			err = visit(record)
		}
		if errors.Is(err, io.EOF) {
			return true, nil
		} else if err != nil {
			return false, err
		}
	}
	return false, nil
}

// Ties has none, so the writes to two tables go table by table.
func (faultyConn) Ties(context.Context, *connector.Change, func(ability.Tie)) bool { return true }

func (faultyConn) Cascades(context.Context, *connector.Change) bool { return false }
