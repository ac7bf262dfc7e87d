name: group-membership
description: Keeps LDAP groups equal to the teams in a PostgreSQL database.

vars:
  people: ${LDAP_PEOPLE:-ou=people,dc=example,dc=com}
  groups: ${LDAP_GROUPS:-ou=groups,dc=example,dc=com}

connectors:
  db: {type: sql, url: "${DATABASE_URL}"}
  directory: {type: ldap, url: "${LDAP_URL}", bindDN: "${LDAP_BIND}", password: "${LDAP_PASSWORD}"}

# One cycle for each team.
feed:
  name: Teams
  iterate: {use: db, table: teams, orderBy: name}

flow:
  # A Lookup loop: once for each of the team's rows, if it has any.
  - name: Members
    loop: {use: db, table: team_members}
    init: select
    link: {team: work.name}
    do:
      # The directory knows where each person's entry is today.
      - name: Person
        lookup: {use: directory, base: "${people}"}
        link: {employeeNumber: work.employee_no}
        map: {person: conn.$dn}
        hooks:
          onNoMatch: |
            task.logmsg("warn", `${work.name}: employee ${work.employee_no} has no account yet`)
            system.continueLoop()
      - script: work.addAttributeValue("member", work.person)

  # Only the members that differ are sent, however large the group is.
  - name: Groups
    update: {use: directory, base: "${groups}", filter: (objectClass=groupOfNames)}
    link: {cn: work.name}
    map:
      $dn: dn`cn=${work.name},` + vars.groups
      objectClass: [groupOfNames]
      description: work.purpose
      # A groupOfNames cannot be empty, so a team of nobody gets a placeholder.
      member: {from: work.member, default: cn=nobody}
    prune: true
