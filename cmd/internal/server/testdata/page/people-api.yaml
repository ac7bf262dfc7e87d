description: Looks one person up.
feed: {request: {method: GET, path: /people}}
flow:
  - {name: Find, lookup: {type: sql, url: "sqlite:staff.db", table: staff}, link: {id: work.query.id}}
  - respond: {body: {name: work.name}}
