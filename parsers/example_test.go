package parsers_test

import (
	"errors"
	"fmt"
	"io"
	"log"
	"strings"

	"github.com/loopline/loopline/parsers"
	"github.com/loopline/loopline/parsers/csvparser"
)

func ExampleReader() {
	reader, err := csvparser.Config{}.NewReader(strings.NewReader("id,city\n1,Oslo\n2\n3,Bern\n"))
	if err != nil {
		log.Fatal(err)
	}
	for {
		e, line, err := reader.Read()
		switch bad, isBad := errors.AsType[*parsers.BadRecord](err); {
		case errors.Is(err, io.EOF):
			return
		case isBad:
			fmt.Printf("%d cannot be read: %q\n", line, bad.Raw)
		case err != nil:
			log.Fatal(err) // a broken source
		default:
			fmt.Println(line, e.String("city"))
		}
	}
	// Output:
	// 2 Oslo
	// 3 cannot be read: "2"
	// 4 Bern
}
