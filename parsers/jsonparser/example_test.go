package jsonparser_test

import (
	"fmt"
	"strings"

	"github.com/loopline/loopline/parsers/jsonparser"
)

func ExampleConfig() {
	reader, err := jsonparser.Config{Record: "users"}.NewReader(strings.NewReader(`{"users": [{"name": "Zoë"}]}`))
	if err != nil {
		fmt.Println(err)
		return
	}
	e, line, err := reader.Read()
	fmt.Println(e.String("name"), line, err)
	// Output: Zoë 1 <nil>
}
