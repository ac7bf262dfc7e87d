# Makes the folder of cards match people.log.
feed:
  iterate: {type: file, filePath: people.log, parser: logfmt}
flow:
  - name: Cards
    update: {type: cards, path: cards, key: id}
    link: {id: work.id}
    prune: true
