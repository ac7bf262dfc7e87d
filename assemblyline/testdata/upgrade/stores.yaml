name: stores
state: ${DB}
feed: {iterate: {type: file, filePath: teams.csv}}
flow:
  - name: Members
    loop: {type: file}
    params: {filePath: work.team + ".csv"}
    delta: {key: uid, store: work.team}
    do:
      - script: console.log(work.team, work.getOperation(), work.uid)
      - {name: Save, delta: {type: sql, url: "${DB}", table: members}, link: {id: work.team + "/" + work.uid}, map: {uid: work.uid}}
