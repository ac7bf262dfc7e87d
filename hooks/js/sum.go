package js

import (
	"fmt"
	"slices"

	"github.com/dop251/goja"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/convert"
	"github.com/loopline/loopline/internal/exact"
)

func (l *library) sum(call goja.FunctionCall) goja.Value {
	list := l.values.toValue(call.Argument(0))
	if len(call.Arguments) != 1 || list.Kind() != entry.KindList {
		l.vm.Throwf("system.sum takes one list, such as work.rows.map(row => row.amount)")
	}
	list, err := l.settleMarks(list)
	if err != nil {
		l.vm.Throwf("system.sum: %w", err)
	}
	total, err := sumOf(list, l.current.purpose.Format)
	if err != nil {
		l.vm.Throwf("system.sum: %w", err)
	}
	return l.values.toJS(total)
}

// settleMarks reads the numbers of each call of sum by one decimal mark within a file, as a map item does, unless the
// item has a format.
func (l *library) settleMarks(list entry.Value) (entry.Value, error) {
	if l.current.purpose.Format != "" || l.current.running == nil || l.current.scope.Engine.Settle == nil ||
		!slices.ContainsFunc(slices.Collect(list.Values()), convert.MayHaveMark) {
		return list, nil
	}
	frames := l.vm.CaptureCallStack(2, nil)
	caller := &frames[len(frames)-1]
	// Two short expressions on one line of a file may have the same position.
	return l.current.scope.Engine.Settle(fmt.Sprint(l.current.running.id, caller.Position()), list, entry.KindDecimal)
}

func sumOf(list entry.Value, format string) (entry.Value, error) {
	asDecimal, err := convert.New("decimal", format, "")
	if err != nil {
		return entry.Value{}, err
	}
	total, _ := exact.Of(entry.Int(0))
	// The items share one decimal mark, as a column does.
	var column convert.Column
	for item := range list.Values() {
		if item.Kind() == entry.KindText {
			if format == "" {
				item, err = column.Settle(item, false)
			}
			if err == nil {
				item, err = asDecimal(item)
			}
			if err != nil {
				return entry.Value{}, err
			}
		}
		if item.Kind() == entry.KindNull {
			continue
		}
		number, ok := exact.Of(item)
		if !ok {
			return entry.Value{}, fmt.Errorf("the %s %s is not a number", item.Kind(), item)
		}
		total = total.Add(number)
	}
	return total.Result(nil)
}
