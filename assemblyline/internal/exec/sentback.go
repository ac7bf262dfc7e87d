package exec

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/loopline/loopline/assemblyline/internal/source"
	"github.com/loopline/loopline/connector"
)

const sendAllRows = "send all the rows that belong there, without the columns line and error"

// reportedItem returns the innermost item around the step that comes from an error report, or nil. A report that is sent back
// lacks the rows that were accepted, so it must not take the place of what was made from them.
func (o operation) reportedItem() *source.Item {
	if o.line.Report == "" {
		return nil
	}
	for _, spot := range slices.Backward(o.trail) {
		if spot.item.IsFromReport() {
			return spot.item
		}
	}
	if o.cycle.item.IsFromReport() {
		return o.cycle.item
	}
	return nil
}

// keepEarlierFile refuses to replace a file that params name, unless it is the document of one row or one whole group.
func (o operation) keepEarlierFile(ctx context.Context) error {
	if o.step.Params == nil {
		return nil
	}
	it := o.reportedItem()
	if it == nil || (o.conn.Traits.Single || it.From.Groups != nil) && !it.IsPartOfGroup() {
		return nil
	}
	if exists, err := o.conn.WouldReplace(ctx); err != nil || !exists {
		return err
	}
	return errors.New("the file is there already, and the error report may lack some of its rows; " + sendAllRows)
}

// keepEarlierGroup refuses to change a group's own entry for a part of its rows.
func (o operation) keepEarlierGroup(link connector.Link) error {
	if it := o.reportedItem(); it == nil || o.step.Source() != it.From.Step.Reach() || !it.IsPartOfGroup() {
		return nil
	}
	return fmt.Errorf("the entry for %s is there already, and the error report may lack some of its rows; %s", link, sendAllRows)
}
