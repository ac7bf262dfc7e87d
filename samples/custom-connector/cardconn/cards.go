package cardconn

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/parsers"
)

const extension = ".card"

// fileName escapes the key, so that no key can leave the folder.
func fileName(key string) string { return url.QueryEscape(key) + extension }

func (c *conn) read(name string) (connector.Record, error) {
	card := connector.Record{ID: name, Place: connector.Place{Source: filepath.Join(c.Path, name)}}
	data, err := os.ReadFile(filepath.Join(c.folder, name))
	if err != nil {
		return card, err
	}
	reader, err := c.Parser.NewReader(bytes.NewReader(data))
	if err != nil {
		return card, err
	}
	if card.Entry, card.Place.Line, err = reader.Read(); errors.Is(err, io.EOF) {
		err = parsers.BadRecordf("", "the card is empty") // io.EOF would say that the whole folder was read
	}
	return card, err
}

// Apply only carries a change out. The engine has worked it out, and never calls this in a dry run.
func (c *conn) Apply(_ context.Context, change connector.Change) (connector.Record, error) {
	switch change.Operation {
	case entry.Add:
		key := change.Entry.String(c.Key)
		if key == "" {
			return connector.Record{}, fmt.Errorf("the entry has no %s to name its card", c.Key)
		}
		if _, err := os.Stat(filepath.Join(c.folder, fileName(key))); err == nil {
			return connector.Record{}, fmt.Errorf("there is a card for %q already", key)
		}
		return c.write(fileName(key), change.Entry.Clone())
	case entry.Modify:
		e := change.Target.Entry.Clone()
		for _, edit := range change.Edits {
			e.Set(edit.Name, edit.New)
		}
		if e.String(c.Key) != change.Target.Entry.String(c.Key) {
			return connector.Record{}, fmt.Errorf("the %s of a card cannot change", c.Key)
		}
		return c.write(change.Target.ID, e)
	default:
		err := os.Remove(filepath.Join(c.folder, change.Target.ID))
		if errors.Is(err, fs.ErrNotExist) {
			err = &connector.Gone{Err: err}
		}
		return connector.Record{}, err
	}
}

// write replaces a card whole, so that a reader never sees half of one.
func (c *conn) write(name string, e *entry.Entry) (connector.Record, error) {
	var data bytes.Buffer
	writer, err := c.Parser.NewWriter(&data, parsers.WriteOptions{Single: true})
	if err == nil {
		err = errors.Join(writer.Write(e), writer.Close())
	}
	path := filepath.Join(c.folder, name)
	if err == nil {
		err = os.WriteFile(path+".new", data.Bytes(), 0o666)
	}
	if err == nil {
		err = os.Rename(path+".new", path)
	}
	return connector.Record{ID: name, Entry: e}, err
}
