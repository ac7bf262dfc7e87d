package program

import (
	"path/filepath"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/internal/move"
	"github.com/loopline/loopline/internal/settings"
)

// Target is where a connector's settings lead. It is the engine's one idea of "the same target" or "the same source".
type Target struct {
	// Location's Path counts from the line's folder, unless it was written as an absolute path that lies outside.
	connector.Location
	// File is the one name that all the spellings of Path have, as of now.
	File string
}

// Locate returns where a step's settings lead.
func (l *Line) Locate(s *Step, c connector.Connector) Target {
	locator, ok := c.(connector.Locator)
	if !ok {
		return Target{Location: connector.Location{Base: settings.Identity(c)}}
	}
	location := locator.Location()
	location.System = l.withoutSecrets(location.System)
	if location.Path != "" {
		location.Path = l.portable(location.Path, s.Home.Dir)
	}
	return l.Relocate(location)
}

// Relocate returns where a location that was stored leads now.
func (l *Line) Relocate(location connector.Location) Target {
	if location.Path == "" {
		return Target{Location: location}
	}
	return Target{location, l.RealPath(location.Path)}
}

// RealPath returns the one name of a path that starts at the line's folder.
func (l *Line) RealPath(path string) string {
	return move.RealPath(connector.Env{Dir: l.Root.Home.Dir}.Path(path))
}

// portable spells a path that starts at dir so that it stays right when the line's folder is moved.
func (l *Line) portable(path, dir string) string {
	absolute := connector.Env{Dir: dir}.Path(path)
	absolute, err := filepath.Abs(absolute)
	if err != nil {
		return path
	}
	folder, _ := filepath.Abs(l.Root.Home.Dir) // it has just worked
	for _, start := range []string{folder, move.RealPath(folder)} {
		if relative, err := filepath.Rel(start, absolute); err == nil && (filepath.IsLocal(relative) || !filepath.IsAbs(path)) {
			return filepath.ToSlash(relative)
		}
	}
	return absolute
}

// IsNamed reports whether the system has a name that lasts from one run to the next.
func (t Target) IsNamed() bool { return t.File != "" || t.System != "" }

// SamePlace reports whether two targets hold the same entries, whichever of them their settings select.
func (t Target) SamePlace(other Target) bool {
	return t.File == other.File && t.System == other.System && t.Base == other.Base
}

// Same reports whether two targets give the same entries.
func (t Target) Same(other Target) bool { return t.SamePlace(other) && t.Selection == other.Selection }
