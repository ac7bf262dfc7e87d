package report

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/loopline/loopline/assemblyline/internal/changejson"
	"github.com/loopline/loopline/entry"
)

// RecordedRun is a run as its line's journal has it.
type RecordedRun struct {
	ID        string    `json:"run"`
	Started   time.Time `json:"started"`
	StartedBy string    `json:"startedBy"`
	// Status is Unfinished, and Ended and Changes are zero, if the run is under way or was killed.
	Status  Status    `json:"status"`
	Ended   time.Time `json:"ended,omitzero"`
	Changes int       `json:"changes"`
	Error   string    `json:"error,omitempty"`
	// Files are those that it read. One that changed between two readings comes twice.
	Files []RecordedFile `json:"files,omitempty"`
}

// Unfinished is the status of a [RecordedRun] whose end the journal does not have.
const Unfinished Status = "unfinished"

// RecordedFile is a file as a run read it.
type RecordedFile struct {
	// Name is spelt as in a change's Source.
	Name   string `json:"name"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
}

// RecordedChange is a change as the journal has it. A delete's Edits have the whole entry. No edit has Added or Removed.
type RecordedChange struct {
	Change
	Run  string
	Time time.Time
	// Target names the file, the table or the directory.
	Target string
	// InDoubt means that the run did not learn, or has yet to learn, whether the change was made.
	InDoubt bool
}

// MarshalJSON writes a line of "loopline history --json".
func (c RecordedChange) MarshalJSON() ([]byte, error) {
	change := changejson.Change{Step: c.Step, Operation: c.Operation, Key: c.Key, Source: c.Source, Attributes: c.Edits}
	return json.Marshal(struct {
		Run  string `json:"run"`
		Time string `json:"time"`
		changejson.Change
		Target  string `json:"target,omitempty"`
		InDoubt bool   `json:"inDoubt,omitempty"`
	}{c.Run, c.Time.Format(time.RFC3339), change, c.Target, c.InDoubt})
}

// WithDifferences returns the change with the Added and Removed of a modify filled in, by comparing values as text.
func (c RecordedChange) WithDifferences() Change {
	change := c.Change
	if change.Operation != entry.Modify {
		return change
	}
	change.Edits = slices.Clone(change.Edits)
	for i := range change.Edits {
		edit := &change.Edits[i]
		edit.Added, edit.Removed = edit.Old.Lacking(edit.New, asText{}, entry.Value.String), edit.New.Lacking(edit.Old, asText{}, entry.Value.String)
	}
	return change
}

// asText names that comparison to [entry.Value.Lacking].
type asText struct{}
