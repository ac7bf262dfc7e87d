package linefile

import (
	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/assemblyline/linefile/internal/yamltree"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/filesys"
	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/internal/settings"
)

func verbs() []verb {
	return []verb{
		{name: "lookup", declare: lookupStep, doc: "Maps the one match into `work`. None or several is an error, unless `onNoMatch` or `onMultiple` is there."},
		{name: "add", declare: addStep, doc: "Writes an entry."},
		{name: "update", declare: updateStep, doc: "Adds the entry if the link finds none, and else writes only what differs."},
		{name: "delete", declare: deleteStep, doc: "Deletes the one match. None or several is an error, unless `onNoMatch` or `onMultiple` is there."},
		{name: "delta", declare: deltaStep, doc: "Follows the operation of `work`: it updates for `add` and `modify`, and deletes for `delete`."},
		{name: "call", declare: callStep, doc: "Sends a request."},
		{name: "set", declare: setStep, doc: "Maps from `work` to `work`."},
		{name: "validate", declare: validateStep, doc: "Fails an entry once, with every rule that it breaks."},
		{name: "script", declare: scriptStep, doc: "Runs JavaScript."},
		{name: "if", declare: ifStep, doc: "Branches on a condition."},
		{name: "switch", declare: switchStep, doc: "Branches on a value."},
		{name: "line", declare: lineStep, doc: "Runs the Flow of another line file on an entry, inside this cycle."},
		{name: "loop", declare: loopStep, doc: "Runs `do` for each entry of a connector or, with `link`, for each match."},
		{name: "forEach", declare: forEachStep, doc: "Runs `do` for each `item` of a list. A map of lists walks them in step."},
		{name: "parallelForEach", declare: parallelStep, doc: "Runs `do` for the items of a list at once, each on its own copy of `work` and `vars`."},
		{name: "while", declare: whileStep(false), doc: "Runs `do` as long as a condition holds, which is tested before each iteration."},
		{name: "doWhile", declare: whileStep(true), doc: "Runs `do` as long as a condition holds, which is tested after each iteration."},
		{name: "pages", declare: pagesStep, doc: "Reads a connector by limit and offset, and runs `do` for each `page`."},
		{name: "flowControl", declare: flowControlStep, doc: "Runs the steps after it in parallel fibers."},
		{name: "move", declare: moveStep, doc: "Moves a file once the cycle has committed."},
		{name: "respond", declare: respondStep, doc: "Sets the answer to the request that feeds the line, which is sent once the cycle has committed."},
		{name: "commit", bare: true, declare: commitStep, doc: "Makes all work so far durable."},
		{name: "exitBranch", bare: true, declare: aimedStep(hooks.ExitBranch), doc: "Leaves the enclosing loop or branch of that name, or else the innermost."},
		{name: "continueLoop", bare: true, declare: aimedStep(hooks.ContinueLoop), doc: "Goes on to the next iteration of the loop of that name, or else of the innermost."},
		{name: "exitFlow", bare: true, declare: signalStep(hooks.ExitFlow()), doc: "Ends the cycle, and commits it."},
		{name: "skipEntry", bare: true, declare: signalStep(hooks.SkipEntry()), doc: "Ends the cycle, and undoes it."},
	}
}

// objectOf declares what follows a verb.
func objectOf[V any](into *V, f form[V]) key { return bind("", into, f, "") }

// connected returns the parts of a step that has a connector.
func (l *loader) connected(step assemblyline.Step, name *string, c *connector.Connector, params *assemblyline.Map, set *hooks.Set, others ...key) stepKeys {
	return stepKeys{step, name, objectOf(c, l.connectors.form(c, params)), append(others,
		bind("params", params, l.maps.params(), "Maps to the connector's settings, each time the step runs."), l.hooksKey(set))}
}

func (l *loader) hooksKey(into *hooks.Set) key {
	return bind("hooks", into, l.hooks("connectorHooks"), "The connector's hooks.")
}

func lookupStep(l *loader) stepKeys {
	s := &assemblyline.Lookup{}
	return l.connected(s, &s.Name, &s.Connector, &s.Params, &s.Hooks, l.maps.linkKey(&s.Link),
		bind("map", &s.Map, l.maps.mapping(), "Maps from `conn` to `work`. Without it, what `work` lacks is copied."),
		bind("into", &s.Into, l.forms.text(), "The attribute that gets all the matches, none too, as a list of entries."))
}

func addStep(l *loader) stepKeys {
	s := &assemblyline.Add{}
	return l.connected(s, &s.Name, &s.Connector, &s.Params, &s.Hooks, l.maps.outputMapKey(&s.Map),
		bind("each", &s.Each, l.code.values(), "Writes one entry for each `item` of this list, as one batch."),
		l.maps.replyKey(&s.Reply, "what the target then holds"))
}

func updateStep(l *loader) stepKeys {
	s := &assemblyline.Update{}
	return l.connected(s, &s.Name, &s.Connector, &s.Params, &s.Hooks, l.maps.linkKey(&s.Link), l.maps.outputMapKey(&s.Map),
		bind("prune", &s.Prune, optional(l.forms, func(prune *assemblyline.Prune) []key {
			return []key{
				bind("set", &prune.Set, l.maps.mapping(), "Modifies those entries instead. It sees `current`."),
				bind("restore", &prune.Restore, l.maps.mapping(), "With `set`: is applied with the step's map when someone whom this line marked is linked again."),
				bind("deleteAfter", &prune.DeleteAfter, l.forms.duration(), "With `set`: deletes someone who has been marked for that long, such as `90d`."),
				bind("since", &prune.Since, l.code.values(), "With `deleteAfter`: takes from `current` the date from which someone counts who was found marked."),
				bind("despiteErrors", &prune.DespiteErrors, l.forms.flag(), "With `set`: a failed entry spares what its link finds, and holds back no other leaver."),
				l.maxDeletesKey(&prune.MaxDeletes),
			}
		}), "Deletes, at the end of a complete read, the entries that no cycle linked to."),
		l.maps.replyKey(&s.Reply, "what the target then holds"))
}

func deleteStep(l *loader) stepKeys {
	s := &assemblyline.Delete{}
	return l.connected(s, &s.Name, &s.Connector, &s.Params, &s.Hooks, l.maps.linkKey(&s.Link))
}

func deltaStep(l *loader) stepKeys {
	s := &assemblyline.Delta{}
	return l.connected(s, &s.Name, &s.Connector, &s.Params, &s.Hooks, l.maps.linkKey(&s.Link), l.maps.outputMapKey(&s.Map))
}

func callStep(l *loader) stepKeys {
	s := &assemblyline.Call{}
	return l.connected(s, &s.Name, &s.Connector, &s.Params, &s.Hooks, l.maps.outputMapKey(&s.Map), l.maps.replyKey(&s.Reply, "the answer"))
}

func setStep(l *loader) stepKeys {
	s := &assemblyline.Set{}
	return stepKeys{s, &s.Name, objectOf(&s.Map, l.maps.mapping()), nil}
}

func scriptStep(l *loader) stepKeys {
	s := &assemblyline.Script{}
	return stepKeys{s, &s.Name, objectOf(&s.Hook, l.code.script()), nil}
}

func ifStep(l *loader) stepKeys {
	s := &assemblyline.If{}
	return stepKeys{s, &s.Name, objectOf(&s.Condition, l.code.condition()), []key{
		bind("then", &s.Then, l.steps(), "The steps to run if it holds."),
		bind("else", &s.Else, l.steps(), "The steps to run if it does not."),
	}}
}

func switchStep(l *loader) stepKeys {
	s := &assemblyline.Switch{}
	cases := form[[]assemblyline.Case]{shape{label: "map", schema: mapOf(ref("steps"))}, func(n *yamltree.Node) (cases []assemblyline.Case) {
		for _, item := range l.check.Entries(n) {
			cases = append(cases, assemblyline.Case{Value: item.Name(), Do: l.steps().read(item)})
		}
		return cases
	}}
	return stepKeys{s, &s.Name, objectOf(&s.Value, l.code.expression()), []key{
		required(bind("cases", &s.Cases, cases, "The steps for each value, which is compared as text.")),
		bind("default", &s.Default, l.steps(), "The steps for any other value."),
	}}
}

func lineStep(l *loader) stepKeys {
	s := &assemblyline.Subline{}
	return stepKeys{s, &s.Name, objectOf(&s.Line, form[*assemblyline.Line]{shape{label: "path", schema: typed("string")}, l.calledLine}), []key{
		bind("map", &s.Map, l.maps.mapping(), "Builds the other line's `work` from this one's. Without it, everything is copied."),
		l.maps.replyKey(&s.Reply, "the other line's `work`"),
	}}
}

func flowControlStep(l *loader) stepKeys {
	s := &assemblyline.FlowControl{}
	batch := form[int]{shape{label: "integer or all", schema: anyOf(l.forms.atLeast(1).schema, object{"const": "all"})}, func(n *yamltree.Node) int {
		s.All = n.Text == "all"
		if s.All {
			return 0
		}
		if n.Tag != "!!int" {
			l.check.Wrong(n, `a whole number or "all"`)
		}
		return l.forms.atLeast(1).read(n)
	}}
	return stepKeys{s, &s.Name, l.forms.group("flowControl", []key{
		bind("threads", &s.Threads, l.forms.integer(), "The number of fibers. One or fewer means no parallel work."),
		bind("processes", &s.Processes, l.forms.atLeast(0), "Hands the batches to `loopline worker` processes instead, that many at a time."),
		bind("batch", &s.Batch, batch, "The number of consecutive entries that are run and committed together. By default 1, or more where threads only use databases. `all` deals the whole feed into one batch for each fiber."),
		bind("by", &s.By, l.code.values(), "Sends entries with the same key to the same fiber, in order."),
	}, ""), nil}
}

func moveStep(l *loader) stepKeys {
	s := &assemblyline.Move{SFTP: filesys.SFTP{Client: l.load.registry.SFTP}}
	return stepKeys{s, &s.Name, l.forms.group("move", []key{
		required(bind("from", &s.From, l.code.expression(), "The file's path.")),
		required(bind("to", &s.To, l.code.expression(), "Its new path.")),
		l.forms.group("sftp", []key{
			bind("keyFile", &s.SFTP.KeyFile, l.forms.expandedAs(settings.Path), "The private key to sign in with."),
			bind("passphrase", &s.SFTP.Passphrase, l.forms.expanded(), "Unlocks that key."),
			bind("password", &s.SFTP.Password, l.forms.expanded(), "The password to sign in with."),
			bind("knownHosts", &s.SFTP.KnownHosts, l.forms.expandedAs(settings.Path), "The file that lists the server's host key; `~/.ssh/known_hosts` by default."),
		}, "How to reach the server of an `sftp://` path."),
	}, ""), nil}
}

func commitStep(l *loader) stepKeys {
	s := &assemblyline.Commit{}
	return stepKeys{s, &s.Name, l.forms.nothing(), nil}
}

func signalStep(signal hooks.Signal) func(*loader) stepKeys {
	return func(l *loader) stepKeys {
		s := &assemblyline.Script{Hook: signal}
		return stepKeys{s, &s.Name, l.forms.nothing(), nil}
	}
}

// aimedStep declares a signal that may name an enclosing step.
func aimedStep(signal func(name string) hooks.Signal) func(*loader) stepKeys {
	return func(l *loader) stepKeys {
		s := &assemblyline.Script{Hook: signal("")}
		return stepKeys{s, &s.Name, key{shape: shape{label: "name or nothing", schema: typed("string", "number", "null")}, read: func(n *yamltree.Node) {
			if !n.IsNull() {
				s.Hook = signal(l.forms.text().read(n))
			}
		}}, nil}
	}
}
