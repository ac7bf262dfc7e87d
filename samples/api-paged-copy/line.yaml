name: api-paged-copy
description: Copies contacts from one API to another, a page at a time.

vars:
  api: ${API_URL:-http://127.0.0.1:8642}

flow:
  # Asks with ?limit=100&offset=0, then 100, and so on. Memory holds two pages at most.
  - name: Contacts
    pages: {type: http, url: "${api}/old-crm/contacts"}
    size: 100
    do:
      # One POST for each page, with an array of its entries.
      - name: Import
        add: {type: http, url: "${api}/new-crm/imports"}
        # The headers tell the receiver which pages belong together, and which is the last.
        params: {headers: page.headers}
        each: page.entries
        map:
          externalId: item.id
          name: item.first + " " + item.last
          email: item.email.toLowerCase()
