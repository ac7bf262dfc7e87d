package sqlconn

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
)

// pages is one reading that is handed out in pages. A query for each page would miss or repeat rows, if they tie in
// orderBy or change in between.
type pages struct {
	*iterator
	execution string
	// offset is that of the next page.
	offset int
}

func (c *conn) Page(ctx context.Context, page connector.Page) ([]*entry.Entry, error) {
	return c.reader.page(ctx, page)
}

func (r *reader) page(ctx context.Context, page connector.Page) ([]*entry.Entry, error) {
	if r.pages == nil || r.pages.execution != page.Execution || r.pages.offset > page.Offset {
		if err := r.startPages(ctx, page.Execution); err != nil {
			return nil, err
		}
	}
	var entries []*entry.Entry
	for len(entries) < page.Limit {
		record, err := r.pages.Next(ctx)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if r.pages.offset >= page.Offset {
			entries = append(entries, record.Entry)
		}
		r.pages.offset++
	}
	return entries, nil
}

func (r *reader) startPages(ctx context.Context, execution string) error {
	s, err := r.resolver.source(ctx)
	if err != nil {
		return err
	}
	if !s.Missing && !s.Keyed && r.config.OrderBy == "" {
		return fmt.Errorf("pages need a stable order, and %s has no primary key; set orderBy", s.Label)
	}
	if err := r.closePages(); err != nil {
		return err
	}
	it, err := r.iterateAll(ctx, s)
	if err == nil {
		r.pages = &pages{iterator: it, execution: execution}
	}
	return err
}

func (r *reader) closePages() error {
	open := r.pages
	if open == nil {
		return nil
	}
	r.pages = nil
	return open.Close()
}
