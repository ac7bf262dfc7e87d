# "loopline test" runs these without a server.
cases:
  - name: a joiner gets a free login, the next number, a manager and a group
    vars: {root: OU=Corp}
    given:
      HR:
        - {id: 1, first: Jörg, last: Müster, dept: Sales, manager: null}
        - {id: 2, first: Jana, last: Muster, dept: Sales, manager: 1}
      People:
        - &joerg
          $dn: CN=jmuster,OU=Sales,OU=Staff,OU=Corp
          objectClass: [user]
          employeeID: 1
          sAMAccountName: jmuster
          displayName: Jörg Müster
          uidNumber: 10000
          userAccountControl: 512
      Groups:
        - &sales
          $dn: CN=Sales,OU=Groups,OU=Corp
          objectClass: [group]
          cn: Sales
          description: department
          member: CN=jmuster,OU=Sales,OU=Staff,OU=Corp
    writes:
      People:
        - add:
            $dn: CN=jmuster2,OU=Sales,OU=Staff,OU=Corp
            objectClass: [user]
            employeeID: 2
            sAMAccountName: jmuster2
            displayName: Jana Muster
            uidNumber: 10001
            manager: CN=jmuster,OU=Sales,OU=Staff,OU=Corp
            unicodePwd: $any
            userAccountControl: 512
      Welcome:
        - add: {login: jmuster2, password: $any}
      Groups:
        - modify:
            member: ["CN=jmuster,OU=Sales,OU=Staff,OU=Corp", "CN=jmuster2,OU=Sales,OU=Staff,OU=Corp"]

  - name: a mover keeps the login, and leaves the old group
    vars: {root: OU=Corp}
    given:
      HR:
        - {id: 1, first: Jörg, last: Müster, dept: Lab, manager: null}
      People: [*joerg]
      Groups: [*sales]
    writes:
      People:
        - modify: {$dn: "CN=jmuster,OU=Lab,OU=Staff,OU=Corp"}
      Groups:
        - add: {$dn: "CN=Lab,OU=Groups,OU=Corp", objectClass: [group], cn: Lab, description: department, member: "CN=jmuster,OU=Lab,OU=Staff,OU=Corp"}
        - modify: {member: null}
          where: {cn: Sales}

  - name: a leaver is disabled
    vars: {root: OU=Corp}
    given:
      HR:
        - {id: 1, first: Jörg, last: Müster, dept: Sales, manager: null}
      People:
        - *joerg
        - {$dn: "CN=fspecimen,OU=Lab,OU=Staff,OU=Corp", employeeID: 5, userAccountControl: 512}
      Groups: [*sales]
    writes:
      People:
        - modify: {userAccountControl: 514}
          where: {employeeID: 5}

  - name: a rehire is enabled, and a leaver is deleted after 90 days
    vars: {root: OU=Corp}
    given:
      HR:
        - {id: 1, first: Jörg, last: Müster, dept: Sales, manager: null}
      People:
        - $marked: 30d
          $dn: CN=jmuster,OU=Sales,OU=Staff,OU=Corp
          objectClass: [user]
          employeeID: 1
          sAMAccountName: jmuster
          displayName: Jörg Müster
          uidNumber: 10000
          userAccountControl: 514
        - {$marked: 91d, $dn: "CN=fspecimen,OU=Lab,OU=Staff,OU=Corp", employeeID: 5, userAccountControl: 514}
        - {$marked: 89d, $dn: "CN=jmuster2,OU=Lab,OU=Staff,OU=Corp", employeeID: 2, userAccountControl: 514}
      Groups: [*sales]
    writes:
      People:
        - modify: {userAccountControl: 512}
          where: {employeeID: 1}
        - delete: {employeeID: 5}
