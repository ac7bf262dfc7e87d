package main

import (
	"database/sql"
	"encoding/csv"
	"encoding/xml"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	_ "modernc.org/sqlite"
)

const (
	orderTables = `
		create table if not exists orders (id text primary key, customer text, email text, placed date);
		create table if not exists items (order_id text, sku text, product text, quantity integer, price text, primary key (order_id, sku))`
	saveOrder = `insert into orders values (?, ?, ?, ?)
		on conflict do update set customer = excluded.customer, email = excluded.email, placed = excluded.placed`
	saveItem = `insert into items values (?, ?, ?, ?, ?)
		on conflict do update set product = excluded.product, quantity = excluded.quantity, price = excluded.price`
)

type orderItems struct {
	Items []struct {
		SKU      string `xml:"sku,attr"`
		Product  string `xml:"product"`
		Quantity int    `xml:"qty"`
		Price    string `xml:"price"`
	} `xml:"item"`
}

// loadOrders does what the orders sample does, with prepared statements in one transaction.
func loadOrders(inbox, database string) error {
	db, err := sql.Open("sqlite", database)
	if err != nil {
		return err
	}
	defer db.Close()
	if _, err := db.Exec(orderTables); err != nil {
		return err
	}
	tx, err := db.Begin()
	if err != nil {
		return err
	}
	orders, ordersErr := tx.Prepare(saveOrder)
	items, itemsErr := tx.Prepare(saveItem)
	files, err := filepath.Glob(filepath.Join(inbox, "*.csv"))
	if err := errors.Join(ordersErr, itemsErr, err); err != nil {
		return err
	}
	for _, file := range files {
		if err := loadOrderFile(file, orders, items); err != nil {
			return err
		}
	}
	return tx.Commit()
}

func loadOrderFile(path string, orders, items *sql.Stmt) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	reader := csv.NewReader(file)
	reader.ReuseRecord = true
	if _, err := reader.Read(); err != nil {
		return err
	}
	for {
		row, err := reader.Read()
		if errors.Is(err, io.EOF) || err == nil && row[0] == "END" {
			return nil
		} else if err != nil {
			return err
		}
		var order orderItems
		_, err = time.Parse(time.DateOnly, row[3])
		if err := errors.Join(err, xml.Unmarshal([]byte(row[4]), &order)); err != nil {
			return err
		}
		if _, err := orders.Exec(row[0], strings.TrimSpace(row[1]), strings.ToLower(row[2]), row[3]); err != nil {
			return err
		}
		for _, item := range order.Items {
			if _, err := items.Exec(row[0], item.SKU, item.Product, item.Quantity, item.Price); err != nil {
				return err
			}
		}
	}
}
