package ldifparser_test

import (
	"fmt"
	"strings"

	"github.com/loopline/loopline/parsers/ldifparser"
)

func ExampleConfig() {
	reader, err := ldifparser.Config{}.NewReader(strings.NewReader("dn: cn=a\nname:: Wm/Dqw==\n"))
	if err != nil {
		fmt.Println(err)
		return
	}
	e, line, err := reader.Read()
	fmt.Println(e.String("name"), line, err)
	// Output: Zoë 1 <nil>
}
