package cli

import (
	"strings"
	"testing"
	"time"

	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
)

func TestChangesAsCSVStayText(t *testing.T) {
	var out strings.Builder
	write, err := changesCSV(&out)
	if err == nil {
		err = write(report.RecordedChange{Run: "7", Time: time.Unix(0, 0).UTC(), InDoubt: true, Change: report.Change{
			Step: "Save", Operation: entry.Modify, Key: `id = "2"`, Source: "@hr.csv:3", Edits: []connector.Edit{
				{Name: "title", Old: entry.Text("-5.00 EUR"), New: entry.Text(" =1+1")},
				{Name: "-phone", New: entry.Texts("+47 1", "2")},
			},
		}})
	}
	const start = `7,1970-01-01T00:00:00Z,Save,modify,"id = ""2""",'@hr.csv:3,,`
	want := "run,time,step,operation,key,source,target,attribute,old,new,inDoubt\n" + start + "title,-5.00 EUR,' =1+1,true\n" + start + "'-phone,,\"'+47 1\n2\",true\n"
	if err != nil || out.String() != want {
		t.Errorf("got %v and\n%s", err, &out)
	}
}
