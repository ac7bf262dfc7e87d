name: api-do-while
description: Fetches a catalogue by page number, for as long as the API says that there is more.

vars:
  api: ${API_URL:-http://127.0.0.1:8642}

# With no feed, the flow runs once.
flow:
  # The test comes after the body, so the first page is always fetched.
  - name: Pages
    doWhile: work.hasMore
    # An API that never says "no more" is an error, not an endless run.
    limit: 500
    do:
      - name: Fetch
        call: {type: http, method: GET, url: "${api}/products", readOnly: true}
        # The map of a GET is its query. loop.times counts 1, 2, 3.
        map: {page: loop.times}
        reply:
          products: conn.products
          hasMore: conn.hasMore

      - name: Products
        forEach: work.products
        as: product
        do:
          - name: Save
            update: {type: sql, url: "${DATABASE_URL:-sqlite:catalogue.db}", table: products, create: true}
            link: {sku: product.sku}
            map:
              name: product.name
              cents: product.cents

      # Keep each page, even if a later one fails.
      - commit
