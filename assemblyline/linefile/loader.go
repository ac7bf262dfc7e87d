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
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/hooks/js"
)

const (
	maxFileSize = 16 << 20
	// maxNodes bounds what anchors, variables and called files expand to, and bytesPerNode of text count as one node.
	maxNodes     = 500_000
	bytesPerNode = 128
	// fileCost is what reading one more file counts as.
	fileCost     = 100
	maxNesting   = 200
	maxCallDepth = 16
)

// load is what the files of one call of Load share.
type load struct {
	registry  Registry
	lookupEnv func(string) (string, bool)
	firstName string
	budget    int
	faults    report.Faults
	paths     []string
	digest    hash.Hash

	// secrets are the values of files, and of variables and environment variables with secret names.
	secrets []string

	placeholders bool
	uses         map[*connector.Connector]string
	filters      map[string]string
	// hostChoosers has, for a URL, the caller's input that chooses its host.
	hostChoosers map[*node]string
	// unnamed counts the connectors that were given a name of their own.
	unnamed int
}

// loader reads one file.
type loader struct {
	*load
	caller *loader
	// name is the file's path as messages show it, and path the absolute one.
	name, path string
	lines      []string
	cursor     cursor
	root       *node

	// overrides has the values that are set for variables, and inputs those of them that a caller gave.
	overrides, inputs map[string]string

	variables  map[string]*variable
	connectors map[string]*namedConnector
	sites      []site
	engine     *js.Engine
	// loadsScripts is set if the file names script files.
	loadsScripts bool

	file File
}

func (all *load) open(name string, caller *loader) (*loader, error) {
	path, text, err := all.readSource(name)
	if err != nil {
		return nil, err
	}
	return &loader{load: all, caller: caller, name: name, path: path, lines: strings.Split(text, "\n")}, nil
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

// beside resolves a path that the file names.
func (l *loader) beside(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(l.name), path)
}

// spend takes from the budget of nodes, and reports whether there was enough.
func (all *load) spend(at *node, nodes int) bool {
	if all.budget < 0 {
		return false
	}
	all.budget -= nodes
	if all.budget < 0 {
		all.fault(at, "the line is too large: with its anchors, variables and called files it has over %d values", maxNodes)
	}
	return all.budget >= 0
}

// readFile builds the line, and reports false if there is none to check.
func (l *loader) readFile() bool {
	base := filepath.Base(l.path)
	l.file.Line = &assemblyline.Line{
		Name: strings.TrimSuffix(base, filepath.Ext(base)), Dir: filepath.Dir(l.path), Parsers: l.registry.Parsers,
	}
	l.root = l.parse()
	if l.root == nil {
		return false
	}
	l.startScripts(nil)
	if l.engine == nil {
		return false
	}
	l.readKeys(l.root, "a line file", l.fileKeys())
	l.checkOverrides()
	l.checkUnusedConnectors()
	l.checkJoinedInputs()
	l.nameConnectors()
	l.loadScriptsFirst()
	if l.root.get("state") == nil {
		l.file.Line.State = l.openState(l.root, defaultState)
	}
	return true
}

// calledLine reads the file that a "line" step names.
func (l *loader) calledLine(n *node) *assemblyline.Line {
	name, ok := l.scalar(n, "the path of a line file")
	if !ok || !l.spend(n, fileCost) {
		return nil
	}
	called, err := l.open(l.beside(name), l)
	if err != nil {
		l.reject(n, "%v", err)
		return nil
	}
	chain := []string{called.name}
	for caller := l; caller != nil; caller = caller.caller {
		chain = slices.Insert(chain, 0, caller.name)
		if caller.path == called.path {
			l.reject(n, "the lines call each other without end: %s", strings.Join(chain, " -> "))
			return nil
		}
	}
	if len(chain)-1 > maxCallDepth {
		l.reject(n, "lines call each other more than %d deep", maxCallDepth)
		return nil
	}
	if !called.readFile() {
		n.rejected = true
		return nil
	}
	n.base = called.root
	return called.file.Line
}
