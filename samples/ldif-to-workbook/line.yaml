name: ldif-to-workbook
description: Turns a directory dump, as ldapsearch or slapcat writes it, into a phone list for a spreadsheet.

vars:
  dump: people.ldif

feed:
  name: Dump
  iterate: {type: file, filePath: "${dump}"}

flow:
  # A dump holds units and groups too.
  - name: People
    if: work.getValues("objectClass").some(name => name.toLowerCase() == "inetorgperson")
    then:
      # The workbook appears whole when the run ends, or not at all.
      - name: Rows
        add:
          type: file
          filePath: out/phone-list.xlsx
          # Several values share a cell.
          parser: {type: xlsx, sheet: People, separator: "; "}
        # The map gives the columns, and their order.
        map:
          Name: work.cn
          # Text stays text, so the number keeps its zeros.
          Number: work.employeeNumber
          Department: ldap.name(ldap.parent(work.$dn))
          Mail: work.mail
          Phone: work.telephoneNumber
          Created: {from: work.createTimestamp, as: timestamp}
