package xmlparser_test

import (
	"fmt"
	"strings"

	"github.com/loopline/loopline/parsers/xmlparser"
)

func ExampleConfig() {
	reader, err := xmlparser.Config{}.NewReader(strings.NewReader(`<users><user name="Zoë"/></users>`))
	if err != nil {
		fmt.Println(err)
		return
	}
	e, line, err := reader.Read()
	fmt.Println(e.String("name"), line, err)
	// Output: Zoë 1 <nil>
}
