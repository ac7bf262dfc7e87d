name: orders
description: Loads an inbox of CSV files, with each order's items as XML in one column, into two tables.

connectors:
  # SQLite beside this file, unless DATABASE_URL names another database.
  db: {type: sql, url: "${DATABASE_URL:-sqlite:orders.db}", create: true}

# One cycle for each file, so a file is loaded whole or not at all.
feed:
  name: Files
  iterate: {type: directory, path: inbox, pattern: "*.csv"}

flow:
  # The outer loop reads the file that the feed found.
  - name: Orders
    loop: {type: file, parser: csv}
    params: {filePath: work.path}
    do:
      # The exports close with a trailer row, which is no order.
      - name: Trailer
        if: work.id == "END"
        then:
          - exitBranch: Orders

      # An update adds what is new, changes what differs, and leaves the rest alone.
      - name: SaveOrder
        update: {use: db, table: orders}
        link: {id: work.id}
        map:
          customer: work.customer.trim()
          email: work.email.toLowerCase()
          placed: {from: work.placed, as: date}

      # The inner loop parses the XML in this order's "items" cell.
      - name: Items
        loop: {type: formEntry, parser: xml}
        params: {entryRawData: work.items}
        do:
          - name: SaveItem
            update: {use: db, table: items}
            link: {order_id: work.id, sku: work.sku}
            map:
              product: work.product
              quantity: {from: work.qty, as: int}
              price: {from: work.price, as: decimal}
