package cmd_test

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"github.com/loopline/loopline/cmd"
	"github.com/loopline/loopline/cmd/internal/linetest"
)

// validator returns the function that validates a line file's text against the schema.
func validator(t *testing.T) func(text []byte) error {
	data, err := cmd.Builtins().Schema()
	must(t, err)
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	must(t, err)
	compiler := jsonschema.NewCompiler()
	must(t, compiler.AddResource("line.json", document))
	schema, err := compiler.Compile("line.json")
	must(t, err)
	return func(text []byte) error {
		var root yaml.Node
		var line any
		must(t, yaml.Unmarshal(text, &root))
		keysAsText(&root)
		must(t, root.Decode(&line))
		asJSON, err := json.Marshal(line)
		must(t, err)
		instance, err := jsonschema.UnmarshalJSON(bytes.NewReader(asJSON))
		must(t, err)
		return schema.Validate(instance)
	}
}

// keysAsText reads a key such as 404 as an editor does.
func keysAsText(n *yaml.Node) {
	for i, child := range n.Content {
		if n.Kind == yaml.MappingNode && i%2 == 0 && child.Value != "<<" {
			child.Tag = "!!str"
		}
		keysAsText(child)
	}
}

func TestSchemaTakesEverySample(t *testing.T) {
	validate, first, checked := validator(t), t.TempDir(), 0
	loopline(t, 0, "init", first)
	for _, root := range []string{"../samples", first} {
		must(t, filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
			if filepath.Base(path) == "custom-connector" { // its types are in the schema of its own command
				return fs.SkipDir
			}
			if err != nil || !linetest.IsLineFile(path) {
				return err
			}
			text, err := os.ReadFile(path)
			must(t, err)
			if err := validate(text); err != nil {
				t.Errorf("%s: %v", path, err)
			}
			checked++
			return nil
		}))
	}
	if checked < 10 {
		t.Errorf("only %d line files were found", checked)
	}
}

func TestSchemaRefusesWrongFiles(t *testing.T) {
	validate := validator(t)
	good, err := os.ReadFile("../samples/orders/line.yaml")
	must(t, err)
	for right, wrong := range map[string]string{
		"flow:": "flw:", "type: directory": "type: folder", "pattern:": "patern:", "as: int": "as: number",
		"link: {id: work.id}": "", "- exitBranch:": "- leave:", "parser: xml": "parser: html", "create: true": "create: [1]",
	} {
		if validate([]byte(strings.Replace(string(good), right, wrong, 1))) == nil {
			t.Errorf("the schema takes %q in place of %q", wrong, right)
		}
	}
}
