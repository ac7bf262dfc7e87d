name: table
state: ${DB}
feed: {name: Events, iterate: {type: sql, url: "sqlite:events.db", table: events, cursor: at}, resume: true}
flow: [{add: {type: sql, url: "${DB}", table: copies}, map: {id: work.id}}]
