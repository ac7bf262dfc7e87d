package xlsxparser_test

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/parsers"
	"github.com/loopline/loopline/parsers/internal/readtest"
	"github.com/loopline/loopline/parsers/xlsxparser"
)

func TestRead(t *testing.T) {
	file := excelize.NewFile()
	var book strings.Builder
	_, err := file.NewSheet("Staff")
	if err := errors.Join(err,
		file.SetCellValue("Sheet1", "A1", "Notes"),
		file.SetCellValue("Staff", "A1", "Staff export"),
		file.SetSheetRow("Staff", "A3", &[]string{"id", "rate"}),
		file.SetSheetRow("Staff", "A4", &[]any{"007", 1.1}),
		file.SetCellFormula("Staff", "B5", "B4*2"),
		file.Write(&book),
	); err != nil {
		t.Fatal(err)
	}
	readtest.Check(t, []readtest.Case{
		{Parser: xlsxparser.Config{Sheet: "staff"}, In: book.String(), Want: `{"id":"007","rate":1.1} bad@5: cell B5…`},
		{Parser: xlsxparser.Config{}, In: book.String(), Want: `broken@1: …"Staff" has a table…`},
		{Parser: xlsxparser.Config{Sheet: "x"}, In: book.String(), Want: `broken@1: …"Sheet1, Staff"`},
		{Parser: xlsxparser.Config{MaxUnpackedSize: 10_000}, In: book.String(), Want: `broken@1: …maxUnpackedSize…`},
	})
}

func TestCheckWriteKnowsTheLastRow(t *testing.T) {
	writer, err := xlsxparser.Config{}.NewWriter(io.Discard, parsers.WriteOptions{})
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()
	const room = excelize.TotalRows - 1 // below the header
	for before, fits := range map[int]bool{room - 1: true, room: false} {
		if err := writer.(parsers.WriteChecker).CheckWrite(entry.New().Set("n", entry.Int(1)), before); (err == nil) != fits {
			t.Errorf("after %d rows: %v", before, err)
		}
	}
}
