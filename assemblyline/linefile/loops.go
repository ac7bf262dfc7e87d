package linefile

import (
	"slices"

	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/assemblyline/linefile/internal/yamltree"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/suggest"
)

// loopKeys are those that every loop takes.
func (l *loader) loopKeys(do *[]assemblyline.Step, options *assemblyline.LoopOptions) []key {
	endings := []string{"error", "stop"}
	return []key{
		required(bind("do", do, l.steps(), "The steps of one iteration.")),
		bind("locals", &options.Locals, l.maps.mapping(), "Variables, evaluated on entry, that hide `vars` of the same name and end with the loop."),
		bind("limit", &options.Limit, converted(l.forms.atLeast(0), func(_ *yamltree.Node, limit int) int {
			if limit == 0 {
				return -1
			}
			return limit
		}), "The most iterations, or 0 for any number. By default it is 10,000 for `while` and `doWhile`, and none for the others."),
		bind("onLimit", &options.StopAtLimit, converted(word[string](l.forms, endings...), func(n *yamltree.Node, ending string) bool {
			if !slices.Contains(endings, ending) {
				l.check.Reject(n, "onLimit: unknown value %q; %s", ending, suggest.Hint(ending, endings))
			}
			return ending == "stop"
		}), "What needing more iterations than `limit` does; `error` by default."),
		bind("continueOnError", &options.ContinueOnError, l.forms.flag(), "Undoes and records a failed iteration, and goes on with the next. The run ends as `partial`."),
	}
}

func (l *loader) itemKeys(as *string, debugValues *entry.Value) []key {
	return []key{
		bind("as", as, l.forms.text(), "Another name for `item`."),
		bind("debugValues", debugValues, l.forms.literal(), "Replaces the list under `--preview`."),
	}
}

func loopStep(l *loader) stepKeys {
	s := &assemblyline.Loop{}
	parts := l.connected(s, &s.Name, &s.Connector, &s.Params, &s.Hooks,
		bind("link", &s.Link, l.maps.link(), "Runs the loop for each match, instead of for each entry."),
		l.maps.inputMapKey(&s.Map),
		bind("keep", &s.Keep, l.forms.flag(), "Leaves the last iteration's values in `work` after the loop."),
		bind("init", &s.Init, word[assemblyline.Init](l.forms, "initialize", "select", "none"),
			"On each entry to the loop: open the connector (the default), only select again, or carry on where the last visit stopped."),
		l.resumeKey(&s.Resume), l.snapshotKey(&s.Delta), l.groupKey(&s.Group))
	parts.others = append(parts.others, l.loopKeys(&s.Do, &s.LoopOptions)...)
	return parts
}

func forEachStep(l *loader) stepKeys {
	s := &assemblyline.ForEach{}
	items := key{shape: shape{label: "expression or map", schema: anyOf(l.code.values().schema, l.maps.mapping().schema)}, read: func(n *yamltree.Node) {
		if n.IsMap() {
			s.Lists = l.maps.mapping().read(n)
		} else {
			s.Items = l.code.values().read(n)
		}
	}}
	return stepKeys{s, &s.Name, items, slices.Concat(l.itemKeys(&s.As, &s.DebugValues), []key{
		bind("batchSize", &s.BatchSize, l.forms.atLeast(1), "Makes `item` a list of up to that many."),
		bind("stopAtNull", &s.StopAtNull, l.forms.flag(), "Ends the loop at the first null."),
	}, l.loopKeys(&s.Do, &s.LoopOptions))}
}

func parallelStep(l *loader) stepKeys {
	s := &assemblyline.ParallelForEach{}
	return stepKeys{s, &s.Name, objectOf(&s.Items, l.code.values()), slices.Concat(l.itemKeys(&s.As, &s.DebugValues), []key{
		bind("maxConcurrency", &s.MaxConcurrency, l.forms.atLeast(1), "The most elements that run at once; 8 by default."),
		bind("timeout", &s.Timeout, l.forms.duration(), "The longest that one element may take."),
		bind("result", &s.Result, l.code.values(), "Evaluated after each element's steps; `item` by default."),
		bind("target", &s.Target, l.forms.text(), "Gets the results in the order of the elements: `vars.x` or `work.x`; `work.results` by default."),
	}, l.loopKeys(&s.Do, &s.LoopOptions))}
}

func whileStep(testAfter bool) func(*loader) stepKeys {
	return func(l *loader) stepKeys {
		s := &assemblyline.While{TestAfter: testAfter}
		return stepKeys{s, &s.Name, objectOf(&s.Condition, l.code.condition()), l.loopKeys(&s.Do, &s.LoopOptions)}
	}
}

func pagesStep(l *loader) stepKeys {
	s := &assemblyline.Pages{}
	parts := l.connected(s, &s.Name, &s.Connector, &s.Params, &s.Hooks,
		bind("size", &s.Size, l.forms.atLeast(1), "The number of entries asked for at a time; 100 by default."))
	parts.others = append(parts.others, l.loopKeys(&s.Do, &s.LoopOptions)...)
	return parts
}
