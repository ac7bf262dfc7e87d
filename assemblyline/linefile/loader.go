package linefile

import (
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/assemblyline/linefile/internal/yamltree"
	"github.com/loopline/loopline/connector"
)

const (
	maxFileSize = 16 << 20
	// fileCost is what reading one more file takes from the budget of nodes.
	fileCost     = 100
	maxCallDepth = 16
)

// load is what the files of one call of Load share.
type load struct {
	registry  Registry
	lookupEnv func(string) (string, bool)
	check     *yamltree.Checker
	paths     []string
	digest    hash.Hash

	placeholders bool
	uses         map[*connector.Connector]string
	filters      map[string]string
	// hostChoosers has, for a URL, the caller's input that chooses its host.
	hostChoosers map[*yamltree.Node]string
	// unnamed counts the connectors that were given a name of their own.
	unnamed int
}

// loader builds the line of one file, from the tables of its keys and steps.
type loader struct {
	load   *load
	check  *yamltree.Checker
	caller *loader
	// path is the file's absolute path.
	path string
	doc  *yamltree.Document
	file File

	vars       *variables
	forms      *forms
	code       *scripts
	connectors *connectors
	maps       *mapForms
}

func (all *load) newLoader(caller *loader, path string, doc *yamltree.Document) *loader {
	l := &loader{load: all, check: all.check, caller: caller, path: path, doc: doc}
	l.vars = &variables{load: all, check: all.check, doc: doc}
	l.forms = &forms{check: all.check, vars: l.vars}
	l.code = &scripts{load: all, check: all.check, doc: doc}
	l.connectors = &connectors{load: all, check: all.check, doc: doc, vars: l.vars, forms: l.forms}
	l.maps = &mapForms{check: all.check, forms: l.forms, code: l.code, connectors: l.connectors}
	return l
}

func (all *load) open(name string, caller *loader) (*loader, error) {
	path, text, err := all.readSource(name)
	if err != nil {
		return nil, err
	}
	return all.newLoader(caller, path, yamltree.NewDocument(all.check, name, text)), nil
}

// readSource reads a file that is part of the line.
func (all *load) readSource(name string) (path, text string, err error) {
	if path, err = filepath.Abs(name); err != nil {
		return "", "", err
	}
	if text, err = readText(name); err != nil {
		return "", "", err
	}
	text = strings.ReplaceAll(text, "\r\n", "\n")
	if !slices.Contains(all.paths, path) {
		all.paths = append(all.paths, path)
		fmt.Fprintf(all.digest, "%d:%s", len(text), text)
	}
	return path, text, nil
}

// readText returns a file's text as its byte-order mark says, if it has one.
func readText(name string) (text string, err error) {
	defer func() {
		if cause, ok := errors.AsType[*fs.PathError](err); ok {
			err = fmt.Errorf("cannot read %s: %w", name, cause.Err)
		}
	}()
	file, err := os.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxFileSize+1))
	if len(data) > maxFileSize {
		return "", fmt.Errorf("cannot read %s: it is larger than %d MiB", name, maxFileSize>>20)
	}
	return string(data), err
}

// readFile builds the line, and reports false if there is none to check.
func (l *loader) readFile() bool {
	base := filepath.Base(l.path)
	l.file.Line = &assemblyline.Line{
		Name: strings.TrimSuffix(base, filepath.Ext(base)), Dir: filepath.Dir(l.path), Parsers: l.load.registry.Parsers,
	}
	if !l.doc.Parse() {
		return false
	}
	l.code.start(nil)
	if l.code.engine == nil {
		return false
	}
	l.forms.readKeys(l.doc.Root, "a line file", l.fileKeys())
	l.vars.checkOverrides()
	l.connectors.checkUnused()
	if len(l.file.Inputs) > 0 {
		l.connectors.checkJoinedInputs()
	}
	l.file.Connectors = l.connectors.byName()
	l.file.Line.FromFile.Definitions = l.vars.definitions()
	l.connectors.noteNames(l.file.Line.FromFile.Definitions)
	l.loadScriptsFirst()
	if l.doc.Root.Get("state") == nil {
		l.file.Line.State = l.openState(l.doc.Root, defaultState)
	}
	return true
}

// calledLine reads the file that a "line" step names.
func (l *loader) calledLine(n *yamltree.Node) *assemblyline.Line {
	name, ok := l.check.Scalar(n, "the path of a line file")
	if !ok || !l.check.Spend(n, fileCost) {
		return nil
	}
	called, err := l.load.open(l.doc.Beside(name), l)
	if err != nil {
		l.check.Reject(n, "%v", err)
		return nil
	}
	chain := []string{called.doc.Name}
	for caller := l; caller != nil; caller = caller.caller {
		chain = slices.Insert(chain, 0, caller.doc.Name)
		if caller.path == called.path {
			l.check.Reject(n, "the lines call each other without end: %s", strings.Join(chain, " -> "))
			return nil
		}
	}
	if len(chain)-1 > maxCallDepth {
		l.check.Reject(n, "lines call each other more than %d deep", maxCallDepth)
		return nil
	}
	if !called.readFile() {
		n.Rejected = true
		return nil
	}
	n.Base = called.doc.Root
	return called.file.Line
}
