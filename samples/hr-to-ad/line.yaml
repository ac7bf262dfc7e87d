name: hr-to-ad
description: Keeps the accounts and department groups of Active Directory in step with the HR export.
vars: {export: exports/monday.csv, root: "${AD_BASE:-OU=Corp,DC=corp,DC=example,DC=com}"}
# A run that would change more than this writes nothing, and leaves a plan to review and apply.
guard: {maxAdds: 50, maxModifies: 10%}

connectors:
  ad: {type: ldap, url: "${AD_URL}", caFile: "${AD_CA:-}", bindDN: "${AD_BIND}", password: "${AD_PASSWORD}", base: "${root}", createParents: true}
errors: {max: 50, rejects: rejects.jsonl}

feed:
  name: HR
  iterate: {type: file, filePath: "${export}"}
  map: {"*": true, password: system.randomPassword()}

flow:
  - name: People
    update: {use: ad, filter: (employeeID=*), deleteSubtree: true}
    link: {employeeID: work.id}
    map:
      sAMAccountName: {from: 'system.ascii(work.first.charAt(0) + work.last).toLowerCase().replace(/[^a-z]/g, "")', unique: {maxLength: 20}}
      $dn: dn`CN=${conn.sAMAccountName},OU=${work.dept},OU=Staff,` + vars.root
      objectClass: [user]
      displayName: work.first + " " + work.last
      uidNumber: {sequence: {name: uids, start: 10000}}
      manager: {ref: {employeeID: work.manager}}
      unicodePwd: ad.password(work.password) # written only with an add
      userAccountControl: {from: ad.NORMAL_ACCOUNT, policy: create}
    prune:
      set: {userAccountControl: current.userAccountControl | ad.ACCOUNTDISABLE}
      restore: {userAccountControl: current.userAccountControl & ~ad.ACCOUNTDISABLE}
      deleteAfter: 90d
      despiteErrors: true
    hooks:
      beforeAdd: work.login = conn.sAMAccountName
      afterAdd:
        - name: Welcome
          add: {type: file, filePath: welcome.csv, append: true}
          map: {login: work.login, password: work.password}

  - name: Groups
    update: {use: ad, filter: (&(objectClass=group)(description=department))}
    link: {cn: work.dept}
    map:
      $dn: dn`CN=${work.dept},OU=Groups,` + vars.root
      objectClass: [group]
      description: {value: department}
      member: {ref: {employeeID: work.id}, in: People, policy: gather}
