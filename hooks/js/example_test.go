package js_test

import (
	"context"
	"fmt"
	"log"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/hooks/js"
)

func Example() {
	engine, err := js.New(js.Config{Constants: map[string]entry.Value{"site.domain": entry.Text("example.com")}})
	if err != nil {
		log.Fatal(err)
	}
	hook, err := engine.Script(js.Source{Text: `
		work.mail = work.uid.toLowerCase() + "@" + site.domain
		system.exitFlow()`})
	if err != nil {
		log.Fatal(err)
	}
	scope := &hooks.Scope{Work: entry.New().Set("uid", entry.Text("Test1"))}
	signal := hook.Run(context.Background(), scope)
	fmt.Println(scope.Work.String("mail"), signal)
	// Output: test1@example.com exitFlow()
}
