package dirconn

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/witness"
)

// markFormat starts each mark. A mark's key is the file's relative name, and its value goes on with the size and
// the time of change.
const markFormat = "1 "

func markOf(info fs.FileInfo) []byte {
	return fmt.Appendf(nil, "%s%d %d.%09d", markFormat, info.Size(), info.ModTime().Unix(), info.ModTime().Nanosecond())
}

type conn struct {
	config Config
	env    connector.Env
}

func (*conn) Close() error { return nil }

func (c *conn) Repeatable() bool { return !c.config.moves() && c.config.Settle == 0 }

func (*conn) Columns() []string { return []string{"path", "name", "size", "modified"} }

func (c *conn) Iterate(ctx context.Context) (connector.Iterator, error) {
	it, err := c.start(ctx)
	if err != nil {
		return nil, err
	}
	return it, nil
}

func (c *conn) start(ctx context.Context) (*iterator, error) {
	files, err := witness.Of(c.env)
	if err != nil {
		return nil, err
	}
	resolved, err := c.resolve(ctx)
	if err != nil {
		return nil, err
	}
	names, err := resolved.list(ctx)
	if err != nil {
		return nil, err
	}
	return &iterator{folders: resolved, witness: files, names: names, layout: entry.NewLayout(c.Columns()...)}, nil
}

func (c *conn) Resume(ctx context.Context, from connector.Position) (connector.Iterator, error) {
	it, err := c.start(ctx)
	if err != nil {
		return nil, err
	}
	it.resumes, it.marks = true, from.Marks
	for _, name := range slices.Sorted(maps.Keys(from.Marks)) {
		if !bytes.HasPrefix(from.Marks[name], []byte(markFormat)) {
			return nil, errors.New("the stored position has a format that this release does not know; upgrade, or reset the step's state")
		}
		// A folder that is suddenly empty may be a share that is not mounted, whose files will be back.
		if _, there := slices.BinarySearch(it.names, name); !there && (len(it.names) > 0 || c.config.MoveTo != "") {
			it.gone = append(it.gone, connector.Mark{Key: name})
		}
	}
	return it, nil
}
