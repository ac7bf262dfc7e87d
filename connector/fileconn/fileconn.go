// Package fileconn is the connector "file": it reads and writes a file, standard input and output, or a program's
// own reader and writer, in the format of a parser.
package fileconn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/filesys"
	"github.com/loopline/loopline/internal/settings"
	"github.com/loopline/loopline/parsers"
)

const standardStream = "-"

var (
	_ connector.Connector     = Config{}
	_ connector.Checker       = Config{}
	_ connector.Describer     = Config{}
	_ connector.Locator       = Config{}
	_ connector.ModeChecker   = Config{}
	_ connector.NewsChecker   = Config{}
	_ connector.ParserChooser = Config{}

	_ connector.Iterable = (*conn)(nil)
	_ connector.Resumer  = (*conn)(nil)
	_ connector.Repeater = (*conn)(nil)
	_ connector.Finder   = (*conn)(nil)
	_ connector.Applier  = (*conn)(nil)
	_ connector.Stager   = (*conn)(nil)
	_ parsers.Columned   = (*conn)(nil)

	_ connector.Sizer   = (*iterator)(nil)
	_ parsers.Columned  = (*iterator)(nil)
	_ parsers.Delimited = (*iterator)(nil)

	_ connector.Flusher   = (*outputs)(nil)
	_ connector.Publisher = (*outputs)(nil)
	_ connector.Flusher   = (*stream)(nil)
	_ connector.Publisher = (*outcome)(nil)
)

// Config is the settings of a file connector.
type Config struct {
	FilePath     string         `setting:"filePath,need=source" doc:"The file to read or write, which may be sftp://user@host:port/path; - is standard input or output. A name may end in .gz, .zip, .pgp, .gpg or .asc."`
	Parser       parsers.Parser `setting:"parser" doc:"The format of the file; by default its extension tells."`
	Append       *bool          `setting:"append,tuning" default:"false" doc:"Write after what the file holds, instead of replacing it when the run ends."`
	MaxGzipRatio int            `setting:"maxGzipRatio,tuning" default:"300" doc:"How many times its packed size a file may unpack to, beyond the first 32 MiB; -1 for no limit."`
	Member       string         `setting:"member" doc:"Which files of a .zip to read, as a pattern such as *.csv; needed if it has several."`
	PGP          PGP            `setting:"pgp,tuning" doc:"The keys for a file whose name ends in .pgp, .gpg or .asc."`
	SFTP         filesys.SFTP   `setting:"sftp,tuning" doc:"How to reach the server of an sftp:// path."`

	// Reader is read instead of a file, and is not closed. FilePath, if set, names it in messages, and gives its extension.
	// If it is an [io.Seeker], progress has a fraction. If it is an [io.ReaderAt] too, as a file or an upload is, each reading
	// starts where it stands, and leaves it there. Any other serves for one run, and a preview uses it up as well.
	Reader io.Reader `setting:"-,need=source"`
	// Writer is written instead of a file, and is not closed. FilePath is as for Reader. Steps that write different sheets to it
	// make one workbook.
	Writer io.Writer `setting:"-,need=source"`
	// FS holds FilePath, instead of the machine's files. It cannot be written.
	FS fs.FS
	// ByExtension gives the parser when Parser is nil. Its keys are such as ".csv", and match in any letter case.
	ByExtension map[string]parsers.Parser
}

// Modes returns Iterate, Lookup, Add and Resume, less those that a stream or an FS cannot serve.
func (c Config) Modes() connector.Mode {
	const read = connector.Iterate | connector.Lookup
	switch {
	case c.Reader != nil && c.Writer != nil:
		return read | connector.Add
	case c.Reader != nil:
		return read
	case c.Writer != nil:
		return connector.Add
	case c.FilePath == standardStream:
		return read | connector.Add
	case c.FS != nil:
		return read | connector.Resume
	default:
		return read | connector.Add | connector.Resume
	}
}

// Traits says how the file is written, and whether it holds JSON lines.
func (c Config) Traits() connector.Traits {
	parser := c.withParser().Parser
	lines, ok := parser.(parsers.JSONLiner)
	single, mayBeSingle := parser.(parsers.SingleWriter)
	return connector.Traits{
		Local:       true,
		ReadsOnce:   c.readsStream() && c.section() == nil,
		MayReadOnce: c.Reader != nil && c.section() == nil,
		Replaces:    c.replaces(),
		Single:      mayBeSingle && single.WritesSingle(),
		Decrypts:    c.PGP.KeyFile != "" || c.PGP.Passphrase != "",
		Stages:      !c.writesStdout(),
		JSONLines:   ok && lines.IsJSONLines() && !c.packingOf(c.FilePath).has(zipLayer),
	}
}

// Location names the file by its path, and the part of it that is read by the parser's settings.
func (c Config) Location() connector.Location {
	var location connector.Location
	rest := c.withParser()
	switch {
	case c.Reader != nil || c.Writer != nil:
	case c.FS != nil && c.FilePath != "":
		rest.FilePath = path.Clean(c.FilePath)
	case c.writesStdout():
		location.System, rest.FilePath = "standard stream", ""
	case c.isRemote():
		location.System, rest.FilePath = filesys.Canonical(c.FilePath), ""
	default:
		location.Path, rest.FilePath = c.FilePath, ""
	}
	location.Selection = settings.Identity(rest)
	return location
}

// CheckNews refuses to replace a file by default, since the rows of earlier runs would be lost.
func (c Config) CheckNews(byParams []string) error {
	if c.Append != nil || !c.replaces() || slices.Contains(byParams, "filePath") || slices.Contains(byParams, "append") {
		return nil
	}
	return errors.New("say append: true, or append: false if that is meant")
}

// Check reports wrong and contradictory settings.
func (c Config) Check() error {
	if c.MaxGzipRatio < -1 {
		return errors.New("maxGzipRatio: it must be a positive number, or -1 for no limit")
	}
	if c.FS != nil && c.Reader != nil {
		return errors.New("give only one of FS and Reader")
	}
	if err := filesys.Check(c.FilePath); err != nil && c.isRemote() {
		return fmt.Errorf("filePath: %w", err)
	}
	if !doublestar.ValidatePattern(c.Member) {
		return fmt.Errorf("member: %q has a bracket or a brace that does not close, or ends in a backslash", c.Member)
	}
	return nil
}

// CheckMode reports packing that cannot be read or written with these settings, and a standard stream without a parser.
func (c Config) CheckMode(mode connector.Mode) error {
	packed := c.packingOf(c.FilePath)
	switch writes := mode.Has(connector.Add); {
	case c.FilePath == "" && c.Writer == nil:
		return nil
	case c.FilePath == standardStream && c.Parser == nil:
		return c.needsParser(c.FilePath)
	case writes && packed.has(zipLayer):
		return errors.New("filePath: a .zip can only be read; write a .gz instead")
	case writes && !packed.isWritable():
		return errors.New("filePath: a file is packed once and then encrypted once, as in a.csv.gz.pgp")
	case writes && packed.has(pgpLayer) && c.appends():
		return errors.New("append: an encrypted file cannot be appended to; give each run a file of its own")
	case writes:
		return c.checkEncrypting()
	case packed.has(pgpLayer):
		return c.PGP.checkReading()
	default:
		return nil
	}
}

// DefaultParser returns the parser for the file's extension. For a zip that is the extension of Member, and without
// one it is nil, since each member then picks its own.
func (c Config) DefaultParser() (parsers.Parser, error) {
	packed := c.packingOf(c.FilePath)
	if packed.has(zipLayer) {
		return c.parserFor(c.packingOf(c.Member).inner), nil
	}
	if parser := c.parserFor(packed.inner); parser != nil {
		return parser, nil
	}
	return nil, c.needsParser(c.FilePath)
}

func (c Config) parserFor(name string) parsers.Parser {
	for known, parser := range c.ByExtension {
		if strings.EqualFold(known, filepath.Ext(name)) {
			return parser
		}
	}
	return nil
}

func (c Config) needsParser(name string) error {
	if len(c.ByExtension) == 0 || name == "" || name == standardStream || filesys.Check(name) != nil {
		return errors.New("parser: it must be given, to say which format the data has")
	}
	return fmt.Errorf("parser: it must be given, since the name %s ends in none of %s",
		name, strings.Join(slices.Sorted(maps.Keys(c.ByExtension)), ", "))
}

// Open returns a connection. For Add it registers the file, so that a run that writes nothing leaves an empty document.
func (c Config) Open(ctx context.Context, env connector.Env) (connector.Conn, error) {
	if c.FilePath == "" && c.Reader == nil && c.Writer == nil {
		return nil, errors.New("filePath: it must be given")
	}
	if c.FilePath == "" && c.Reader != nil && c.Member != "" {
		return nil, errors.New("member: to read a Reader as a zip, give it a FilePath that ends in .zip")
	}
	if missing := env.Mode &^ c.Modes(); missing != 0 {
		return nil, fmt.Errorf("with these settings a file cannot %s, only %s", missing, c.Modes())
	}
	err := cmp.Or(c.Check(), c.CheckMode(env.Mode))
	if err == nil && c.Parser == nil {
		c.Parser, err = c.DefaultParser()
	}
	if err != nil {
		return nil, err
	}
	opened := &conn{config: c, env: env}
	if env.Mode.Has(connector.Add) && !env.DryRun {
		if err := opened.register(ctx); err != nil {
			return nil, err
		}
	}
	return opened, nil
}

func (c Config) isGzip() bool { return c.packingOf(c.FilePath).has(gzipLayer) }

func (c Config) isRemote() bool {
	return c.FS == nil && c.Reader == nil && c.Writer == nil && filesys.IsURL(c.FilePath)
}

func (c Config) readsStream() bool { return c.Reader != nil || c.FilePath == standardStream }

func (c Config) writesStream() bool { return c.Writer != nil || c.writesStdout() }

func (c Config) writesStdout() bool {
	return c.Writer == nil && (c.FilePath == standardStream || c.FilePath == "/dev/stdout")
}

func (c Config) appends() bool { return c.Append != nil && *c.Append }

func (c Config) replaces() bool {
	return c.Modes().Has(connector.Add) && !c.writesStream() && !c.appends() && c.FilePath != os.DevNull
}

// withParser names the default parser, if the path tells it.
func (c Config) withParser() Config {
	if c.Parser == nil {
		c.Parser, _ = c.DefaultParser() // Open reports that there is none
	}
	return c
}

// sourceName names what is read, in messages.
func (c Config) sourceName() string {
	if c.FilePath == standardStream {
		return "stdin"
	}
	return cmp.Or(c.FilePath, "input")
}

type conn struct {
	config Config
	env    connector.Env
	index  *index
	target target
	// secret means that what it writes holds secrets.
	secret bool
}

func (*conn) Close() error { return nil }

// identity tells a program's readers, writers and file systems apart, though not all can be compared.
func identity(object any) string { return fmt.Sprintf("%T %p", object, object) }

// sameParser also compares the printed settings, since DeepEqual holds a function to differ from itself.
func sameParser(a, b parsers.Parser) bool {
	return reflect.DeepEqual(a, b) || fmt.Sprintf("%#v", a) == fmt.Sprintf("%#v", b)
}
