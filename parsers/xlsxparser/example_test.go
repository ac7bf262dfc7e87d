package xlsxparser_test

import (
	"fmt"
	"strings"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/parsers"
	"github.com/loopline/loopline/parsers/xlsxparser"
)

func ExampleConfig() {
	var book strings.Builder
	writer, _ := xlsxparser.Config{}.NewWriter(&book, parsers.WriteOptions{})
	_ = writer.Write(entry.New().Set("name", entry.Text("Zoë")))
	_ = writer.Close()

	reader, err := xlsxparser.Config{}.NewReader(strings.NewReader(book.String()))
	if err != nil {
		fmt.Println(err)
		return
	}
	e, line, err := reader.Read()
	fmt.Println(e.String("name"), line, err)
	// Output: Zoë 2 <nil>
}
