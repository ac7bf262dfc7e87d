name: api-per-id
description: Asks a carrier's API about each parcel that is still under way, and notes the answer.

vars:
  api: ${API_URL:-http://127.0.0.1:8642}

connectors:
  parcels: {type: sql, url: "${DATABASE_URL:-sqlite:parcels.db}", table: parcels}

# The feed is the loop: one cycle for each id.
feed:
  name: UnderWay
  iterate: {use: parcels, where: "status <> 'delivered'"}

flow:
  - name: Track
    # readOnly lets a dry run send the call. rate keeps to 20 requests a second.
    call: {type: http, method: GET, readOnly: true, rate: 20, notFoundIsEmpty: true}
    # The url tag escapes the id, so the slash in PX/103 does not change the path.
    params:
      url: vars.api + url`/parcels/${work.id}`
    map: {}
    reply:
      status: {from: conn.status, default: unknown}

  - name: Note
    update: parcels
    link: {id: work.id}
    map: {status: work.status}
