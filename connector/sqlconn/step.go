package sqlconn

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/sqlconn/internal/dialect"
	"github.com/loopline/loopline/connector/sqlconn/internal/schema"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/sqltx"
)

// step is what a connection's parts share: the step's settings and its transaction. It does not change once it is open.
type step struct {
	dialect.Session
	config Config
	env    connector.Env
	run    *runState
}

func (st *step) adds() bool { return st.env.Mode&(connector.Add|connector.Update) != 0 }

// needsIDs reports whether the step must know which rows it wrote.
func (st *step) needsIDs() bool { return st.env.Mode&(connector.Update|connector.Delete) != 0 }

func (st *step) tableKey() string {
	_, name := st.Dialect.SplitTable(st.config.Table)
	return strings.ToLower(name)
}

func (st *step) template(setting, text string) (*template, error) {
	t, err := sqltx.Cached(st.Tx, "template "+text, func() (*template, error) { return parseTemplate(text, st.Dialect) })
	if err != nil {
		return nil, fmt.Errorf("%s: %w", setting, err)
	}
	if t.several && (st.env.Mode != connector.Call || t.verb() != "create") {
		return nil, fmt.Errorf("%s: it must be one statement", setting)
	}
	return t, nil
}

// bind returns the values for a statement's names, each read as the type that the database expects there.
func (st *step) bind(ctx context.Context, text string, names []string, lookup func(string) (entry.Value, bool)) ([]any, error) {
	if len(names) == 0 {
		return nil, nil
	}
	columns, err := sqltx.Cached(st.Tx, fmt.Sprintf("parameters %q %s", names, text), func() ([]*schema.Column, error) {
		columns, err := st.Dialect.Parameters(ctx, &st.Session, text, names)
		for _, col := range columns {
			col.NotNull = true
		}
		return columns, err
	})
	if err != nil {
		return nil, err
	}
	args := make([]any, len(names))
	for i, col := range columns {
		value, ok := lookup(col.Name)
		if !ok {
			return nil, fmt.Errorf("the SQL uses :%s, and neither args nor a call's map gives it", col.Name)
		}
		if value, err = col.HoldAll(value); err != nil {
			return nil, fmt.Errorf(":%s: %w", col.Name, err.(schema.Refusal).Err) //nolint:errorlint // HoldAll gives nothing else
		}
		args[i] = col.Param(value)
	}
	return args, nil
}

func (st *step) records(ctx context.Context, s *schema.Selection, statement sqltx.Statement) ([]connector.Record, error) {
	var records []connector.Record
	err := st.Tx.Read(ctx, statement, schema.EachRow(len(s.Read), func(cells []any) (bool, error) {
		records = append(records, s.Record(cells))
		return true, nil
	}))
	if err != nil {
		return nil, err
	}
	return records, nil
}

// runState is what a run's steps need to know of each other, by table.
type runState struct {
	mu sync.Mutex
	// willCreate are the tables that some step creates when it first adds.
	willCreate map[string]bool
	// adders are the attribute lists of the steps that add, and predicted the links that are looked up ahead.
	adders    map[string]map[string][]string
	predicted map[string][]string
	// sequenceUsers has the one connection that adds with each sequence, or nil if there are several.
	sequenceUsers map[string]*sequences
	// undoable says, for each table that was asked about, whether it has transactions.
	undoable sync.Map
}

func newRunState() *runState {
	return &runState{willCreate: map[string]bool{}, adders: map[string]map[string][]string{}, predicted: map[string][]string{}, sequenceUsers: map[string]*sequences{}}
}

func (*runState) Close() error { return nil }

// noteAdds tells the run's other steps that this one adds to its table, and with which attributes.
func (st *step) noteAdds() {
	st.run.mu.Lock()
	defer st.run.mu.Unlock()
	table := st.tableKey()
	st.run.willCreate[table] = st.run.willCreate[table] || st.config.Create
	if st.run.adders[table] == nil {
		st.run.adders[table] = map[string][]string{}
	}
	st.run.adders[table][strings.Join(st.env.Attributes, ",")] = st.env.Attributes
}

// containsFold reports whether a name is among the others, in any letter case.
func containsFold(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}
