package main

import (
	"database/sql"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	_ "modernc.org/sqlite"
)

func orderRows() []row {
	return []row{{
		id: "orders", title: "The orders sample, %s items", size: 100e3, setUp: loadOrders,
		beside: "hand-written", atMost: 1.3, memoryMiB: 150,
	}, {
		id: "orders-go", title: "The same in Go", size: 100e3, setUp: loadOrdersInGo,
		beside: "its line file", atMost: 1.05, memoryMiB: 150,
	}}
}

func (s *site) ordersSample() string {
	text, err := os.ReadFile(filepath.Join(s.bench.module, "samples", "orders", "line.yaml"))
	s.ok(err)
	return string(text)
}

func (s *site) sqlite(name string) *sql.DB {
	db, err := sql.Open("sqlite", s.path(name))
	if s.ok(err) {
		s.atEnd(db.Close)
	}
	return db
}

func loadOrders(s *site) contest {
	orders := s.writeInbox()
	s.setEnv("DATABASE_URL", "sqlite:orders.db")
	return contest{
		loopline:  side{before: s.remove("orders.db"), run: s.line("line.yaml", s.ordersSample(), counts{Added: orders + s.size})},
		peer:      side{before: s.remove("peer.db"), run: s.handWritten("orders", "inbox", "peer.db")},
		checkPeer: s.sameOrders("orders.db", "peer.db"),
	}
}

func loadOrdersInGo(s *site) contest {
	orders := s.writeInbox()
	s.setEnv("DATABASE_URL", "sqlite:orders.db")
	s.setEnv("GOGC", "400") // the command would else tune its collector, which a library must leave to its host
	// A table's key takes the order of the link, and both must build the same index.
	twin := strings.Replace(s.ordersSample(), "{order_id: work.id, sku: work.sku}", "{sku: work.sku, order_id: work.id}", 1)
	return contest{
		loopline:  side{before: s.remove("embedded.db"), run: s.command("", s.bench.program("embedded"))},
		peer:      side{before: s.remove("orders.db"), run: s.line("line.yaml", twin, counts{Added: orders + s.size})},
		checkPeer: s.sameOrders("embedded.db", "orders.db"),
	}
}

func (s *site) sameOrders(ourFile, theirFile string) func() {
	return func() {
		ours, theirs := s.sqlite(ourFile), s.sqlite(theirFile)
		for _, query := range []string{
			"select id, customer, email, cast(placed as text) from orders",
			"select order_id, sku, product, quantity, cast(price as real) from items",
		} {
			s.expect(query, s.queryDigest(ours, query), s.queryDigest(theirs, query))
		}
	}
}

// writeInbox spreads the items over files of a thousand orders, each with one to nine items.
func (s *site) writeInbox() (orders int) {
	random := rand.New(rand.NewPCG(seed, 0))
	products := []string{"Anvil, 50 kg", "Rope, 30 m", "Salt &amp; pepper mill", "Lens cloth", "Tripod", "Crème brûlée torch"}
	for left := s.size; left > 0; {
		var rows [][]string
		for ; left > 0 && len(rows) < 1000; orders++ {
			items := "<items>"
			for i := range min(left, 1+random.IntN(9)) {
				items += fmt.Sprintf(`<item sku="%03d-%c"><product>%s</product><qty>%d</qty><price>%d.%02d</price></item>`,
					random.IntN(1000), 'A'+i, pick(random, products), 1+random.IntN(40), random.IntN(200), random.IntN(100))
				left--
			}
			p := person(orders)
			placed := fmt.Sprintf("2024-03-%02d", 1+random.IntN(28))
			rows = append(rows, []string{"W-" + p[colID], p[colSurname] + " Ltd ", p[colMail], placed, items + "</items>"})
		}
		rows = append(rows, []string{"END", fmt.Sprint(len(rows), " orders"), "", "", ""})
		header := []string{"id", "customer", "email", "placed", "items"}
		s.writeCSV(fmt.Sprintf("inbox/%08d.csv", orders), header, records(len(rows), func(i int) []string { return rows[i] }))
	}
	return orders
}
