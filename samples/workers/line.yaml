description: Prices parcels through a slow service, on as many workers as there are.

# The queue is in the state database. As the target is there too, each row lands exactly once.
state: ${PG_URL}

connectors:
  db: {type: sql, url: "${PG_URL}"}

vars:
  # Each worker fills this in from its own environment.
  worker: ${WORKER_NAME:-unnamed}

feed:
  name: Parcels
  iterate:
    use: db
    query: SELECT n AS id, 100 + n * 37 % 5000 AS grams FROM generate_series(1, 1000) AS n

flow:
  - flowControl: {processes: 2, batch: 50}
  - name: Price
    script: |
      system.sleep(0.005); // stands for a call to a slow service
      work.cents = 250 + 40 * Math.ceil(work.grams / 500);
  - name: Save
    update: {use: db, table: parcel_prices, create: true}
    link: {id: work.id}
    map:
      cents: {from: work.cents, as: int}
      priced_by: {from: vars.worker, policy: create}
