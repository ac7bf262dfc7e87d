description: The source API. Gives the orders of one status, by limit and offset.

feed:
  request: {method: GET, path: /orders}

flow:
  - name: Orders
    loop:
      type: sql
      url: ${ORDERS_URL:-sqlite:orders.db}
      table: orders
      where: status = :status
      orderBy: id
    params:
      args.status: {from: work.query.status, default: shipped}
      limit: {from: work.query.limit, default: 100, as: int}
      offset: {from: work.query.offset, default: 0, as: int}
    map:
      order: conn
    do:
      - script: work.addAttributeValue("orders", work.order)
  - respond:
      body: work.getValues("orders")
