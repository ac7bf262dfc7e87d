name: ad-to-postgres
description: Keeps a PostgreSQL table of Active Directory's accounts, reading only what changed.

# The DirSync cookie is kept in the target's own database, so the two commit together.
state: ${DATABASE_URL}

feed:
  name: Accounts
  iterate:
    type: ldap
    url: ${AD_URL}
    caFile: ${AD_CA:-}
    bindDN: ${AD_BIND}
    password: ${AD_PASSWORD}
    base: ${AD_BASE}
    filter: (&(objectClass=user)(!(objectClass=computer)))
    changes: dirsync
  # The first run reads everyone. Later runs get adds, modifies and deletes.
  resume: true
  map:
    # The GUID outlasts every rename and move.
    guid: ad.guid(conn.objectGUID)
    dn: conn.$dn
    login: conn.sAMAccountName
    name: conn.displayName
    mail: conn.mail
    enabled: (conn.userAccountControl & ad.ACCOUNTDISABLE) == 0
    # Null for an account that never expires.
    expires: ad.time(conn.accountExpires)

flow:
  # A delta step follows each entry's tag: it adds, modifies or deletes the row.
  - name: Table
    delta: {type: sql, url: "${DATABASE_URL}", table: accounts}
    link: {guid: work.guid}
