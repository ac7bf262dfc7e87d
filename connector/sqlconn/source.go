package sqlconn

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/sqlconn/internal/dialect"
	"github.com/loopline/loopline/connector/sqlconn/internal/schema"
	"github.com/loopline/loopline/internal/sqltx"
)

// resolver finds out what a connection reads, and remembers that until the schema changes.
type resolver struct {
	*step
	// resolved holds for one generation of the schema.
	resolved   *dialect.Source
	generation int64
	related    *related
}

// source returns what the connection reads. If its table is missing, that is an error unless a step will create it.
func (r *resolver) source(ctx context.Context) (*dialect.Source, error) {
	// Another fiber or process may have created the table meanwhile.
	if r.resolved != nil && r.resolved.Missing && !r.env.DryRun {
		r.resolved = nil
	}
	s, err := r.lastSource(ctx)
	if err != nil || !s.Missing || r.config.Create && r.config.Table != "" {
		return s, err
	}
	r.run.mu.Lock()
	defer r.run.mu.Unlock()
	switch {
	case r.config.Table != "" && r.run.willCreate[r.tableKey()]:
		return s, nil
	case r.Tx.Pool().Missing():
		return nil, r.Tx.Pool().ErrMissing()
	}
	return nil, fmt.Errorf("the table %q does not exist; create: true on a step that writes makes it", r.config.Table)
}

// lastSource does no I/O unless the fiber has changed the schema.
func (r *resolver) lastSource(ctx context.Context) (*dialect.Source, error) {
	if generation := r.Tx.Generation(); r.resolved == nil || r.generation != generation {
		resolved, err := r.resolve(ctx)
		if err != nil {
			return nil, err
		}
		r.resolved, r.generation = resolved, generation
	}
	return r.resolved, nil
}

func (r *resolver) resolve(ctx context.Context) (*dialect.Source, error) {
	s := &dialect.Source{Where: "TRUE", RowLocal: true, Query: r.config.Table == ""}
	var names []string
	var err error
	switch {
	case r.config.Table != "":
		if s.Table, err = r.describe(ctx); err != nil || s.Missing {
			return s, err
		}
		s.From = s.Quoted
	case r.Tx.Pool().Missing():
		s.Table = &schema.Table{Missing: true}
		return s, nil
	default:
		query, err := r.template("query", r.config.Query)
		if err != nil {
			return nil, err
		}
		if verb := query.verb(); !dialect.OneOf(verb, "select", "values", "table") {
			return nil, fmt.Errorf("query: only a SELECT can be read; a call step runs %s", strings.ToUpper(verb))
		}
		text := query.render(r.Dialect, &names)
		if traits := r.Dialect.Traits(); traits.DropsInnerOrder && query.has("order") && !query.has("limit", "offset", "fetch", "for", "lock") {
			text += traits.NoLimit
		}
		s.From = "(" + text + ") AS query"
	}
	if strings.TrimSpace(r.config.Where) != "" {
		where, err := r.template("where", r.config.Where)
		if err != nil {
			return nil, err
		}
		s.Where, s.RowLocal = "("+where.render(r.Dialect, &names)+")", where.isRowLocal()
	}
	probe := "SELECT * FROM " + s.From + " WHERE " + s.Where + " LIMIT 0"
	if s.Args, err = r.bind(ctx, probe, names, r.config.Args.Lookup); err != nil {
		return nil, err
	}
	if s.Table == nil {
		s.Table, err = sqltx.Cached(r.Tx, "query "+probe, func() (*schema.Table, error) { return r.describeQuery(ctx, probe, s.Args) })
		if err != nil {
			return nil, fmt.Errorf("query: %w", err)
		}
	}
	wanted := r.env.Attributes
	// A cursor's ties are told apart by all their columns.
	if r.env.Mode&^(connector.Iterate|connector.Lookup|connector.Pages) != 0 || r.config.Cursor != "" || slices.Contains(wanted, "*") {
		wanted = nil
	}
	s.Selection, _ = sqltx.Cached(r.Tx, fmt.Sprintf("selection %p %t %q", s.Table, wanted == nil, wanted), func() (*schema.Selection, error) {
		return schema.NewSelection(s.Table, wanted), nil
	})
	return s, setOrder(s, r.config.OrderBy)
}

var orderTerm = regexp.MustCompile(`(?is)^\s*(.*?)((?:\s+(?:asc|desc))?(?:\s+nulls\s+(?:first|last))?)\s*$`)

func setOrder(s *dialect.Source, orderBy string) error {
	for more := strings.TrimSpace(orderBy) != ""; more; {
		var term string
		term, orderBy, more = dialect.CutOutside(orderBy, ',')
		parts := orderTerm.FindStringSubmatch(term)
		col, err := s.Column(dialect.Unquote(parts[1]))
		if err != nil {
			return fmt.Errorf("orderBy: %w; to sort by an expression, select it in a query", err)
		}
		s.Order = append(s.Order, col.SortTerm()+parts[2])
	}
	if !s.View {
		for _, col := range s.Key {
			s.Order = append(s.Order, col.Quoted)
		}
	}
	return nil
}
