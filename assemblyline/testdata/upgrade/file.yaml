name: file
state: ${DB}
feed: {name: Log, iterate: {type: file, filePath: log.csv}, resume: true}
flow: [{add: {type: sql, url: "${DB}", table: log}}]
