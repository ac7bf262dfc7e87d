name: takeover
state: ${DB}
errors: {max: 1}
feed: {name: Accounts, iterate: {type: file, filePath: accounts.csv}, delta: {key: uid}}
flow:
  - {name: Save, delta: {type: sql, url: "${DB}", table: accounts}, link: {login: work.uid.toLowerCase()}, map: {uid: work.uid}}
