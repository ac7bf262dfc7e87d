package connectortest

import (
	"slices"
	"strings"
	"unicode"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/settings"
)

func checkSettings(s *system) {
	if s.connector.Modes() == 0 {
		s.Error("the connector claims no mode")
	}
	if checker, ok := s.connector.(connector.Checker); ok {
		s.must(checker.Check())
	}
}

// checkModeChecker asks little, since a Subject need not have the settings for each mode.
func checkModeChecker(s *system) {
	checker := optional[connector.ModeChecker](s, s.connector)
	var err error
	for _, mode := range s.modes(connector.Iterate, connector.Iterate|connector.Resume, connector.Lookup, connector.Add,
		connector.Update, connector.Delete, connector.Call, connector.Pages) {
		if err = checker.CheckMode(mode); err == nil {
			return
		}
	}
	s.Errorf("CheckMode refuses every mode: %v", err)
}

func checkNewsChecker(s *system) {
	checker := optional[connector.NewsChecker](s, s.connector)
	if err := checker.CheckNews(settings.Names(settings.Fields(s.connector))); err != nil {
		s.Errorf("CheckNews refuses though params give every setting: %v", err)
	}
}

func checkParserChooser(s *system) {
	if parser, err := optional[connector.ParserChooser](s, s.connector).DefaultParser(); parser == nil && err == nil {
		s.Error("DefaultParser gives neither a parser nor an error")
	}
}

func checkTraits(s *system) {
	traits := optional[connector.Describer](s, s.connector).Traits()
	if traits.Filter != "" {
		if _, err := settings.Lookup(s.connector, traits.Filter); err != nil {
			s.Errorf("Traits.Filter names no setting: %v", err)
		}
	}
	if traits.Stages && s.connector.Modes().Has(connector.Add) {
		s.inRun(connector.Add, func(_ *Host, conn connector.Conn) { ability[connector.Stager](s, conn) })
	}
}

func checkLocator(s *system) {
	locator := optional[connector.Locator](s, s.connector)
	location := locator.Location()
	s.hidesSecrets("Location", location.Path, location.System, location.Base, location.Selection)
	s.inRun(s.plainModes()[0], func(*Host, connector.Conn) {})
	if again := locator.Location(); again != location {
		s.Errorf("Location is %+v, and after a run %+v", location, again)
	}
	for _, path := range secretPaths("", settings.Fields(s.connector)) {
		changed, err := settings.With(locator, path, entry.Text("another secret"))
		if err == nil && changed.Location() != location {
			s.Errorf("Location changes with %s, which is a secret", path)
		}
	}
}

func secretPaths(prefix string, fields []settings.Field) (paths []string) {
	for _, field := range fields {
		switch path := prefix + field.Name; {
		case field.Type == settings.Group:
			paths = append(paths, secretPaths(path+".", field.Fields)...)
		case field.Secret && field.Type == settings.Map:
			paths = append(paths, path+".Authorization")
		case field.Secret:
			paths = append(paths, path)
		}
	}
	return paths
}

// hidesSecrets passes over a secret that is short or a plain word, such as "postgres", which may also be a name.
func (s *system) hidesSecrets(what string, texts ...string) {
	const shortest = 8
	for _, secret := range settings.Secrets(s.connector) {
		isWord := !strings.ContainsFunc(secret, func(r rune) bool { return !unicode.IsLetter(r) })
		if len(secret) >= shortest && !isWord && slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, secret) }) {
			s.Errorf("%s holds a secret", what)
		}
	}
}
