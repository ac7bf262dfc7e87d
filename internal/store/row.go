package store

import (
	"encoding/binary"
	"errors"
)

const digestSize = 16

// Digest stands for a key or for an entry's content.
type Digest [digestSize]byte

// Row is one entry of a snapshot, or a change to one.
type Row struct {
	// ID is not negative.
	ID           int64
	Key, Content Digest
	// Linked means that the row's own entry in the target is among its claims.
	Linked bool
	// Data and Claims stay as they are stored if they are nil.
	Data   []byte
	Claims []Claim
	// Removed deletes the row.
	Removed bool
}

const (
	flagExists = 1 << iota
	flagLinked
)

func (r Row) flags() (flags byte) {
	if !r.Removed {
		flags = flagExists
	}
	if r.Linked {
		flags |= flagLinked
	}
	return flags
}

// appendSlot appends the row as a block of digests holds it: its flags, and its two digests.
func (r Row) appendSlot(out []byte) []byte {
	return append(append(append(out, r.flags()), r.Key[:]...), r.Content[:]...)
}

func parseSlot(id int64, slot []byte) Row {
	return Row{
		ID: id, Key: Digest(slot[1:]), Content: Digest(slot[1+digestSize:]), Removed: slot[0]&flagExists == 0, Linked: slot[0]&flagLinked != 0,
	}
}

// Append appends the whole row, for a temporary file.
func (r Row) Append(out []byte) []byte {
	return append(appendClaims(r.appendSlot(binary.BigEndian.AppendUint64(out, uint64(r.ID))), r.Claims), r.Data...)
}

// ParseRow reads what [Row.Append] wrote. The row shares nothing with data.
func ParseRow(data []byte) (Row, error) {
	const idSize = 8
	if len(data) > idSize+slotSize {
		row := parseSlot(int64(binary.BigEndian.Uint64(data)), data[idSize:])
		if claims, rest, ok := cutClaims(data[idSize+slotSize:]); ok {
			row.Claims, row.Data = claims, append([]byte(nil), rest...)
			return row, nil
		}
	}
	return Row{}, errors.New("a snapshot's row was damaged in a temporary file")
}
