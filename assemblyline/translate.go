package assemblyline

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/loopline/loopline/assemblyline/internal/code"
	"github.com/loopline/loopline/assemblyline/internal/diff"
	"github.com/loopline/loopline/assemblyline/internal/mapping"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/internal/convert"
	"github.com/loopline/loopline/internal/redact"
	"github.com/loopline/loopline/internal/scripting"
	"github.com/loopline/loopline/internal/scripting/specialize"
	"github.com/loopline/loopline/internal/suggest"
)

const (
	defaultCommitEvery = 1000
	defaultCommitAfter = time.Second
	// maxNesting bounds steps within steps, far above what anyone writes, so that a step that holds itself is a fault.
	maxNesting = 500
)

// translator turns the description of one step into the engine's form, and notes what is wrong with its parts.
type translator struct {
	*program.Faults
	path []string
	home *program.Home
	// callers are the lines whose steps enclose this one, and outer those steps.
	callers []*Line
	outer   []Step
}

func (l *Line) compile() (*program.Line, error) {
	t := &translator{Faults: &program.Faults{}, home: l.home(), callers: []*Line{l}}
	compiled := &program.Line{
		Name: cmp.Or(l.Name, "line"), State: l.State, Requests: l.FromFile.Requests, MaxErrors: l.Errors.Max, Rejects: l.Errors.Rejects, Report: l.Errors.Report,
		CommitEvery: cmp.Or(l.Commit.Every, defaultCommitEvery), CommitAfter: cmp.Or(l.Commit.Within, defaultCommitAfter),
		Root: &program.Step{Verb: program.Root, Home: t.home, Body: t.steps(l.Flow, "flow"), Hooks: t.hooks(l.Hooks)},
	}
	compiled.JournalKeep, compiled.JournalsDecrypted = t.journalKeep(l), l.Journal != nil && l.Journal.KeepDecrypted
	t.atLeast(l.Commit.Every, 0, "commit", "every")
	t.atLeast(int(l.Commit.Within), 0, "commit", "within")
	t.atLeast(l.Errors.Max, -1, "errors", "max")
	for i, iterator := range l.Feed {
		at := t.at("feed", strconv.Itoa(i))
		s := at.connected(program.Iterate, iterator.Name, iterator.Connector, nil, iterator.Hooks)
		s.Path, s.Home, s.Map = at.path, t.home, at.mapOrAll(iterator.Map, hooks.RootConn)
		at.grouping(s, iterator.Group, iterator.Delta)
		at.remembering(s, iterator.Resume, iterator.Delta)
		compiled.Feed = append(compiled.Feed, s)
		if l.Name == "" && (iterator.Resume != nil || iterator.Delta != nil) {
			t.fault("a line that stores state needs a name", "name")
		}
	}
	if compiled.Compile(t.Faults); t.List != nil {
		return nil, t.List
	}
	if l.Guard.check(compiled, t.Faults); t.List != nil {
		return nil, t.List
	}
	return compiled, nil
}

func (l *Line) home() *program.Home {
	secrets := slices.Clone(l.Secrets)
	for name, value := range l.Vars {
		secrets = redact.GatherNamed(secrets, name, value)
	}
	return &program.Home{
		Dir: l.Dir, Vars: l.Vars, Parsers: l.Parsers, Secrets: secrets, Filters: l.FromFile.Filters, Definitions: l.FromFile.Definitions,
	}
}

func (t *translator) at(keys ...string) *translator {
	inner := *t
	inner.path = program.At(t.path, keys...)
	return &inner
}

func (t *translator) fault(message string, keys ...string) {
	t.Add(program.At(t.path, keys...), "%s", message)
}

func (t *translator) atLeast(n, least int, keys ...string) {
	if n < least {
		t.fault(keys[len(keys)-1]+" cannot be less than "+strconv.Itoa(least), keys...)
	}
}

func oneOf[T ~string](t *translator, key string, value T, valid ...T) T {
	if value == "" {
		return valid[0]
	}
	if !slices.Contains(valid, value) {
		names := make([]string, len(valid))
		for i, name := range valid {
			names[i] = string(name)
		}
		t.fault("there is no "+key+" "+strconv.Quote(string(value))+": "+suggest.Hint(string(value), names), key)
	}
	return value
}

func (t *translator) steps(steps []Step, keys ...string) []*program.Step {
	var translated []*program.Step
	for i, step := range steps {
		at := t.at(append(keys, strconv.Itoa(i))...)
		inner, off := step, false
		for wrapper, ok := inner.(disabled); ok; wrapper, ok = inner.(disabled) {
			inner, off = wrapper.Step, true
		}
		switch {
		case inner == nil || reflect.ValueOf(inner).IsZero():
			at.fault("the step is missing")
		case slices.Contains(t.outer, inner) || len(t.outer) > maxNesting:
			at.fault("the step holds itself, or steps nest more than " + strconv.Itoa(maxNesting) + " deep")
		default:
			at.outer = append(slices.Clip(t.outer), inner)
			s := inner.translate(at)
			s.Path, s.Home, s.Disabled = at.path, t.home, off
			translated = append(translated, s)
		}
	}
	return translated
}

func (t *translator) hooks(set hooks.Set) map[hooks.Point]*program.Hook {
	if len(set) == 0 {
		return nil
	}
	translated := map[hooks.Point]*program.Hook{}
	for _, point := range slices.Sorted(maps.Keys(set)) {
		translated[point] = t.hook(set[point], "hooks", string(point))
	}
	return translated
}

func (t *translator) hook(hook hooks.Hook, keys ...string) *program.Hook {
	if steps, ok := hook.(stepList); ok {
		return &program.Hook{Steps: t.steps(steps, keys...)}
	}
	if function, isFunc := hook.(hooks.Func); hook == nil || isFunc && function == nil {
		t.fault("the code is missing", keys...)
		return &program.Hook{}
	}
	return &program.Hook{Code: hook, Usage: code.OfHook(hook)}
}

// needed translates an expression that must be there.
func (t *translator) needed(expr hooks.Expr, keys ...string) *mapping.Source {
	if expr == nil {
		t.fault("the expression is missing", keys...)
		expr = hooks.Work()
	}
	return mapping.NewSource(expr)
}

// connected starts a step that has a connector.
func (t *translator) connected(verb program.Verb, name string, c connector.Connector, params Map, set hooks.Set) *program.Step {
	if c == nil {
		t.fault("the connector is missing", verb.String())
	}
	s := &program.Step{Verb: verb, Name: name, Connector: c, Hooks: t.hooks(set)}
	if len(params) > 0 {
		s.Params = t.mapping(params, hooks.RootWork, "params")
	}
	return s
}

// mapOrAll translates a step's main map, which copies everything if there is none.
func (t *translator) mapOrAll(items Map, root hooks.Root) *mapping.Map {
	if items == nil {
		items = Map{{To: mapping.All}}
	}
	return t.mapping(items, root, "map")
}

// mapping translates the map under a key. Its copies read the entry that root names.
func (t *translator) mapping(items Map, root hooks.Root, keys ...string) *mapping.Map {
	if items == nil {
		return nil
	}
	var translated []*mapping.Item
	var names []string
	caseCounts := keys[0] == "locals"
	for _, item := range items {
		at := t.at(append(keys, item.To)...)
		switch {
		case item.To == "":
			at.fault("a map item needs the name of what it sets")
		case slices.Contains(names, item.To) || !caseCounts && code.HasName(names, item.To):
			at.fault(item.To + " is set twice: names ignore letter case")
		case item.To == mapping.All && (caseCounts || keys[0] == "params" || keys[0] == "forEach" || keys[0] == "prune"):
			at.fault(`"*" has no meaning in ` + keys[0])
		case item.misplacedSupply(keys[0]) != "":
			at.fault("unique, sequence, ref and gather go with one attribute in the map of add, update or delta", item.misplacedSupply(keys[0]))
		case item.When != nil && (item.To == mapping.All || caseCounts || keys[0] == "params" || keys[0] == "forEach"):
			at.fault(`when goes with an item that sets one attribute: here, write a condition into the expression`, "when")
		default:
			names, translated = append(names, item.To), append(translated, at.item(item, root, syntaxOf(item.To, keys[0] == "params")))
		}
	}
	return mapping.New(root, translated...)
}

// syntaxOf returns the syntax of an attribute or of a connector's setting, if it has one.
func syntaxOf(name string, isSetting bool) specialize.Syntax {
	if strings.EqualFold(name, "$dn") {
		return specialize.SyntaxDN
	}
	if !isSetting {
		return ""
	}
	return map[string]specialize.Syntax{
		"base": specialize.SyntaxDN, "binddn": specialize.SyntaxDN, "filter": specialize.SyntaxFilter, "url": specialize.SyntaxURL,
		"filepath": specialize.SyntaxPath, "path": specialize.SyntaxPath, "moveto": specialize.SyntaxPath,
	}[strings.ToLower(name)]
}

func (t *translator) item(item Item, root hooks.Root, syntax specialize.Syntax) *mapping.Item {
	translated := &mapping.Item{
		To: item.To, Except: item.Except, Default: item.Default, Required: item.Required,
		Optional: item.Optional || item.Default.Kind() != entry.KindNull,
		Policy:   diff.Policy(oneOf(t, "policy", item.Policy, PolicyForce, PolicyKeep, PolicyMerge, PolicyCreate, PolicyGather)),
	}
	translated.Insists = item.Policy == PolicyForce || item.When != nil
	if item.To == mapping.All {
		if item.Convert != nil {
			t.fault(`Convert does not go with the item "*"`)
		}
		return translated
	}
	if item.Except != nil {
		t.fault(`except goes with the item "*"`, "except")
	}
	item = t.ownSource(item)
	if item.source != "" && item.From == nil {
		if root == mapping.RootItem {
			root = hooks.RootWork
		}
		item.From = hooks.Reference{Root: root, Path: []string{item.source}}
	}
	translated.When = mapping.NewSource(item.When)
	purpose := specialize.Purpose{Exact: item.As == "decimal" || item.As == "int", Float: item.As == "float", Scale: item.Scale, Syntax: syntax}
	if purpose.Exact || purpose.Float {
		purpose.Format = item.Format
		if item.Format == "" {
			translated.Unformatted = convert.Kind(item.As)
		}
	}
	translated.From = t.needed(specialize.Expr(item.From, purpose))
	if item.As != "" || item.Format != "" || item.Zone != "" || item.Scale != nil {
		var err error
		if translated.Convert, translated.Conversion, err = item.conversion(); err != nil {
			key, _, _ := strings.Cut(err.Error(), ":")
			t.fault(err.Error(), key)
		} else if converted, err := translated.Convert(item.Default); err == nil && !converted.IsNull() {
			translated.Default = converted // one that does not convert, such as "unknown", is meant as written
		}
	}
	if item.Convert != nil {
		translated.Convert = convert.Then(translated.Convert, item.Convert)
	} else if item.As != "" {
		translated.Kind = convert.Kind(item.As)
	} else if analyzer, ok := item.From.(scripting.Analyzer); ok && analyzer.Analysis().Kind != entry.KindList {
		translated.Kind = analyzer.Analysis().Kind
	}
	t.supplied(item, translated)
	return translated
}

// conversion returns what As, Format, Zone and Scale do, and their spelling. State holds a digest of that, so it must not change.
func (item Item) conversion() (conversion func(entry.Value) (entry.Value, error), spelling string, err error) {
	spelling = fmt.Sprintf("%q %q %q", item.As, item.Format, item.Zone)
	if conversion, err = convert.New(item.As, item.Format, item.Zone); err != nil || item.Scale == nil {
		return conversion, spelling, err
	}
	conversion, err = convert.Rounding(item.As, item.Format, *item.Scale)
	return conversion, spelling + " " + strconv.Itoa(*item.Scale), err
}

func (t *translator) link(link Link) *mapping.Link {
	if len(link) == 0 || slices.ContainsFunc(link, func(group []Criterion) bool { return len(group) == 0 }) {
		t.fault("the step needs a link that says which entry is meant, such as link: {id: work.id}", "link")
	}
	return t.linkAt(link, "link")
}

func (t *translator) linkAt(link Link, key string) *mapping.Link {
	groups := make([][]mapping.Criterion, len(link))
	for i, group := range link {
		for _, criterion := range group {
			at := t.at(key, criterion.Attribute)
			if len(link) > 1 {
				at = t.at(key, strconv.Itoa(i), criterion.Attribute)
			}
			operator := oneOf(at, "operator", criterion.Operator, connector.Equals, connector.NotEquals, connector.Less, connector.LessOrEqual,
				connector.Greater, connector.GreaterOrEqual, connector.Contains, connector.StartsWith, connector.EndsWith)
			value := specialize.Expr(criterion.Value, specialize.Purpose{Syntax: syntaxOf(criterion.Attribute, false)})
			groups[i] = append(groups[i], mapping.Criterion{Attribute: criterion.Attribute, Operator: operator, From: at.needed(value)})
		}
	}
	return mapping.NewLink(groups)
}

func (t *translator) guard(maxDeletes, key string) program.MaxDeletes {
	guard, err := program.ParseMaxDeletes(maxDeletes)
	if err != nil {
		t.fault(err.Error(), key, "maxDeletes")
	}
	return guard
}

// remembering adds an iterator's resume and delta.
func (t *translator) remembering(s *program.Step, resume *Resume, snapshot *Snapshot) {
	if resume != nil {
		s.Resume = new(t.guard(resume.MaxDeletes, "resume"))
	}
	if snapshot == nil {
		return
	}
	if len(snapshot.Key) == 0 {
		t.fault("delta needs key: the attribute, or the list of them, that identifies an entry", "delta")
	}
	for _, name := range snapshot.Key {
		if targets := s.Map.Targets(); !s.Map.Whole && !code.HasName(targets, name) {
			t.fault("the map does not set the key "+strconv.Quote(name)+": "+suggest.Hint(name, targets), "delta", "key")
		}
	}
	s.Snapshot = &program.Snapshot{
		Key: snapshot.Key, Ignore: snapshot.Ignore, Deletes: !snapshot.NoDeletes, Store: mapping.NewSource(snapshot.Store),
		MaxDeletes: t.guard(snapshot.MaxDeletes, "delta"),
	}
}
