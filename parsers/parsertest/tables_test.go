package parsertest_test

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/loopline/loopline/parsers/csvparser"
	"github.com/loopline/loopline/parsers/internal/readtest"
	"github.com/loopline/loopline/parsers/xlsxparser"
)

// saved returns the ways in which rows, whose cells are split by commas, may be saved, each with its parser and the transcript wanted.
func saved(t *testing.T, config csvparser.Config, rows []string, want string) []readtest.Case {
	t.Helper()
	widest := 0
	for _, row := range rows {
		widest = max(widest, strings.Count(row, ","))
	}
	var padded, sheet strings.Builder
	for _, row := range rows {
		padded.WriteString(strings.ReplaceAll(row+strings.Repeat(",", widest-strings.Count(row, ",")), ",", ";") + "\r\n")
		sheet.WriteString(`<row><c t="str"><v>` + strings.ReplaceAll(row, ",", `</v></c><c t="str"><v>`) + "</v></c></row>")
	}
	xlsx := xlsxparser.Config{
		Columns: config.Columns, NoHeader: config.NoHeader, SureHeader: config.SureHeader, SkipRows: config.SkipRows, Footer: config.Footer,
	}
	return []readtest.Case{
		{Parser: config, In: strings.Join(rows, "\n"), Want: want},
		{Parser: config, In: padded.String(), Want: want},
		{Parser: xlsx, In: workbook(t, "", sheet.String(), 0), Want: want},
	}
}

func TestTheTableIsFoundAlikeInEachFormat(t *testing.T) {
	const (
		ids, both   = "id,name/1,Ann/2,Bo", `{"id":"1","name":"Ann"} {"id":"2","name":"Bo"}`
		texts, text = "name,town/Ann,Oslo/Bo,Rome", `{"name":"Ann","town":"Oslo"} {"name":"Bo","town":"Rome"}`
		wide, one   = "id,name,town/1,Ann,Oslo", `{"id":"1","name":"Ann","town":"Oslo"}`
		sums        = "who,team,pay/Ann,a,10/Bo,b,20.5/"
	)
	type config = csvparser.Config
	plain, renamed := config{}, []string{"a", "b"}
	for _, c := range []struct {
		config     config
		rows, want string
	}{
		{plain, "Staff/March/" + ids, both},
		{plain, "Staff list/" + texts, text},
		{plain, "Staff//" + texts, text},
		{plain, "Account:,123/Owner:,Ann/" + texts, text},
		{plain, "# made by Ann,HR/# on Monday/" + ids, both},
		{plain, strings.Repeat("# a note/", 80) + ids, both},
		{plain, "Staff,,March//" + wide, one},
		{plain, "Staff,,2024-03-01/" + wide, one},
		{plain, "Sales,,,Printed in 2025/region,2022,2023,2024/North,1,2,3", `broken@2: …skipRows: 1…`},
		{plain, "Owner,Ann/Period,March//" + wide, `broken@4: both line 1 and line 4…skipRows: 3…`},
		{config{SkipRows: 3}, "Owner,Ann/Period,March//" + wide, one},
		{plain, "Staff,Printed in 2024/" + ids, `broken@2: …skipRows: 1…`},
		{plain, "Staff,March/" + ids, `broken@2: …skipRows: 1…`},
		{plain, "Staff list,Acme/Name,Department/Ann,Sales/Bo,Stores", `broken@2: …skipRows: 1…`},
		{plain, "Staff list,Acme/Name,Grade/Ann,4/Bo,5", `broken@2: …skipRows: 1…`},
		{config{SkipRows: 1}, "Staff list,Acme/Name,Department/Ann,Sales", `{"Name":"Ann","Department":"Sales"}`},
		{plain, "from,to/name,surname/mail,email", `{"from":"name",…} {"from":"mail",…}`},
		{plain, "Account,123/" + texts, `broken@2: …skipRows: 1…`},
		{plain, "part,mass/,kg/A,5", `broken@1: line 2 …units…skipRows: 2…`},
		{config{SkipRows: 2, NoHeader: true, Columns: renamed}, "part,mass/,kg/A,5", `{"a":"A","b":"5"}`},
		{plain, "Staff,March//" + ids, `broken@3: …skipRows: 2…`},
		{plain, "Staff,Printed in 2024//" + texts, `broken@3: …skipRows: 2…`},
		{plain, "name,score//Ann,absent/Bo,5", `broken@3: …header: true…`},
		{config{SureHeader: true}, "name,score//Ann,absent/Bo,5", `{"name":"Ann",…} {"name":"Bo",…}`},
		{config{Columns: []string{"name", "town"}}, "Owner,Ann/" + texts, text},

		{plain, "#id,name/1,Ann", `{"#id":"1","name":"Ann"}`},
		{plain, "#name,town/Ann,Oslo/#1,Rome", `{"#name":"Ann",…} {"#name":"#1",…}`},
		{plain, "Name:,Town:/Ann,Oslo", `{"Name:":"Ann","Town:":"Oslo"}`},
		{plain, "name,town//Ann,Oslo//Bo,Rome", text},
		{plain, "name,score/Ann,absent/Bo,5/Cy,7", `{"name":"Ann",…} {…} {…}`},
		{plain, ",name,town/a,Ann,Oslo/b,Bo,Rome", `{"name":"Ann","town":"Oslo","column1":"a"} {…}`},
		{plain, "name,town,/Ann,Oslo,ask/Bo,Rome,/Cy,Bern,", `{"name":"Ann","town":"Oslo","column3":"ask"} {…} {…}`},
		{plain, "name,/Ann,ask/Bo,/Cy,", `{"name":"Ann","column2":"ask"} {"name":"Bo"} {"name":"Cy"}`},
		{plain, "Staff list//mail/a@example.com/b@example.com", `{"mail":"a@example.com"} {"mail":"b@example.com"}`},
		{plain, "# a note/name/Ann", `{"name":"Ann"}`},
		{plain, "tags/red/blue/a,b/c,d", `broken@4: …columns`},

		{config{Columns: renamed}, ids, `{"a":"1","b":"Ann"} {…}`},
		{config{Columns: renamed}, "1,Ann/2,Bo", `broken@1: …header: true…header: false…`},
		{config{Columns: renamed}, texts, `broken@1: …header: true…`},
		{config{Columns: renamed, SureHeader: true}, texts, `{"a":"Ann","b":"Oslo"} {"a":"Bo","b":"Rome"}`},
		{config{Columns: renamed, NoHeader: true}, "1,Ann/2,Bo", `{"a":"1","b":"Ann"} {"a":"2","b":"Bo"}`},

		{plain, "id,name/1,Ann/ID,Name/2,Bo", both},
		{plain, "id,name/1,Ann/name,id/Bo,2", `{…} broken@3: …another order…`},
		{plain, sums + "Total,,30.5", `{…} {…} bad@4: …footer: false…`},
		{plain, sums + ",,$30.50/who,team,pay/Cy,c,1", `{…} {…} bad@4: …footer: false… {"who":"Cy",…}`},
		{config{Footer: "false"}, sums + "Total,,30.5", `{…} {…} {"who":"Total",…}`},
		{config{Footer: "^Total"}, sums + "Total,,30.5", `{…} {"who":"Bo","team":"b","pay":"20.5"}`},
		{plain, "id,name/--,----/1,Ann/2,Bo", both},
		{plain, "Staff/=====/name,town/-----,-----/Ann,Oslo/Bo,Rome/-----", text},
		{plain, "name,town/-,-/Ann,---/-5,--", `{"name":"-","town":"-"} {"name":"Ann","town":"---"} {"name":"-5","town":"--"}`},
		{config{Footer: "^---"}, ids + "/-----", both},
		{plain, ids + "/Exported on 1 March 2024", both + ` bad@4: …a note…footer: false…`},
		{plain, "id,name/Sales team/E1,Ann/E2,Bo", `bad@2: …a note… {"id":"E1",…} {…}`},
		{plain, "name,town,pay/Ann,Oslo,1/Bo Ek,Rome,2/Source: the HR system", `{…} {…} bad@4: …a note…`},
		{plain, "name,town,pay/Ann,Oslo,1/All figures are for March only/Bo,Rome,2", `{…} bad@3: …a note… {…}`},
		{plain, "name,town,pay/Ann,Oslo,1/Bo,Rome,2/Cy van Dam,,", `{…} {…} {"name":"Cy van Dam",…}`},
		{plain, ids + "/3,/LAST,", both + ` {"id":"3","name":""} {"id":"LAST","name":""}`},
		{config{Footer: "false"}, ids + "/Not known,", both + ` {"id":"Not known","name":""}`},
		{plain, "who,pay/Ann,1/Bo,2/Total,3", `{…} {…} bad@4: …footer…`},
		{plain, "who,pay/Ann,1/Bo,2/Cy,3", `{…} {…} {"who":"Cy","pay":"3"}`},
		{plain, sums + "Total,,30", `{…} {…} {"who":"Total",…}`},
		{plain, sums + "Total,c,30.5", `{…} {…} {"who":"Total",…}`},
		{plain, sums + "2024-03-01,,30.5", `{…} {…} {"who":"2024-03-01",…}`},
		{plain, sums + "Cy,,30.5/Di,d,1", `{…} {…} {"who":"Cy",…} {…}`},
		{config{Footer: `^(?P<count>\d+) rows$`}, ids + "//2 rows/", both},
		{config{Footer: `^(?P<count>\d+) rows$`}, "id,name/0 rows", ""},
		{config{Footer: `^(?P<count>\d+) rows$`}, ids + "/3 rows", both + ` broken@4: …count…2 records`},
		{config{Footer: `rows$`}, ids, `{"id":"1","name":"Ann"} broken@3: …footer…`},
	} {
		t.Run(fmt.Sprintf("%.50s", c.rows), func(t *testing.T) { readtest.Check(t, saved(t, c.config, strings.Split(c.rows, "/"), c.want)) })
	}
}

// drawTable returns a header, its records, and their transcript. The first column has numbers or names, and the others may have gaps.
func drawTable(t *rapid.T) (rows []string, want string) {
	names := []string{"key", "Given name", "town", "pay", "since"}[:rapid.IntRange(2, 5).Draw(t, "columns")]
	pools := [][]string{{"Ann", "Bo Ek", "#7"}, {"Cy", "Di Wu", ""}, {"Oslo", "New York", ""}, {"7", "-2.50", "", "0"}, {"2024-03-01", ""}}
	if rapid.Bool().Draw(t, "numbered") {
		pools[0] = []string{"1", "22", "007"}
	}
	rows = []string{strings.Join(names, ",")}
	var entries []string
	for range rapid.IntRange(1, 8).Draw(t, "records") {
		var cells, pairs []string
		for i, name := range names {
			cells = append(cells, rapid.SampledFrom(pools[i]).Draw(t, name))
			pairs = append(pairs, fmt.Sprintf("%q:%q", name, cells[i]))
		}
		rows, entries = append(rows, strings.Join(cells, ",")), append(entries, "{"+strings.Join(pairs, ",")+"}")
	}
	return rows, strings.Join(entries, " ")
}

func transcript(c readtest.Case) string {
	return readtest.Transcript(c.Parser, strings.NewReader(c.In))
}

func TestAPlainTableNeedsNoSetting(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		rows, want := drawTable(r)
		for _, c := range saved(t, csvparser.Config{Footer: "false"}, rows, want) {
			if got := transcript(c); got != want {
				r.Fatalf("%T, %q: got %s", c.Parser, rows, got)
			}
		}
	})
}

func TestATableBelowTitlesIsReadOrRefusedWithASettingThatWorks(t *testing.T) {
	advice := regexp.MustCompile(`^broken@\d+: .*skipRows: (\d+)`)
	titles := rapid.SampledFrom([]string{"Staff list", "Printed on 1 March 2024", "Account:,123", "Owner:,North Ltd", "# a note", "# by: Ann,HR", ""})
	rapid.Check(t, func(r *rapid.T) {
		table, want := drawTable(r)
		above := rapid.SliceOfN(titles, 1, 6).Draw(r, "above")
		rows := slices.Concat(above, table)
		settled := saved(t, csvparser.Config{Footer: "false", SkipRows: len(above)}, rows, want)
		for i, c := range saved(t, csvparser.Config{Footer: "false"}, rows, want) {
			got := transcript(c)
			if skip := advice.FindStringSubmatch(got); skip != nil && skip[1] == strconv.Itoa(len(above)) {
				got = transcript(settled[i])
			}
			if got != want {
				r.Fatalf("%T (%d), %q: got %s", c.Parser, i, rows, got)
			}
		}
	})
}

func TestOneColumnLosesNoRow(t *testing.T) {
	values := rapid.SampledFrom([]string{"red", "Ann Lee", "a@example.com", "a@example.com;b@example.com", "Lee, Ann", "red;blue", "1,5", "7"})
	rapid.Check(t, func(t *rapid.T) {
		cells := rapid.SliceOfN(values, 1, 8).Draw(t, "cells")
		c := readtest.Case{Parser: csvparser.Config{}, In: "value\n" + strings.Join(cells, "\n")}
		got := transcript(c)
		if strings.HasPrefix(got, "broken@") && strings.HasSuffix(got, "columns") {
			c.Parser = csvparser.Config{Columns: []string{"value"}}
			got = transcript(c)
		}
		if want := `{"value":"` + strings.Join(cells, `"} {"value":"`) + `"}`; got != want {
			t.Fatalf("%q: got %s", c.In, got)
		}
	})
}
