package linefile

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/assemblyline/linefile/internal/yamltree"
	"github.com/loopline/loopline/assemblyline/state"
	"github.com/loopline/loopline/internal/schedule"
	"github.com/loopline/loopline/internal/settings"
	"github.com/loopline/loopline/internal/suggest"
)

const defaultState = "sqlite:.loopline/state.db"

// fileKeys lists the top-level keys. Each is read before those that can use it.
func (l *loader) fileKeys() []key {
	line := l.file.Line
	return []key{
		bind("name", &line.Name, l.forms.text(), "The name under which state is stored. By default it is the file's name without its extension."),
		bind("description", &l.file.Description, l.forms.text(), "What the line is for."),
		bind("vars", &line.Vars, l.vars.form(), "The starting values of the run's variables. `--set name=value` overrides one."),
		bind("inputs", &l.file.Inputs, converted(l.forms.names(), l.vars.checkInputs), "The variables that whoever starts a run is asked for."),
		{
			name: "connectors", doc: "Connector settings by name.", read: l.connectors.readNamed,
			shape: shape{label: "map", schema: mapOf(ref("connector"))},
		},
		{name: "scripts", doc: "JavaScript files, loaded before anything else.", read: l.code.readFiles, shape: l.forms.names().shape},
		l.feedKey(),
		bind("flow", &line.Flow, l.steps(), "The steps that each entry goes through."),
		bind("hooks", &line.Hooks, l.hooks("lineHooks"), "The line's own hooks."),
		l.forms.group("commit", []key{
			bind("every", &line.Commit.Every, l.forms.atLeast(1), "The most cycles in one group; 1000 by default."),
			bind("within", &line.Commit.Within, l.forms.duration(), "The longest that a finished cycle waits for its group; 1s by default."),
		}, "When finished cycles are made durable."),
		l.forms.group("errors", []key{
			bind("max", &line.Errors.Max, l.forms.atLeast(-1), "The number of failed cycles that the run goes on after: 0 by default, and -1 for any."),
			bind("rejects", &line.Errors.Rejects, l.forms.expandedAs(settings.Path), "A file that gets a JSON line for each failed cycle or iteration."),
			bind("report", &line.Errors.Report, l.forms.expandedAs(settings.Path), "A folder that gets, for each source file with failed rows, a CSV file of them."),
		}, "What a failed cycle does to the run."),
		l.guardKey(),
		bind("state", &line.State, converted(l.forms.expandedAs(settings.URL), l.openState), "The URL of the database that keeps positions and snapshots; `"+defaultState+"` by default."),
		bind("journal", &line.Journal, optional(l.forms, func(journal *assemblyline.Journal) []key {
			return []key{
				bind("keep", &journal.Keep, converted(l.forms.duration(), l.checkKeep), "How long a change is kept; 400d by default."),
				bind("keepDecrypted", &journal.KeepDecrypted, l.forms.flag(), "Record values even if the line reads an encrypted file; otherwise all but the keys are then masked."),
			}
		}), "Records each change in the `state` database, for `loopline history`."),
		bind("schedule", &l.file.Schedule, converted(l.forms.expanded(), l.checkSchedule),
			"When `loopline serve` runs the line: a cron line, in UTC unless it starts with `CRON_TZ=`, or `@every 5m`."),
	}
}

func (l *loader) feedKey() key {
	iterator := mapShape(l.iteratorKeys(&assemblyline.Iterator{}))
	request := []key{bind("request", &l.file.Request, record(l.forms, l.requestKeys),
		"Instead of all the other keys: each HTTP request that `loopline serve` gets is one entry.")}
	return key{
		name: "feed", doc: "An iterator, or a list of them that are read one after another. With none, the Flow runs once.",
		shape: shape{"map or list", anyOf(iterator.schema, listOf(iterator.schema), keysSchema(request)), slices.Concat(iterator.keys, request)},
		read: func(n *yamltree.Node) {
			if n.Get("request") != nil {
				l.forms.readKeys(n, "a feed of requests", request)
				l.file.Line.FromFile.Requests = true
				return
			}
			l.file.Line.Feed = make([]assemblyline.Iterator, len(n.OneOrMore()))
			for i, item := range n.OneOrMore() {
				l.forms.readKeys(item, "the feed", l.iteratorKeys(&l.file.Line.Feed[i]))
			}
		},
	}
}

func (l *loader) iteratorKeys(iterator *assemblyline.Iterator) []key {
	return []key{
		required(bind("iterate", &iterator.Connector, l.connectors.form(&iterator.Connector, new(assemblyline.Map)), "The source.")),
		bind("name", &iterator.Name, l.forms.text(), "The iterator's name, which `resume` and `delta` need."),
		l.maps.inputMapKey(&iterator.Map),
		l.hooksKey(&iterator.Hooks),
		l.resumeKey(&iterator.Resume),
		l.snapshotKey(&iterator.Delta),
		l.groupKey(&iterator.Group),
	}
}

func (l *loader) requestKeys(request *Request) []key {
	request.Method = http.MethodPost
	methods := []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete}
	return []key{
		bind("method", &request.Method, converted(word[string](l.forms, methods...), func(n *yamltree.Node, method string) string {
			method = strings.ToUpper(method)
			if !slices.Contains(methods, method) {
				l.check.Reject(n, "unknown method %q; %s", n.Text, suggest.Hint(method, methods))
			}
			return method
		}), "The method; POST by default."),
		required(bind("path", &request.Path, converted(l.forms.expanded(), func(n *yamltree.Node, path string) string {
			if !strings.HasPrefix(path, "/") {
				l.check.Reject(n, "path: must start with /")
			}
			return path
		}), "The path.")),
		bind("token", &request.Token, converted(l.forms.expanded(), func(n *yamltree.Node, token string) string {
			if token == "" {
				l.check.Reject(n, "token: is empty; leave the key out to ask for none")
			}
			return token
		}), "The bearer token that a request must bring."),
	}
}

func (l *loader) resumeKey(into **assemblyline.Resume) key {
	return bind("resume", into, optional(l.forms, func(resume *assemblyline.Resume) []key {
		return []key{l.maxDeletesKey(&resume.MaxDeletes)}
	}), "Reads only what no earlier run committed.")
}

func (l *loader) snapshotKey(into **assemblyline.Snapshot) key {
	return bind("delta", into, record(l.forms, func(snapshot *assemblyline.Snapshot) []key {
		return []key{
			required(bind("key", &snapshot.Key, l.forms.names(), "The attributes that identify an entry.")),
			bind("ignore", &snapshot.Ignore, l.forms.names(), "The attributes whose changes do not count."),
			bind("deletes", &snapshot.NoDeletes, l.forms.negated(), "`false` keeps quiet about entries that have gone."),
			bind("store", &snapshot.Store, l.code.expression(), "Keeps one snapshot for each of its values. A loop with `params` must give it."),
			l.maxDeletesKey(&snapshot.MaxDeletes),
		}
	}), "Passes on only the entries that changed since the last run, tagged `add`, `modify` or `delete`.")
}

func (l *loader) maxDeletesKey(into *string) key {
	return bind("maxDeletes", into, l.forms.text(), "Replaces the delete guard's bound: a number such as `50`, or a share such as `30%`.")
}

func (l *loader) openState(n *yamltree.Node, url string) state.Database {
	if n.Rejected {
		url = defaultState // so that the steps which need one add no faults of their own
	}
	if l.load.registry.State == nil {
		return state.Database{}
	}
	database, err := l.load.registry.State(url, l.file.Line.Dir)
	if err != nil {
		l.check.Reject(n, "state: %v", err)
	}
	return database
}

// checkKeep refuses 0s, which Go takes for the default.
func (l *loader) checkKeep(n *yamltree.Node, keep time.Duration) time.Duration {
	if keep == 0 && !n.Rejected {
		l.check.Reject(n, "keep: must be more than 0s")
	}
	return keep
}

// checkSchedule returns a cron line with its time zone.
func (l *loader) checkSchedule(n *yamltree.Node, text string) string {
	if strings.TrimSpace(text) == "" {
		return ""
	}
	if _, err := schedule.Parse(text); err != nil {
		l.check.Reject(n, `schedule: %v; write five fields such as "30 2 * * *", or "@every 5m"`, err)
	}
	return schedule.WithZone(text)
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
