description: Starts the export of the shipped orders each night.
schedule: "30 2 * * *"

flow:
  - name: Export
    call:
      type: http
      method: GET
      url: ${LOOPLINE_URL:-http://127.0.0.1:8080}/oms-order-warehouse
      auth: {token: "${LOOPLINE_TOKEN}"}
      # The answer comes when the whole job is done, and a failed job is not to start again by itself.
      timeout: 1h
      retry: {attempts: 1}
    map:
      status: {value: shipped}
    reply:
      rows: conn.rows
      file: conn.file
  - script: task.logmsg("exported " + work.rows + " orders to " + work.file)
