package ldapconn

import (
	"cmp"
	"context"
	"log/slog"
	"slices"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/ldapconn/internal/schema"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/parsers"
)

// conn is one step's view of a directory. It holds no socket.
type conn struct {
	config   Config
	env      connector.Env
	log      *slog.Logger
	pool     *pool
	schema   *schema.Schema
	readings *readings
	system   string
	baseID   string
	view     *view
	rules    map[string]connector.Rule

	searcher *searcher
	planner  planner
	writer   *writer

	// missesMemberOf is set for a change feed that uses a memberOf whose changes the server does not announce.
	missesMemberOf bool
}

var (
	_ connector.Iterable     = (*conn)(nil)
	_ connector.Resumer      = (*conn)(nil)
	_ connector.Finder       = (*conn)(nil)
	_ connector.BatchFinder  = (*conn)(nil)
	_ connector.Applier      = (*conn)(nil)
	_ connector.BatchApplier = (*conn)(nil)
	_ connector.Predictor    = (*conn)(nil)
	_ connector.Identifier   = (*conn)(nil)
	_ connector.Keyed        = (*conn)(nil)
	_ connector.Tree         = (*conn)(nil)
	_ connector.Comparer     = (*conn)(nil)
	_ parsers.Columned       = (*conn)(nil)
)

// maxRules bounds the rules kept for a source whose entries all bring other names.
const maxRules = 1024

func open(ctx context.Context, config Config, env connector.Env) (connector.Conn, error) {
	p, err := sharePool(config, env)
	if err != nil {
		return nil, err
	}
	if err := p.learn(ctx); err != nil {
		return nil, err
	}
	c := &conn{config: config, env: env, log: cmp.Or(env.Logger, slog.New(slog.DiscardHandler)), pool: p, schema: p.facts.schema}
	c.baseID = c.schema.ID(config.Base)
	c.system = config.system()
	c.readings, err = connector.Share(env, "ldap readings "+c.system, func() (*readings, error) { return &readings{}, nil })
	if err != nil {
		return nil, err
	}
	c.searcher = &searcher{config: config, pool: p, schema: c.schema, baseID: c.baseID, notWhole: env.NotWhole}
	if c.searcher.witness, err = shareWitness(config, env); err != nil {
		return nil, err
	}
	if c.view, err = c.stepView(); err != nil {
		return nil, err
	}
	c.planner = planner{schema: c.schema, mapped: env.Attributes}
	c.writer = &writer{planner: c.planner, pool: p, readings: c.readings, searcher: c.searcher, view: c.view}
	c.missesMemberOf = config.Changes != "" && c.usesUnannouncedMemberOf()
	if _, found := p.facts.bases.Load(c.baseID); !found && config.Base != "" {
		if _, err := p.readEntry(ctx, config.Base, anyEntry, noAttributes); err != nil {
			return nil, c.searcher.explainSearch(err)
		}
		p.facts.bases.Store(c.baseID, true)
	}
	if err := c.searcher.checkFilter(ctx); err != nil {
		return nil, err
	}
	return c, nil
}

func (c *conn) Close() error { return nil }

func (c *conn) System() string { return c.system }

func (c *conn) Base() string { return c.baseID }

func (c *conn) Parent(id string) string { return schema.Parent(id) }

func (*conn) LastingIDs(context.Context) (bool, error) { return true, nil }

// Unique does not know of the constraints that an administrator has added, which a server does not publish.
func (c *conn) Unique(_ context.Context, attributes []string) (bool, error) {
	unique := []string{schema.DN, "entrydn", "entryuuid"}
	if c.schema.Vendor == schema.ActiveDirectory {
		unique = []string{schema.DN, "distinguishedname", "objectguid", "objectsid", "samaccountname"}
	}
	return slices.ContainsFunc(attributes, func(name string) bool {
		a, err := c.schema.Attribute(name)
		return err == nil && slices.Contains(unique, a.ID)
	}), nil
}

// Columns is known when the settings or the step name the attributes. Those that the schema lacks are not among them.
func (c *conn) Columns() []string {
	if c.view.open {
		return slices.Clone(c.view.columns)
	}
	return slices.Clone(c.view.names)
}

func (c *conn) Rule(_ context.Context, name string) (connector.Rule, error) {
	if rule, known := c.rules[name]; known {
		return rule, nil
	}
	a, err := c.schema.Attribute(name)
	if err != nil {
		return connector.Rule{}, err
	}
	if c.rules == nil || len(c.rules) >= maxRules {
		c.rules = map[string]connector.Rule{}
	}
	c.rules[name] = c.newRule(a)
	return c.rules[name], nil
}

func (c *conn) newRule(a schema.Attribute) connector.Rule {
	rule := connector.Rule{
		Hold: func(value entry.Value) (entry.Value, error) {
			raw, err := a.Encode(value)
			if raw == "" {
				return entry.Value{}, err
			}
			return a.Value(raw), nil
		},
		Key:       func(value entry.Value) string { return a.Key(schema.Raw(value)) },
		Distinct:  true,
		KeepsCase: a.KeepsCase(),
		// Other servers list the superclasses of the classes that they were given.
		Additive:  a.ID == "objectclass" && c.schema.Vendor != schema.OpenLDAP,
		WriteOnly: a.WriteOnly(),
		Renames:   a.ID == schema.DN,
		Secret:    a.Secret(),
	}
	if a.Expires() {
		rule.Unset = func(value entry.Value) bool { return schema.IsNever(schema.Raw(value)) }
	}
	if a.ID != schema.DN {
		rule.Keeps = func(current, wanted *entry.Entry, value entry.Value) bool {
			name, err := c.planner.parseName(cmp.Or(wanted.String(schema.DN), current.String(schema.DN)))
			return err == nil && name.uses(a, schema.Raw(value))
		}
	}
	return rule
}
