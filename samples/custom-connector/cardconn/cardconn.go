// Package cardconn keeps entries in a folder, one file each, in the format of any parser.
package cardconn

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/parsers"
)

// Config is the connector's settings. The tags are all that line files, checks and the JSON Schema need.
type Config struct {
	Path   string         `setting:"path,required" doc:"The folder that holds the cards."`
	Key    string         `setting:"key,required" doc:"The attribute that names a card's file."`
	Parser parsers.Parser `setting:"parser,required" doc:"The format of a card."`
}

// Modes returns what a folder of cards can do.
func (Config) Modes() connector.Mode {
	return connector.Iterate | connector.Lookup | connector.Add | connector.Update | connector.Delete
}

var _ connector.Locator = Config{}

// Location lets a line's state know the folder however its path is spelt.
func (c Config) Location() connector.Location { return connector.Location{Path: c.Path} }

// Open refuses a missing folder, which must not pass for an empty one.
func (c Config) Open(_ context.Context, env connector.Env) (connector.Conn, error) {
	folder, err := filepath.Abs(env.Path(c.Path))
	if err == nil {
		_, err = os.Stat(folder)
	}
	if err != nil {
		return nil, err
	}
	return &conn{Config: c, folder: folder}, nil
}

type conn struct {
	Config
	folder string
}

var _ interface {
	connector.Iterable
	connector.Finder
	connector.Applier
	connector.Identifier
	connector.Keyed
} = (*conn)(nil)

func (c *conn) Close() error { return nil }

// System keeps one step's prune from deleting what another step wrote to the same folder.
func (c *conn) System() string { return "cards " + c.folder }

// LastingIDs is true, since a card keeps the name of its file.
func (*conn) LastingIDs(context.Context) (bool, error) { return true, nil }

// Unique is false even for the key: two threads may both find a card missing, and write it.
func (*conn) Unique(context.Context, []string) (bool, error) { return false, nil }

func (c *conn) Iterate(context.Context) (connector.Iterator, error) {
	files, err := os.ReadDir(c.folder)
	var names []string
	for _, file := range files {
		if filepath.Ext(file.Name()) == extension {
			names = append(names, file.Name())
		}
	}
	return &iterator{conn: c, names: names}, err
}

type iterator struct {
	*conn
	names []string
}

func (it *iterator) Next(ctx context.Context) (connector.Record, error) {
	if err := ctx.Err(); err != nil {
		return connector.Record{}, err
	}
	if len(it.names) == 0 {
		return connector.Record{}, io.EOF
	}
	name := it.names[0]
	it.names = it.names[1:]
	return it.read(name)
}

// Find opens the one card that a link names by its key, and else reads them all.
func (c *conn) Find(ctx context.Context, link connector.Link) (found []connector.Record, err error) {
	var cards connector.Iterator
	if first := link[0][0]; len(link) == 1 && first.Attribute == c.Key && first.Operator == connector.Equals && first.Values.Len() == 1 {
		cards = &iterator{conn: c, names: []string{fileName(first.Values.At(0).String())}}
	} else if cards, err = c.Iterate(ctx); err != nil {
		return nil, err
	}
	for {
		switch card, err := cards.Next(ctx); {
		case errors.Is(err, io.EOF):
			return found, nil
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return nil, err
		case link.Matches(card.Entry):
			found = append(found, card)
		}
	}
}
