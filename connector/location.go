package connector

// Locator is a [Connector] that can say where its settings lead. Without it, all its settings together name the place.
type Locator interface {
	// Location does no I/O. A setting that params have yet to give counts as empty.
	Location() Location
}

// Location names what a connector reads or writes. State is stored under it, so it holds no credential and no Go name,
// and stays the same from one release to the next. Settings that only tune a connection are no part of it.
type Location struct {
	// Path is the file or folder on this machine, as the settings spell it. The engine sees through other spellings.
	Path string
	// System names the table, the directory or the API, and leaves out Path. The entries of one System have different IDs.
	// Both are empty for what has no name outside this process, such as a program's own *sql.DB.
	System string
	// Base names the part of the system that holds the entries, such as a branch of a directory.
	Base string
	// Selection has the other settings that decide what is read, such as a condition or a workbook's sheet.
	Selection string
}
