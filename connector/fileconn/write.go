package fileconn

import (
	"context"
	"errors"
	"io/fs"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/ability"
)

var (
	// errEnded is from a target whose document has ended. A server keeps connections from one document to the next.
	errEnded   = errors.New("the output is already closed")
	errOnlyAdd = errors.New("a file can only be added to, by a connection opened for that")
)

// target is a document that is being written: a file or a stream.
type target interface {
	connector.Sink
	// stage checks an entry that is to be written or dropped later.
	stage(e *entry.Entry) error
	// add checks an entry and writes it.
	add(e *entry.Entry) error
}

func (c *conn) register(ctx context.Context) error {
	keys, err := c.config.writingKeys(c.env)
	if err != nil {
		return err
	}
	var registered target
	if c.config.writesStream() {
		registered, err = c.registerStream(keys)
	} else {
		registered, err = c.registerFile(ctx, keys)
	}
	if err == nil {
		c.target = registered
	}
	return err
}

// offer gives an entry to the target, or to its successor if its document has ended.
func (c *conn) offer(ctx context.Context, e *entry.Entry, take func(target, *entry.Entry) error) error {
	if c.target == nil {
		return errOnlyAdd
	}
	if err := c.give(e, take); !errors.Is(err, errEnded) {
		return err
	}
	if err := c.register(ctx); err != nil {
		return err
	}
	return c.give(e, take)
}

func (c *conn) give(e *entry.Entry, take func(target, *entry.Entry) error) error {
	if file, ok := c.target.(interface{ markSecret() }); ok && c.secret {
		file.markSecret()
	}
	return take(c.target, e)
}

var _ ability.Concealer = (*conn)(nil)

func (c *conn) Conceal() { c.secret = true }

var _ ability.Forgoer = (*conn)(nil)

func (c *conn) Forgo() {
	switch target := c.target.(type) {
	case fileSink:
		target.file.forgo()
	case *part:
		target.file.forgo()
	}
}

var _ ability.Replacer = (*conn)(nil)

func (c *conn) Exists(ctx context.Context) (bool, error) {
	_, _, err := c.stat(ctx)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

func (c *conn) Stage(ctx context.Context, e *entry.Entry) (connector.Sink, error) {
	if err := c.offer(ctx, e, target.stage); err != nil {
		return nil, err
	}
	return c.target, nil
}

func (c *conn) Apply(ctx context.Context, change connector.Change) (connector.Record, error) {
	if change.Operation != entry.Add {
		return connector.Record{}, errOnlyAdd
	}
	if err := c.offer(ctx, change.Entry, target.add); err != nil || !change.Reply {
		return connector.Record{}, err
	}
	return connector.Record{Entry: change.Entry.Clone()}, nil
}
