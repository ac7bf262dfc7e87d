name: expenses
description: Books expenses to cost centres, and sets aside those that it cannot book.

# Up to 100 entries may fail. Each gets a line in the rejects file, with the cause and the entry.
errors: {max: 100, rejects: out/rejects.jsonl}

feed:
  name: Expenses
  iterate: {type: file, filePath: expenses.csv}

flow:
  # No match is an error, which fails this entry's cycle alone.
  - name: CostCentre
    lookup: {type: file, filePath: cost-centres.csv}
    link: {code: work.centre}
    map: {account: conn.account}

  - name: Book
    update: {type: sql, url: "${DATABASE_URL:-sqlite:expenses.db}", table: expenses, create: true}
    link: {id: work.id}
    map:
      account: work.account
      purpose: work.purpose
      amount: {from: work.amount, as: decimal}
