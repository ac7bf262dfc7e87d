package exec

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/loopline/loopline/assemblyline/internal/code"
	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/source"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/hooks"
)

const sendAllRows = "send all the rows that belong there, without the columns line and error"

// noticeReport keeps an error report that was sent back from passing for the whole source. It lacks the rows that were accepted,
// so it must delete nobody, and replace nothing that was made from them.
func (in intake) noticeReport() error {
	from := in.it.From
	if !from.Headers.HasReport() {
		return nil
	}
	in.it.PartOfGroup = in.it.IsFromReport() && in.it.MayLackRows()
	name := from.Headers.TakeReport()
	if name == "" || from.Step.OutsideCycles() {
		return nil
	}
	cause := name + " has the columns line and error, so it is a report of failed rows and not the whole source " +
		"(if they are its own, rename them with the parser's columns)"
	in.tracker.Evidence.NotWhole(cause, false)
	for _, s := range in.line.WholeCopies(from.Step) {
		if _, err := os.Stat(s.Target.File); err == nil || s.Target.File == "" {
			return errs.Fatal(fmt.Errorf("%s, and %s would replace its file with just those; mend and send the whole file", cause, s.Label))
		}
	}
	return nil
}

// reportedItem returns the innermost item around the step that comes from an error report, or nil.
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
	if it == nil {
		return nil
	}
	group := it.From.Step.Group
	isOwn := o.conn.Traits.Single || group != nil && code.HasNames(o.step.Params.Usage.Names(hooks.RootWork), group.By)
	if isOwn && !it.PartOfGroup {
		return nil
	}
	if exists, err := o.conn.WouldReplace(ctx); err != nil || !exists {
		return err
	}
	return errors.New("the file is there already, and the error report may lack some of its rows; " + sendAllRows)
}

// keepEarlierGroup refuses to change an entry by values that may come from a part of a group's rows.
func (o operation) keepEarlierGroup(link connector.Link) error {
	it := o.reportedItem()
	if it == nil || o.step.Source() != it.From.Step.Reach() || !it.PartOfGroup {
		return nil
	}
	if usage := o.step.Map.Usage; code.HasNames(it.From.Step.Group.By, usage.Names(hooks.RootWork)) && usage.VarsRead() == nil {
		return nil
	}
	return fmt.Errorf("the entry for %s is there already, and the error report may lack some of its rows; %s", link, sendAllRows)
}
