package parsers

import "github.com/loopline/loopline/entry"

// Parted is a [Reader] whose document may have several tables, each with its own header, as a workbook's sheets are.
type Parted interface {
	// Part names the one that the last read was in, or is empty if only one is read. [Columned] then gives its columns.
	Part() string
}

// PartWriter is a [Parser] whose settings name one part of a document, so that several steps can each write their own.
type PartWriter interface {
	// PartName returns the name of the part, which ignores letter case.
	PartName() string
	// AddPart starts the part within the document of another writer, and fails if that is of another format. Closing the
	// document ends the part.
	AddPart(document Writer, options WriteOptions) (Writer, error)
}

// Verbatim is a [Reader] of a table that can say how its rows were written, so that they can go back to their sender.
type Verbatim interface {
	// Original returns the entry just read with each cell as it stood, or nil if the parser's settings change no cell.
	Original() *entry.Entry
}

// Delimited is a [Reader], or a connector's iterator, of a table whose cells a delimiter parts.
type Delimited interface {
	// Delimiter is called after the first read. It is empty if there is none.
	Delimiter() string
}

// SingleWriter is a [Parser] that can say whether a document that it writes takes only one entry.
type SingleWriter interface {
	WritesSingle() bool
}
