package linesparser_test

import (
	"fmt"
	"strings"

	"github.com/loopline/loopline/parsers/linesparser"
)

func ExampleConfig() {
	reader, err := linesparser.Config{Attribute: "name"}.NewReader(strings.NewReader("Zoë\n"))
	if err != nil {
		fmt.Println(err)
		return
	}
	e, line, err := reader.Read()
	fmt.Println(e.String("name"), line, err)
	// Output: Zoë 1 <nil>
}
