package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
)

const itemsAnOrder = 5

func nestedRows() []row {
	const copying = "`psql \\copy`"
	return []row{
		{
			id: "pg-nested", title: "%s XML items in orders, into two tables", size: 100e3,
			setUp: loadNested, beside: copying, atMost: 2, memoryMiB: 150, tenth: timeGrows,
		},
		{id: "pg-nested-same", title: "Again, unchanged", size: 100e3, setUp: unchangedNested, beside: copying, memoryMiB: 150},
		{id: "pg-nested-distant", title: "`pg-nested`, 5 ms away", size: 100e3, setUp: distantNested, entriesATrip: 20},
	}
}

const nestedLine = `connectors:
  db: {type: sql, url: "${PG_URL}"}
feed:
  iterate: {type: file, filePath: nested.csv}
flow:
  - update: {use: db, table: orders}
    link: {id: work.id}
    map: {customer: work.customer, email: work.email}
  - loop: {type: formEntry, parser: xml}
    params: {entryRawData: work.items}
    do:
      - update: {use: db, table: items}
        link: {order_id: work.id, sku: work.sku}
        map: {product: work.product, quantity: work.qty, price: work.price}
`

// shop is the orders and their items, both nested in one file and flat in two.
type shop struct {
	database
	orders, items [][]string
}

func newShop(s *site) shop {
	h := shop{database: s.postgres()}
	random := rand.New(rand.NewPCG(seed, 0))
	var nested [][]string
	for len(h.items) < s.size {
		p, cell := person(len(h.orders)), "<items>"
		order := []string{p[colID], p[colSurname] + " Ltd", p[colMail]}
		for i := range min(itemsAnOrder, s.size-len(h.items)) {
			sku, product := fmt.Sprintf("%03d-%c", random.IntN(1000), 'A'+i), pick(random, []string{"Anvil, 50 kg", "Lens cloth", "Tripod"})
			quantity, price := fmt.Sprint(1+random.IntN(40)), fmt.Sprintf("%d.%02d", random.IntN(200), random.IntN(100))
			cell += fmt.Sprintf(`<item sku="%s"><product>%s</product><qty>%s</qty><price>%s</price></item>`, sku, product, quantity, price)
			h.items = append(h.items, []string{order[0], sku, product, quantity, price})
		}
		h.orders, nested = append(h.orders, order), append(nested, append(order, cell+"</items>"))
	}
	s.writeCSV("nested.csv", []string{"id", "customer", "email", "items"}, slices.Values(nested))
	s.writeCSV("orders.csv", []string{"id", "customer", "email"}, slices.Values(h.orders))
	s.writeCSV("items.csv", []string{"order_id", "sku", "product", "quantity", "price"}, slices.Values(h.items))
	return h
}

// empty gives an action that makes the two tables anew, with a prefix to their names.
func (h shop) empty(prefix string) func() {
	return func() {
		h.exec(fmt.Sprintf(`drop table if exists %[1]sitems, %[1]sorders;
			create table %[1]sorders (id text primary key, customer text, email text);
			create table %[1]sitems (order_id text references %[1]sorders, sku text, product text, quantity int, price numeric(10, 2),
				primary key (order_id, sku))`, prefix))
	}
}

func (h shop) copyBoth(prefix string) func() usage {
	return h.command("", "psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", "--dbname="+h.url,
		`--command=\copy `+prefix+"orders from orders.csv csv header", `--command=\copy `+prefix+"items from items.csv csv header")
}

func (h shop) holdsAll(prefix string) func() {
	return func() {
		h.expect(prefix+"orders", h.queryDigest(h.db, "select * from "+prefix+"orders"), digestOf(slices.Values(h.orders)))
		h.expect(prefix+"items", h.queryDigest(h.db, "select * from "+prefix+"items"), digestOf(slices.Values(h.items)))
	}
}

func (h shop) beside(sync side) contest {
	return contest{
		loopline: sync, check: h.holdsAll(""),
		peer: side{before: h.empty("copied_"), run: h.copyBoth("copied_")}, checkPeer: h.holdsAll("copied_"),
	}
}

func (h shop) load() contest {
	return h.beside(side{before: h.empty(""), run: h.line("line.yaml", nestedLine, counts{Added: len(h.orders) + h.size})})
}

func loadNested(s *site) contest { return newShop(s).load() }

func distantNested(s *site) contest {
	h := newShop(s)
	return s.distant(h.load(), "PG_URL", h.url, h.address)
}

func unchangedNested(s *site) contest {
	h := newShop(s)
	h.empty("")()
	h.copyBoth("")()
	h.exec("vacuum analyze")
	return h.beside(side{run: h.line("line.yaml", nestedLine, counts{Unchanged: len(h.orders) + h.size})})
}
