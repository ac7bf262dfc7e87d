package fixedparser_test

import (
	"fmt"
	"strings"

	"github.com/loopline/loopline/parsers/fixedparser"
)

func ExampleConfig() {
	reader, err := fixedparser.Config{Columns: []string{"id:3", "name:8"}}.NewReader(strings.NewReader("007Zoë\n"))
	if err != nil {
		fmt.Println(err)
		return
	}
	e, line, err := reader.Read()
	fmt.Println(e.String("name"), line, err)
	// Output: Zoë 1 <nil>
}
