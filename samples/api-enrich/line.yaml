name: api-enrich
description: Prices shopping baskets through a slow API, with many calls under way at once.

vars:
  api: ${API_URL:-http://127.0.0.1:8642}

feed:
  name: Baskets
  iterate: {type: file, filePath: baskets.jsonl}

flow:
  # The steps below work on four baskets at a time.
  - flowControl: {threads: 4}

  # Within a basket, up to three products are asked for at once.
  - name: Products
    parallelForEach: work.lines
    as: line
    maxConcurrency: 3
    timeout: 10s
    do:
      - name: Price
        call: {type: http, method: GET, readOnly: true}
        params:
          url: vars.api + url`/products/${line.sku}`
        map: {}
        reply: {product: conn.name, cents: conn.cents}
    # Each element has its own copy of work, and only its result leaves. The results keep the basket's order.
    result: "({text: line.quantity + ' x ' + work.product, cents: line.quantity * work.cents})"
    target: vars.priced

  - name: Save
    update: {type: sql, url: "${DATABASE_URL:-sqlite:baskets.db}", table: baskets, create: true}
    link: {id: work.id}
    map:
      contents: vars.priced.map(p => p.text).join("; ")
      cents: vars.priced.reduce((sum, p) => sum + p.cents, 0)
