package sqlconn

import (
	"context"
	"fmt"
	"strings"

	"github.com/loopline/loopline/connector/sqlconn/internal/dialect"
	"github.com/loopline/loopline/connector/sqlconn/internal/schema"
)

func (c *conn) Unpredictable(ctx context.Context, link []string) (string, error) {
	loose := c.Dialect.Rules().InProcess
	if _, batches := c.Dialect.(dialect.Batcher); !batches && !loose {
		return c.Dialect.Rules().Name + " has no batches", nil
	}
	if c.config.Query != "" {
		return "it runs a query", nil
	}
	s, err := c.resolver.source(ctx)
	switch {
	case err != nil:
		return "", err
	case s.Missing:
		return "the table does not exist yet", nil
	case s.Unpredictable != "":
		return s.Unpredictable, nil
	case !s.Keyed && (len(link) > 0 || c.needsIDs()):
		return "the table has no primary key", nil
	case !s.RowLocal:
		return "where may depend on more than its row", nil
	case c.config.Limit > 0 || c.config.Offset > 0:
		return "it has a limit or an offset", nil
	}
	r, err := c.resolver.relations(ctx)
	if err != nil {
		return "", err
	}
	if r.Obstacle != "" {
		return r.Obstacle, nil
	}
	for _, relation := range r.All {
		if relation.Sequence && c.adds() {
			c.sequences.claim(relation.Name)
		}
	}
	var defaulted []string
	for _, name := range link {
		col, err := s.Column(name)
		switch {
		case err != nil:
			return "", err
		case col.Computed:
			return fmt.Sprintf("the server computes the column %q", col.Name), nil
		case !col.ComparesExactly() || loose && col.Kind != schema.KindText && col.Kind != schema.KindNumber:
			return fmt.Sprintf("only the server can compare values of the column %q", col.Name), nil
		case col.HasDefault:
			defaulted = append(defaulted, col.Name)
		}
	}
	return c.defaultConflict(defaulted), nil
}

// defaultConflict returns why lookups cannot be made ahead, or "": one step may add a row with a column's default
// while another step's link searches that column.
func (st *step) defaultConflict(defaulted []string) string {
	st.run.mu.Lock()
	defer st.run.mu.Unlock()
	table := st.tableKey()
	const reason = "a step may leave the linked column %q to its default"
	for _, name := range defaulted {
		for attributes, given := range st.run.adders[table] {
			own := st.adds() && attributes == strings.Join(st.env.Attributes, ",")
			if !own && !containsFold(given, name) {
				return fmt.Sprintf(reason, name)
			}
		}
		if !containsFold(st.run.predicted[table], name) {
			st.run.predicted[table] = append(st.run.predicted[table], name)
		}
	}
	for _, name := range st.run.predicted[table] {
		if st.adds() && !containsFold(st.env.Attributes, name) && !containsFold(defaulted, name) {
			return fmt.Sprintf(reason, name)
		}
	}
	return ""
}
