// Package dirconn is the connector "directory": it gives one entry for each file in a folder, with the attributes
// path, name, size and modified, and can move each file once its cycle has ended.
package dirconn

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/filesys"
	"github.com/loopline/loopline/internal/settings"
	"github.com/loopline/loopline/parsers"
)

var (
	_ connector.Connector = Config{}
	_ connector.Checker   = Config{}
	_ connector.Describer = Config{}
	_ connector.Locator   = Config{}

	_ connector.Iterable = (*conn)(nil)
	_ connector.Resumer  = (*conn)(nil)
	_ connector.Repeater = (*conn)(nil)
	_ parsers.Columned   = (*conn)(nil)

	_ connector.Sizer  = (*iterator)(nil)
	_ parsers.Columned = (*iterator)(nil)
)

// Config is the settings of a directory connector.
type Config struct {
	Path          string `setting:"path,need=source" doc:"The folder to list, which may be sftp://user@host:port/path."`
	Pattern       string `setting:"pattern" default:"*" doc:"Which files to give, relative to the folder: * stands for part of a name, ** for any depth of folders, and {a,b} for either."`
	CaseSensitive bool   `setting:"caseSensitive" doc:"The pattern minds letter case."`
	MoveTo        string `setting:"moveTo,tuning" doc:"The folder that a file is moved to after its cycle commits."`
	MoveFailedTo  string `setting:"moveFailedTo,tuning" doc:"The folder that a file is moved to after its cycle fails."`

	Settle time.Duration `setting:"settle,tuning" doc:"A file that has changed within this time stays for the next run."`
	SFTP   filesys.SFTP  `setting:"sftp,tuning" doc:"How to reach the server of an sftp:// path."`

	// FS is listed instead of the machine's files. Its files cannot be moved.
	FS fs.FS `setting:"-,need=source"`
}

// Modes returns Iterate and Resume.
func (Config) Modes() connector.Mode { return connector.Iterate | connector.Resume }

// Traits says whether reading takes files out of the folder.
func (c Config) Traits() connector.Traits {
	return connector.Traits{Consumes: c.moves(), Local: true, OffersAgain: true}
}

func (c Config) moves() bool { return c.MoveTo != "" || c.MoveFailedTo != "" }

// Location names the folder by its path, and the files in it by the pattern.
func (c Config) Location() connector.Location {
	if c.FS != nil {
		c.Path = path.Clean(c.Path)
		return connector.Location{Selection: settings.Identity(c)}
	}
	rest := c
	rest.Path = ""
	if filesys.IsURL(c.Path) {
		return connector.Location{System: filesys.Canonical(c.Path), Selection: settings.Identity(rest)}
	}
	return connector.Location{Path: c.Path, Selection: settings.Identity(rest)}
}

// Check reports a wrong pattern, and moves that cannot work.
func (c Config) Check() error {
	var faults []error
	if !doublestar.ValidatePattern(c.Pattern) {
		faults = append(faults, fmt.Errorf("pattern: %q has a bracket or a brace that does not close, or ends in a backslash", c.Pattern))
	} else if parts := strings.Split(c.Pattern, "/"); len(parts) > 1 && parts[0] == "" || slices.Contains(parts, "..") {
		faults = append(faults, fmt.Errorf("pattern: %q leaves the folder; put that part in path", c.Pattern))
	}
	if c.Settle < 0 {
		faults = append(faults, errors.New("settle: it must not be negative"))
	}
	if err := filesys.Check(c.Path); err != nil {
		faults = append(faults, fmt.Errorf("path: %w", err))
	}
	for _, target := range [][2]string{{"moveTo", c.MoveTo}, {"moveFailedTo", c.MoveFailedTo}} {
		switch setting, folder := target[0], target[1]; {
		case folder == "":
		case filesys.Check(folder) != nil:
			faults = append(faults, fmt.Errorf("%s: %w", setting, filesys.Check(folder)))
		case c.FS != nil:
			faults = append(faults, fmt.Errorf("%s: the files of an fs.FS cannot be moved", setting))
		case c.Path != "" && filepath.Clean(folder) == filepath.Clean(c.Path):
			faults = append(faults, fmt.Errorf("%s: it must be another folder than path", setting))
		}
	}
	return errors.Join(faults...)
}

// Open returns a connection. The folder is listed at the start of each reading.
func (c Config) Open(_ context.Context, env connector.Env) (connector.Conn, error) {
	if c.Path == "" && c.FS == nil {
		return nil, errors.New("path: it must be given")
	}
	if err := c.Check(); err != nil {
		return nil, err
	}
	return &conn{config: c, env: env}, nil
}
