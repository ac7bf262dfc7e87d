name: lookup-loop
description: Lists the equipment that each leaver must hand back, whether that is nothing, one thing or several.

feed:
  name: Leavers
  iterate: {type: file, filePath: leavers.csv}

flow:
  # With a link, a loop runs once for each match. The file is read once, and indexed.
  - name: Equipment
    loop: {type: file, filePath: equipment.csv}
    init: select
    link: {holder: work.uid}
    # What the map brings lasts for one iteration, so nothing leaks to the next person.
    map:
      tag: conn.tag
      thing: conn.description
    hooks:
      # Both hooks are optional. A plain lookup step would fail in these two cases.
      onNoMatch: task.logmsg(`${work.name} has nothing to hand back`)
      onMultiple: task.logmsg(`${work.name} has ${matches.length} things to hand back`)
    do:
      - name: List
        add: {type: file, filePath: "-", parser: csv}
        map:
          name: work.name
          due: work.lastDay
          number: loop.times
          tag: work.tag
          thing: work.thing
