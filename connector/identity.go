package connector

import (
	"context"
	"errors"
)

// Identifier is a [Conn] that can say where its entries live. Without it, each step stands alone.
type Identifier interface {
	// System is equal for all connections that reach the same set of entries, whatever part their settings
	// select: one table, one directory. It holds no secret.
	System() string
}

// Keyed is a [Conn] that knows what tells its entries apart. Without it, IDs are taken to last and no attribute to be unique.
type Keyed interface {
	// LastingIDs reports whether an entry keeps its ID until a write renames it, as a primary key does and a row's address
	// does not.
	LastingIDs(ctx context.Context) (bool, error)
	// Unique reports whether the system refuses a second entry with the same values of those attributes.
	Unique(ctx context.Context, attributes []string) (bool, error)
}

// ErrNoReference says that no one attribute tells a system's entries apart.
var ErrNoReference = errors.New("no one attribute identifies an entry")

// Referable is a [Conn] whose entries have an attribute by which others refer to them. Without it, a map's ref takes $dn or
// else id.
type Referable interface {
	// ReferenceAttribute names that attribute, such as a table's primary key. It returns "" if that is not known yet, as of a
	// table that is still to be created, and wraps [ErrNoReference] if there is none.
	ReferenceAttribute(ctx context.Context) (string, error)
}

// Widener is a [Conn] whose settings may select just some of its system's entries. Without it, the connection is taken to see all.
type Widener interface {
	// Widen returns the settings that reach every entry which may hold the attribute, wherever its values should not repeat: in
	// the whole table, or the whole naming context. It does no I/O.
	Widen(attribute string) Connector
}
