// Package linefile builds an [assemblyline.Line] from a YAML file whose expressions and hooks are JavaScript.
//
// It knows no connector or parser: a [Registry] names those that a file may use, and cmd.Builtins returns the one that
// the loopline command has.
package linefile

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"os"

	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/assemblyline/linefile/internal/yamltree"
	"github.com/loopline/loopline/assemblyline/state"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/filesys"
	"github.com/loopline/loopline/hooks/js"
	"github.com/loopline/loopline/parsers"
)

// Registry holds all that line files can name.
type Registry struct {
	// Connectors and Parsers hold a prototype for each type name. A file's settings are applied over a copy of it, so
	// a prototype can fill the fields that only Go can set.
	Connectors map[string]connector.Connector
	Parsers    map[string]parsers.Parser
	// Functions and Constants are added to scripts, under names that may be dotted.
	Functions map[string]js.Function
	Constants map[string]entry.Value
	// State returns the database that a "state" URL names, without opening it. A relative path in the URL starts at
	// dir. If State is nil, lines have no state.
	State func(url, dir string) (state.Database, error)
	// SFTP lets move steps reach sftp:// paths. Connectors have their own.
	SFTP filesys.Client
}

// Options are the choices for loading one file.
type Options struct {
	// Set overrides variables that the file declares. Each text is read as the type of the variable's default.
	Set map[string]string
	// Inputs is Set for the values of a caller who is trusted less than the line. They are escaped in URLs and DNs, and cannot
	// lead a path out of its folder. Only the variables that the file lists under inputs can be set this way.
	Inputs map[string]string
	// LookupEnv answers ${NAME} where NAME is no variable. By default it is [os.LookupEnv].
	LookupEnv func(name string) (string, bool)
	// Placeholders loads a line without its secrets, to look at it or to replace its connectors. An unset ${NAME} is
	// then no fault, and no ${file:PATH} is read: each stays as it is written, and a setting that has one is left out.
	Placeholders bool
}

// File is a line file that has no faults.
type File struct {
	Line        *assemblyline.Line
	Description string
	// Schedule is a cron line that names its time zone, or empty.
	Schedule string
	// Inputs lists the variables that whoever starts a run is asked for.
	Inputs []string
	// Request is set if HTTP requests feed the line, which then has no Feed.
	Request *Request
	// Connectors holds the file's named connectors.
	Connectors map[string]connector.Connector
	// Paths lists the file itself, and then the script files and line files that it names, by their absolute paths.
	Paths []string
	// Digest changes when the text of any of those files does.
	Digest string
}

// Request says which HTTP requests feed a line.
type Request struct {
	// Method is in capitals; POST by default.
	Method string
	Path   string
	// Token is the bearer token that a request must bring, or empty.
	Token string
}

// Load reads and checks a line file, and opens nothing that it names but scripts and other line files. If the file is
// wrong, the error is a [report.Faults] that gives the place of each fault.
func (r Registry) Load(path string, options Options) (*File, error) {
	if options.LookupEnv == nil {
		options.LookupEnv = os.LookupEnv
	}
	all := &load{
		registry: r, check: yamltree.NewChecker(path), lookupEnv: options.LookupEnv, placeholders: options.Placeholders,
		digest: sha256.New(), uses: map[*connector.Connector]string{},
		filters: map[string]string{}, hostChoosers: map[*yamltree.Node]string{},
	}
	l, err := all.open(path, nil)
	if err != nil {
		return nil, err
	}
	l.vars.overrides, l.vars.inputs = map[string]string{}, options.Inputs
	maps.Copy(l.vars.overrides, options.Set)
	maps.Copy(l.vars.overrides, options.Inputs)
	if l.readFile() && !all.check.IsOverBudget() {
		all.check.Place(l.doc.Root, l.file.Line.Check())
	}
	if faults := all.check.Faults(); len(faults) > 0 {
		return nil, faults
	}
	l.file.Line.FromFile.Uses, l.file.Line.FromFile.Filters = all.uses, all.filters
	l.file.Line.Secrets = all.check.Secrets
	l.file.Paths, l.file.Digest = all.paths, hex.EncodeToString(all.digest.Sum(nil))
	return &l.file, nil
}
