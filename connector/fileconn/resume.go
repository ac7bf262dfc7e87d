package fileconn

import (
	"context"
	"errors"
	"io"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/internal/resume"
	"github.com/loopline/loopline/parsers"
)

func (c *conn) Resume(ctx context.Context, from connector.Position) (connector.Iterator, error) {
	if c.config.readsStream() {
		return nil, errors.New("resume needs a file, since a stream cannot be read again")
	}
	env := c.env
	env.InfersDeletes = false // growth is ordinary here, so no witness watches the file
	unwatched := &conn{config: c.config, env: env}
	if packed := c.config.packingOf(c.config.FilePath); packed.has(zipLayer) || packed.has(pgpLayer) {
		return resume.Start(ctx, unwatched, from) // it is read only once it is whole
	}
	return resume.StartFile(ctx, resumedFile{unwatched}, from)
}

// resumedFile is a connection as package resume needs it.
type resumedFile struct{ conn *conn }

func (f resumedFile) Iterate(ctx context.Context, taken io.Writer) (connector.Iterator, error) {
	return f.conn.iterate(ctx, taken)
}

func (f resumedFile) Open(ctx context.Context) (io.ReadCloser, error) {
	it, err := f.conn.openBytes(ctx)
	if err != nil {
		return nil, err
	}
	return struct {
		io.Reader
		io.Closer
	}{it.content.Reader, it}, nil
}

func (f resumedFile) Parser() parsers.Parser { return f.conn.adapt(f.conn.config.Parser, false) }

func (f resumedFile) Finished(place connector.Place) {
	if logger := f.conn.env.Logger; logger != nil {
		logger.Warn(place.String() + " was unfinished when an earlier run read it, and now comes again; check what that run made of it")
	}
}
