name: api-time-windows
description: Fetches a long range of meter readings from an API that gives a week at most.

vars:
  api: ${API_URL:-http://127.0.0.1:8642}
  from: "2024-01-01"
  until: "2024-04-01"
  days: 7

scripts: [dates.js]

flow:
  - name: Windows
    # A local belongs to the loop, and the condition sees it.
    locals: {start: vars.from}
    while: vars.start < vars.until
    do:
      # Each window ends where the next begins, and the last is cut short.
      - set:
          end: earlier(addDays(vars.start, vars.days), vars.until)

      - name: Readings
        loop: {type: http, url: "${api}/readings"}
        params:
          query.from: vars.start
          query.until: work.end
        do:
          - name: Save
            update: {type: sql, url: "${DATABASE_URL:-sqlite:readings.db}", table: readings, create: true}
            link: {day: work.day}
            map: {kwh: work.kwh}

      # Keep each window, even if a later one fails.
      - commit
      - script: vars.start = work.end
