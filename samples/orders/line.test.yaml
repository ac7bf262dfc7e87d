# "loopline test" runs these cases against line.yaml. They need no inbox and no database.
# The Items loop is given nothing, so it parses each order's XML for real.
cases:
  - name: loads each file up to its trailer
    given:
      Files: [{path: monday.csv}, {path: tuesday.csv}]
      Orders:
        - $when: {filePath: monday.csv}
          id: A-1
          customer: " Acme Anvils "
          email: Sales@Acme.example
          placed: 5 Mar 2024
          items: <items><item sku="007"><product>Anvil</product><qty>2</qty><price>189.00</price></item></items>
        - {$when: {filePath: monday.csv}, id: END}
        - {$when: {filePath: monday.csv}, id: after the trailer}
        - {$when: {filePath: tuesday.csv}, id: A-2, customer: Bakery, email: b@example.com, placed: 2024-03-06}
    writes:
      SaveOrder:
        - add: {id: A-1, customer: Acme Anvils, email: sales@acme.example, placed: 2024-03-05}
        - add: {id: A-2, customer: Bakery, email: b@example.com, placed: 2024-03-06}
      SaveItem:
        - add: {order_id: A-1, sku: 007, product: Anvil, quantity: 2, price: 189.00}

  - name: changes a quantity and nothing else
    given:
      Files: [{path: monday.csv}]
      Orders:
        - &order {id: A-1, customer: Acme, email: a@example.com, placed: 2024-03-05}
      Items: [{sku: 007, product: Anvil, qty: 3, price: 189.00}]
      SaveOrder: [*order]
      SaveItem: [{order_id: A-1, sku: 007, product: Anvil, quantity: 2, price: 189.00}]
    writes:
      SaveItem:
        - modify: {quantity: 3}
          where: {order_id: A-1, sku: 007}

  - name: loads nothing of a file that has a bad quantity
    given:
      Files: [{path: monday.csv}]
      Orders: [*order]
      Items: [{sku: 007, product: Anvil, qty: many, price: 189.00}]
    error: '"many"'
    writes: {}
