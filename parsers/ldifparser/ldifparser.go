// Package ldifparser reads and writes LDIF (RFC 2849), with its change records.
//
// The DN is the attribute $dn. A change record is an entry with an [entry.Operation]. In one tagged
// [entry.Modify], an attribute replaces the target's values, and clears them if it is null; NAME;x-add adds
// values, NAME;x-delete removes them, and $newdn is the DN that the entry is renamed or moved to.
package ldifparser

import (
	"io"

	"github.com/loopline/loopline/parsers"
	"github.com/loopline/loopline/parsers/internal/textio"
)

const (
	dnName       = "$dn"
	newDNName    = "$newdn"
	addOption    = ";x-add"
	deleteOption = ";x-delete"
)

// Config is the ldif format.
type Config struct {
	Encoding      string `setting:"encoding" default:"utf-8" doc:"The character set, such as windows-1252. A byte-order mark wins over it."`
	MaxRecordSize int    `setting:"maxRecordSize,tuning" default:"16777216" doc:"The largest record to read, in bytes."`
}

// Check reports wrong settings.
func (c Config) Check() error { return textio.Check(c.Encoding, c.MaxRecordSize) }

// NewReader starts reading records.
func (c Config) NewReader(r io.Reader) (parsers.Reader, error) {
	text, err := textio.NewReader(r, c.Encoding, c.MaxRecordSize)
	if err != nil {
		return nil, err
	}
	return &reader{text: text}, nil
}

// NewWriter starts a file, or goes on after the existing records.
func (c Config) NewWriter(w io.Writer, options parsers.WriteOptions) (parsers.Writer, error) {
	out, err := textio.NewWriter(w, c.Encoding, options.Existing, nil)
	if err != nil {
		return nil, err
	}
	if options.Existing == nil {
		err = out.WriteLine([]byte("version: 1"))
	}
	return &writer{out: out}, err
}

// isAttributeName reports whether the text is a name or an OID, with any options.
func isAttributeName(name string) bool {
	for i := range len(name) {
		char := name[i]
		alphanumeric := char|0x20 >= 'a' && char|0x20 <= 'z' || char >= '0' && char <= '9'
		// Servers allow _ in names, and Active Directory has options such as range=0-*.
		punctuation := char == '-' || char == '.' || char == ';' || char == '_' || char == '=' || char == '*'
		if !alphanumeric && (i == 0 || !punctuation) {
			return false
		}
	}
	return name != ""
}

// MediaType returns the name of the format in HTTP.
func (Config) MediaType() string { return "text/plain" }
