name: mixed-inbox
description: Loads stock counts from CSV, XML and workbook files, and files each away as done or failed.

# A bad file does not hold up the others. The run then ends as partial, with exit code 3.
errors: {max: -1, rejects: out/rejects.jsonl}

feed:
  name: Files
  iterate:
    type: directory
    path: inbox
    pattern: "*.{csv,xml,xlsx}"
    # A file is moved only after its rows are committed.
    moveTo: out/done
    moveFailedTo: out/failed

flow:
  # With no parser named, each file's extension chooses one.
  - name: Counts
    loop: {type: file}
    params: {filePath: work.path}
    # Names match in any letter case, and "as" gives every format the same types.
    map:
      store: conn.store
      sku: conn.sku
      quantity: {from: conn.quantity, as: int, required: true}
      counted: {from: conn.counted, as: date}
    do:
      # One bad row fails the file's cycle, which takes back the rows before it.
      - name: Save
        update: {type: sql, url: "${DATABASE_URL:-sqlite:stock.db}", table: stock, create: true}
        link: {store: work.store, sku: work.sku}
        map:
          quantity: work.quantity
          counted: work.counted
