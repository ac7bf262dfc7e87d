package sqlconn

import (
	"context"
	"errors"
	"math"
	"strings"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/sqlconn/internal/dialect"
	"github.com/loopline/loopline/internal/witness"
	"github.com/loopline/loopline/parsers"
)

// conn implements the connector's interfaces with its parts.
type conn struct {
	*step
	resolver  *resolver
	comparer  *comparer
	reader    *reader
	writer    *writer
	sequences *sequences
	// call is nil until the first call.
	call *call
}

var (
	_ connector.Iterable     = (*conn)(nil)
	_ connector.Resumer      = (*conn)(nil)
	_ connector.Pager        = (*conn)(nil)
	_ connector.Finder       = (*conn)(nil)
	_ connector.BatchFinder  = (*conn)(nil)
	_ connector.Applier      = (*conn)(nil)
	_ connector.BatchApplier = (*conn)(nil)
	_ connector.Caller       = (*conn)(nil)
	_ connector.Predictor    = (*conn)(nil)
	_ connector.Identifier   = (*conn)(nil)
	_ connector.Keyed        = (*conn)(nil)
	_ connector.Comparer     = (*conn)(nil)
	_ parsers.Columned       = (*conn)(nil)
)

func open(ctx context.Context, config Config, env connector.Env, db Database) (connector.Conn, error) {
	st := &step{config: config, env: env, Session: dialect.Session{Dialect: dialect.Of(db), Timeout: config.Timeout}}
	if err := st.join(ctx, db); err != nil {
		return nil, err
	}
	st.Tx.KeepIsolation()
	reasons, err := shareWitness(config, env)
	if err != nil {
		return nil, err
	}
	if st.adds() {
		st.noteAdds()
	}
	return newConn(&resolver{step: st}, reasons), nil
}

func newConn(r *resolver, reasons *witness.Reasons) *conn {
	return &conn{
		step:      r.step,
		resolver:  r,
		comparer:  &comparer{step: r.step, resolver: r},
		reader:    &reader{step: r.step, resolver: r, witness: reasons},
		writer:    &writer{step: r.step, resolver: r},
		sequences: &sequences{step: r.step},
	}
}

func (c *conn) Close() error {
	if c.env.Feed {
		return errors.Join(c.reader.closePages(), c.Tx.Close())
	}
	return c.reader.closePages()
}

func (c *conn) System() string {
	name := "query " + c.config.Query
	if c.config.Table != "" {
		name = "table " + strings.ToLower(c.config.Table)
		if s, err := c.resolver.lastSource(context.Background()); err == nil {
			name = "table " + strings.ToLower(s.Quoted)
		}
	}
	return c.Tx.Pool().Identity + " " + name
}

func (c *conn) Columns() []string {
	if c.env.Mode == connector.Call {
		return nil
	}
	s, err := c.resolver.lastSource(context.Background())
	if err != nil || s.Missing {
		return nil
	}
	return s.Readable()
}

func (c *conn) Rule(ctx context.Context, attribute string) (connector.Rule, error) {
	return c.comparer.rule(ctx, attribute)
}

// shareWitness returns nil unless the step reads a source with a limit. A limit on a lookup or a target cannot cause a wrong delete.
func shareWitness(config Config, env connector.Env) (*witness.Reasons, error) {
	isSource := env.Mode&(connector.Lookup|connector.Add|connector.Update|connector.Delete|connector.Call) == 0
	if !env.InfersDeletes || !isSource || config.Limit == 0 || config.Limit == math.MaxInt {
		return nil, nil
	}
	return connector.Share(env, "sql witness", func() (*witness.Reasons, error) { return &witness.Reasons{}, nil })
}
