name: api-per-id-setup
description: Makes the table of parcels that line.yaml works on.

feed:
  iterate: {type: file, filePath: parcels.csv}

flow:
  - name: Parcels
    update: {type: sql, url: "${DATABASE_URL:-sqlite:parcels.db}", table: parcels, create: true}
    link: {id: work.id}
    map:
      recipient: work.recipient
      status: {from: work.status, policy: create}
