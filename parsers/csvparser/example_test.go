package csvparser_test

import (
	"fmt"
	"strings"

	"github.com/loopline/loopline/parsers/csvparser"
)

func ExampleConfig() {
	reader, err := csvparser.Config{}.NewReader(strings.NewReader("id;name\n7;Zoë\n"))
	if err != nil {
		fmt.Println(err)
		return
	}
	e, line, err := reader.Read()
	fmt.Println(e.String("name"), line, err)
	// Output: Zoë 2 <nil>
}
