package parsers

// Parted is a [Reader] whose document may have several tables, each with its own header, as a workbook's sheets are.
type Parted interface {
	// Part names the one that the last read was in, or is empty if only one is read. [Columned] then gives its columns.
	Part() string
	// Parts names all that the reads have come to, the empty ones too. It is nil if only one is read.
	Parts() []string
}

// PartWriter is a [Parser] whose settings name one part of a document, so that several steps can each write their own.
type PartWriter interface {
	// PartName returns the name of the part, which ignores letter case.
	PartName() string
	// CheckPartName reports a name that no written part can have.
	CheckPartName() error
	// AddPart starts the part within the document of another writer, and fails if that is of another format. Closing the
	// document ends the part.
	AddPart(document Writer, options WriteOptions) (Writer, error)
}
