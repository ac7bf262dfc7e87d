package ldapconn

import (
	"context"
	"io"
	"slices"

	"github.com/loopline/loopline/internal/ability"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/ldapconn/internal/schema"
	"github.com/loopline/loopline/connector/ldapconn/internal/wire"
)

var (
	_ connector.WholeFinder = (*conn)(nil)
	_ ability.Twinner       = (*conn)(nil)
)

// Twin is the connection itself, whose searches each have a socket and change nothing in it.
func (c *conn) Twin() connector.Conn { return c }

func (c *conn) FindEvery(ctx context.Context, link []string, most int, visit func(connector.Record) error) (bool, error) {
	b, present := batch{conn: c, names: link}, ""
	for _, name := range link {
		a, err := c.schema.Attribute(name)
		if err != nil || a.ID == schema.DN || !a.Equality || c.config.Changes != "" {
			return false, err
		}
		b.attributes, present = append(b.attributes, a), present+"("+a.Wire+"=*)"
	}
	entries, err := c.Iterate(ctx)
	if err != nil {
		return false, err
	}
	defer entries.Close()
	lacking := 0
	for count := 0; ; count++ {
		record, err := entries.Next(ctx)
		if err == io.EOF { //nolint:errorlint // nothing else ends a whole reading
			break
		} else if err != nil || count == most {
			return false, err
		}
		if b.tagged(record.Entry) != "" {
			return false, nil
		}
		if slices.ContainsFunc(link, func(name string) bool { return record.Entry.Get(name).IsNull() }) {
			lacking++
		}
		if err := visit(record); err != nil {
			return false, err
		}
	}
	if lacking == 0 {
		return true, nil
	}
	// The server may match values that it does not show.
	lackingOnServer := 0
	err = c.pool.use(ctx, func(s *wire.Socket) error {
		lackingOnServer = 0
		return c.searcher.pages(ctx, s, c.searcher.search("(!(&"+present+"))", []string{noAttributes}), func(*wire.Entry) error {
			lackingOnServer++
			return nil
		})
	})
	return err == nil && lackingOnServer == lacking, err
}
