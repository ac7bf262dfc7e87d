package unit

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/loopline/loopline/connector"
)

// Transactions holds one fiber's transactions, and their savepoints. Its user counts the parts that may be undone alone as
// a depth, and a transaction gets a part's savepoint only when the part first uses it.
//
// One goroutine uses it at a time. The zero Transactions is empty and ready for use.
type Transactions struct {
	byKey map[string]*Tx
	all   []*Tx
}

// Tx is one transaction.
type Tx struct {
	connector.Transaction
	depth int
	// Commits counts the commits that it has made.
	Commits int
}

// Join returns the transaction for a key.
func (t *Transactions) Join(key string, open func() (connector.Transaction, error)) (*Tx, error) {
	if tx := t.byKey[key]; tx != nil {
		return tx, nil
	}
	opened, err := open()
	if err != nil {
		return nil, err
	}
	if t.byKey == nil {
		t.byKey = map[string]*Tx{}
	}
	tx := &Tx{Transaction: opened}
	t.byKey[key], t.all = tx, append(t.all, tx)
	return tx, nil
}

// Any reports whether anything has joined.
func (t *Transactions) Any() bool { return len(t.all) > 0 }

// All yields the transactions.
func (t *Transactions) All() iter.Seq[connector.Transaction] {
	return func(yield func(connector.Transaction) bool) {
		for _, tx := range t.all {
			if !yield(tx.Transaction) {
				return
			}
		}
	}
}

// Reach gives the transaction a savepoint for each part down to depth.
func (tx *Tx) Reach(ctx context.Context, depth int) error {
	for ; tx.depth < depth; tx.depth++ {
		if err := tx.Savepoint(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Keep ends the parts at depth and below it, and keeps their writes.
func (t *Transactions) Keep(ctx context.Context, depth int) error {
	return t.pop(ctx, depth, connector.Transaction.Release)
}

// Undo ends the parts at depth and below it, and drops their writes.
func (t *Transactions) Undo(ctx context.Context, depth int) error {
	return t.pop(ctx, depth, connector.Transaction.Undo)
}

func (t *Transactions) pop(ctx context.Context, depth int, end func(connector.Transaction, context.Context) error) error {
	var failed error
	for _, tx := range t.all {
		for ; tx.depth >= depth; tx.depth-- {
			if err := end(tx.Transaction, ctx); err != nil && failed == nil {
				failed = err
			}
		}
	}
	return failed
}

// Verify asks the transactions that the part at depth has used whether they would commit.
func (t *Transactions) Verify(ctx context.Context, depth int) error {
	for _, tx := range t.all {
		if tx.depth >= depth {
			if err := tx.Verify(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// Commit commits the transactions one after the other. If last is one of them it comes last, right after a call of before.
func (t *Transactions) Commit(ctx context.Context, last connector.Transaction, before func() error) error {
	at := slices.IndexFunc(t.all, func(tx *Tx) bool { return tx.Transaction == last })
	for i, tx := range t.all {
		if i != at {
			if err := tx.commit(ctx); err != nil {
				return err
			}
		}
	}
	if at < 0 {
		return nil
	}
	if err := before(); err != nil {
		return err
	}
	return t.all[at].commit(ctx)
}

func (tx *Tx) commit(ctx context.Context) error {
	tx.depth = 0
	if err := tx.Commit(ctx); err != nil {
		return err
	}
	tx.Commits++
	return nil
}

// Close drops what is not committed, and leaves t ready for new transactions.
func (t *Transactions) Close() error {
	var failures []error
	for _, tx := range slices.Backward(t.all) {
		failures = append(failures, tx.Close())
	}
	*t = Transactions{}
	return errors.Join(failures...)
}
