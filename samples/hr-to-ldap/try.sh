#!/bin/sh
# Walks through this sample, on a copy of it. "make try-directory" runs it beside a throw-away OpenLDAP.
set -eu

copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
cp -R "$(dirname "$0")/." "$copy"
cd "$copy"

export LDAP_BASE=ou=people,dc=example,dc=com
printf 'dn: %s\nobjectClass: organizationalUnit\n' $LDAP_BASE | ldapadd -x -H "$LDAP_URL" -D "$LDAP_BIND" -w "$LDAP_PASSWORD" >/dev/null

run() {
	printf '\n# %s\n$ loopline run line.yaml' "$1"
	shift
	printf ' %s' "$@"
	echo
	loopline run line.yaml "$@" 2>&1
}

run "Monday: everyone joins." --set export=exports/monday.csv
run "Tuesday: what would change?" --set export=exports/tuesday.csv --dry-run
run "Make it so." --set export=exports/tuesday.csv
run "A second run writes nothing." --set export=exports/tuesday.csv

head -n 1 exports/tuesday.csv >exports/empty.csv
if run "An export that came out empty is refused, and deletes nobody." --set export=exports/empty.csv; then
	exit 1
fi

printf '\n# The directory now holds:\n'
ldapsearch -x -LLL -o ldif-wrap=no -H "$LDAP_URL" -b $LDAP_BASE '(objectClass=inetOrgPerson)' 1.1 | grep .
