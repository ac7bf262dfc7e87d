package samples_test

import (
	"database/sql"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/loopline/loopline/samples"
)

func ExampleFS() {
	files, _ := fs.Glob(samples.FS, "orders/inbox/*")
	fmt.Println(files)
	// Output: [orders/inbox/2024-03-04-webshop.csv orders/inbox/2024-03-05-phone.csv]
}

func TestOrders(t *testing.T) {
	onBothDatabases(t, "orders", "orders.db", func(t *testing.T, db *sql.DB) {
		sync(t, writes{5 + 9, 0, 0}, "line.yaml")
		holds(t, db, "select id, customer, email, cast(placed as text) from orders order by id",
			"P-2001|Müller & Muster GmbH|einkauf@muster.example|2024-03-05",
			"P-2002|Placeholder Bakery|orders@bakery.example|2024-03-05",
			"W-1001|Acme Anvils Ltd|purchasing@acme.example|2024-03-04",
			"W-1002|Café Nowhere, Old Town|hello@cafe-nowhere.example|2024-03-04",
			"W-1003|Example Observatory|stores@observatory.example|2024-03-04")
		holds(t, db, "select order_id, sku, product, quantity, price from items order by 1, 2",
			"P-2001|007-A|Anvil, 50 kg|1|189.00", "P-2001|809-G|Work gloves|10|4.20", "P-2002|341-S|Flour sieve|3|9.95",
			"W-1001|007-A|Anvil, 50 kg|2|189.00", "W-1001|112-R|Rope, 30 m|5|12.50", "W-1002|340-M|Salt & pepper mill|12|7.10",
			"W-1003|112-R|Rope, 30 m|1|12.50", "W-1003|520-L|Lens cloth|40|0.85", "W-1003|521-T|Tripod|1|64.90")

		const file = "inbox/2024-03-04-webshop.csv"
		write(t, file, strings.Replace(read(t, file), "<qty>40<", "<qty>45<", 1))
		contains(t, run(t, succeeded, "line.yaml", "--dry-run").stdout, "quantity: 40 -> 45")
		sync(t, writes{0, 1, 0}, "line.yaml")
	})
}

func TestLookupLoop(t *testing.T) {
	enter(t, "lookup-loop")
	result := run(t, succeeded, "line.yaml")
	equal(t, result.Steps["List"].Added, 4)
	contains(t, read(t, "README.md"), "2>/dev/null\n"+result.stdout+"```")
	contains(t, result.stderr, "Ada Example has nothing", "Cleo Muster has 3 things")
}

func TestMixedInbox(t *testing.T) {
	onBothDatabases(t, "mixed-inbox", "stock.db", func(t *testing.T, db *sql.DB) {
		must(t, os.CopyFS("inbox", os.DirFS("arrivals")))
		run(t, partial, "line.yaml")
		holds(t, db, "select store, sku, quantity, cast(counted as text) from stock order by 1, 2",
			"East|112-R|18|2024-03-27", "East|341-S|7|2024-03-27", "North|007-A|4|2024-03-25", "North|520-L|1200|2024-03-25",
			"South|007-A|0|2024-03-26", "South|809-G|35|2024-03-26")
		filed, err := fs.Glob(os.DirFS("out"), "*/*")
		must(t, err)
		equal(t, filed, []string{"done/east.xlsx", "done/north.csv", "done/south.xml", "failed/west.csv"})
		contains(t, read(t, "out/rejects.jsonl"), "west.csv:3", "a dozen")
		equal(t, run(t, succeeded, "line.yaml").Steps["Files"].Read, 0)

		write(t, "inbox/west.csv", strings.Replace(read(t, "out/failed/west.csv"), "a dozen", "12", 1))
		sync(t, writes{2, 0, 0}, "line.yaml")
		holds(t, db, "select sku, quantity from stock where store = 'West' order by 1", "007-A|2", "112-R|12")
	})
}

func TestLDIFToWorkbook(t *testing.T) {
	enter(t, "ldif-to-workbook")
	run(t, succeeded, "line.yaml")
	book, err := excelize.OpenFile(filepath.Join("out", "phone-list.xlsx"))
	must(t, err)
	defer book.Close()
	rows, err := book.GetRows("People")
	must(t, err)
	equal(t, rows, [][]string{
		{"Name", "Number", "Department", "Mail", "Phone", "Created"},
		{"Ada Example", "00101", "Engineering", "aexample@example.com", "+1 555 0101; +1 555 0199", "2020-01-06 08:15:00"},
		{"Ben Sample", "00102", "Research, Applied", "bsample@example.com", "", "2021-03-25 12:00:00"},
		{"Cléo Beispiel", "00103", "Sales", "cmuster@example.com; cbeispiel@example.com", "+1 555 0103", "2023-10-02 09:30:00"},
	})
}

func TestRetryRejects(t *testing.T) {
	onBothDatabases(t, "retry-rejects", "expenses.db", func(t *testing.T, db *sql.DB) {
		for _, round := range []struct {
			centre, line         string
			code, added, rejects int
		}{
			{"", "line.yaml", partial, 2, 3},
			{"LAB,4300\n", "retry.yaml", partial, 2, 1},
			{"MOON,4900\n", "retry.yaml", succeeded, 1, 0},
			{"", "retry.yaml", succeeded, 0, 0},
			{"", "line.yaml", succeeded, 0, 0},
		} {
			write(t, "cost-centres.csv", read(t, "cost-centres.csv")+round.centre)
			equal(t, run(t, round.code, round.line).writes(), writes{round.added, 0, 0})
			equal(t, strings.Count(read(t, "out/rejects.jsonl"), "\n"), round.rejects)
		}
		holds(t, db, "select id, account, amount from expenses order by id",
			"E-01|4100|48.90", "E-02|4300|12.00", "E-03|4200|131.50", "E-04|4300|27.35", "E-05|4900|999.99")
	})
}
