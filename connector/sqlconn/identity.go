package sqlconn

import (
	"context"
	"fmt"

	"github.com/loopline/loopline/connector"
)

var (
	_ connector.Referable = (*conn)(nil)
	_ connector.Widener   = (*conn)(nil)
)

func (c *conn) ReferenceAttribute(ctx context.Context) (string, error) {
	s, err := c.resolver.source(ctx)
	switch {
	case err != nil || s.Missing:
		return "", err
	case !s.Keyed || len(s.Key) != 1:
		return "", fmt.Errorf("%s has no primary key of one column, so %w", s.Label, connector.ErrNoReference)
	default:
		return s.Key[0].Name, nil
	}
}

func (c *conn) Widen(string) connector.Connector {
	wide := c.config
	wide.Where, wide.OrderBy, wide.Limit, wide.Offset = "", "", 0, 0
	if wide.Query == "" {
		wide.Args = nil
	}
	return wide
}
