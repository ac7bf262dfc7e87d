// Package changejson has what plans and the journal share of their JSON.
package changejson

import (
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
)

// Change has the fields of every change. Embed it to add fields.
type Change struct {
	Step       string          `json:"step"`
	Operation  entry.Operation `json:"operation"`
	Key        string          `json:"key"`
	Source     string          `json:"source"`
	Attributes Attributes      `json:"attributes"`
}

// Attributes are the edits of a change.
type Attributes []connector.Edit

// MarshalJSON writes each attribute's values as lists: {"title": {"old": ["Director"], "new": []}}.
func (a Attributes) MarshalJSON() ([]byte, error) {
	out := []byte{'{'}
	for i, edit := range a {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(entry.Text(edit.Name).AppendJSON(out), `:{"old":`...)
		out = append(appendList(out, edit.Old), `,"new":`...)
		out = append(appendList(out, edit.New), '}')
	}
	return append(out, '}'), nil
}

func appendList(out []byte, values entry.Value) []byte {
	out = append(out, '[')
	for i := range values.Len() {
		if i > 0 {
			out = append(out, ',')
		}
		out = values.At(i).AppendJSON(out)
	}
	return append(out, ']')
}
