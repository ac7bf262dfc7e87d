package fileconn

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/internal/resume"
	"github.com/loopline/loopline/filesys"
	"github.com/loopline/loopline/internal/witness"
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

// EndsUnfinished goes by whether the file is being written, since many a whole file lacks its last line end.
func (f resumedFile) EndsUnfinished(reading connector.Iterator) bool {
	it := reading.(*iterator)
	file, local := it.source.file.(*os.File)
	if !local || it.content.whole == nil || it.parted != nil { // a packed file or a workbook shows by itself that it is cut
		return false
	}
	tail := make([]byte, min(it.source.size, 2)) // a line end in UTF-16
	if _, err := file.ReadAt(tail, it.source.size-int64(len(tail))); err != nil {
		return false // the reading meets the same fault
	}
	if text := bytes.TrimRight(tail, "\x00"); bytes.HasSuffix(text, []byte("\n")) || bytes.HasSuffix(text, []byte("\r")) {
		return false
	}
	if witness.IsOpenForWriting(filesys.Local(file.Name())) {
		return true
	}
	now, err := file.Stat()
	return err == nil && now.Size() != it.source.size
}

func (f resumedFile) Left(place connector.Place) {
	if logger := f.conn.env.Logger; logger != nil {
		logger.Info(place.String() + " is still being written, so it waits for the next run")
	}
}
