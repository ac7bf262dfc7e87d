name: doubt
state: ${DB}
vars: {fail: false}
feed: {name: People, iterate: {type: file, filePath: people.csv}, delta: {key: id}}
flow:
  - script: console.log(work.getOperation(), work.id)
  - {name: Save, delta: {type: sql, url: "sqlite:people.db", table: people}, link: {id: work.id}, map: {title: work.title}}
  - {name: News, add: {type: file, filePath: news.csv, append: false}}
hooks:
  epilog: if (vars.fail) throw new Error("the table has the changes, and the snapshot does not")
