description: Keeps people and their groups in step with the HR export.
schedule: "0 0 29 2 *"
vars: {export: monday.csv}
inputs: [export]
errors: {max: 10}
connectors:
  db: {type: sql, url: "sqlite:staff.db", create: true}
feed:
  name: HR export
  iterate: {type: file, filePath: "${export}"}
flow:
  - name: Still employed
    if: work.status == "active"
    then:
      - name: Person
        update: {use: db, table: staff}
        link: {id: work.id}
        map: {name: work.name, team: work.team, hours: {from: work.hours, as: int}}
      - name: Each group
        forEach: work.groups.split(" ")
        do:
          - name: Membership
            update: {use: db, table: members}
            link: {id: work.id, team: item}
            map: {}
    else:
      - name: Note
        script: task.logmsg("employee " + work.id + " has left")
      - name: Leaver
        delete: {use: db, table: staff}
        link: {id: work.id}
        hooks: {onNoMatch: return}
