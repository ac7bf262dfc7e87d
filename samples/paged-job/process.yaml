description: The process API. Pages through the source API, transforms, and posts each page to the target API.

vars:
  rows: 0
  file: ""

connectors:
  api: {type: http, auth: {token: "${LOOPLINE_TOKEN}"}, url: "${LOOPLINE_URL:-http://127.0.0.1:8080}/orders"}

feed:
  request: {method: GET, path: /oms-order-warehouse}

flow:
  - name: Pages
    pages: api
    size: 100
    params:
      query.status: work.query.status
    do:
      - name: Post
        add: {use: api, url: "${LOOPLINE_URL:-http://127.0.0.1:8080}/warehouse-files"}
        params:
          headers: page.headers
        each: page.entries
        map:
          order: {from: item.id, required: true}
          customer: item.customer.trim().toUpperCase()
          total: {from: item.total, as: decimal}
      - name: Count
        script: |
          vars.rows += page.entries.length
          vars.file = "orders-" + page.batchExecutionId + ".jsonl"
  - respond:
      body:
        rows: vars.rows
        file: vars.file
