package report_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/connector/fileconn"
	"github.com/loopline/loopline/connector/memconn"
	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/parsers/csvparser"
)

func ExampleWatch() {
	upload := strings.NewReader("id,age\n1,old\n2,36\n")
	line := &assemblyline.Line{
		Feed: []assemblyline.Iterator{{Connector: fileconn.Config{Reader: upload, Parser: csvparser.Config{}}}},
		Flow: []assemblyline.Step{&assemblyline.Update{
			Connector: memconn.Config{Table: &memconn.Table{}},
			Link:      assemblyline.On("id"),
			Map:       assemblyline.Map{{To: "age", From: hooks.Work("age"), As: "int"}},
		}},
		Errors: assemblyline.Errors{Max: 10},
	}
	ctx := context.Background()
	result, err := line.Run(ctx, assemblyline.Options{
		DryRun: true,
		Watch: report.Watch{
			Change: func(c report.Change) { fmt.Println(c.Operation, c.Key) },
			Failure: func(f report.Failure) {
				fmt.Println("line", f.Error.Place().Line, "has the age", f.Entry.String("age"))
			},
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Status, result.Changes(), result.Failed)
	// Output:
	// line 2 has the age old
	// add id = "2"
	// partial 1 1
}
