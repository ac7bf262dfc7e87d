package unit

import (
	"slices"

	"github.com/loopline/loopline/connector"
)

// Host is what one connection sees of the run. It notes the transactions that the connection joins.
type Host struct {
	Resources    *Resources
	Transactions *Transactions
	Joined       []*Tx
}

var _ connector.Host = (*Host)(nil)

func (h *Host) Share(key string, open func() (connector.Resource, error)) (connector.Resource, error) {
	return h.Resources.Share(key, open)
}

func (h *Host) Join(key string, open func() (connector.Transaction, error)) (connector.Transaction, error) {
	tx, err := h.Transactions.Join(key, open)
	if err != nil {
		return nil, err
	}
	if !slices.Contains(h.Joined, tx) {
		h.Joined = append(h.Joined, tx)
	}
	return tx.Transaction, nil
}
