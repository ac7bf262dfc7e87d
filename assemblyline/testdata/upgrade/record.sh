#!/bin/sh
# Runs the lines of this folder with one release, and dumps the database that holds their state and most of their targets.
# A release that changes the state's format adds its dumps here. The older files are never made again.
#
#   record.sh LOOPLINE sqlite:t.db format-N-sqlite
#   record.sh LOOPLINE postgres://.../EMPTY_DATABASE format-N-postgres
set -eu
loopline=$1
export DB=$2
here=$(cd "$(dirname "$0")" && pwd)
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT
cp "$here"/*.yaml "$folder"
cd "$folder"

write() { file=$1; shift; printf '%s\n' "$@" > "$file"; }
run() { line=$1; shift; "$loopline" run "$line.yaml" "$@" >&2; }
tables='CREATE TABLE accounts (login text PRIMARY KEY, uid text); CREATE TABLE members (id text PRIMARY KEY, uid text);
CREATE TABLE log (id text); CREATE TABLE copies (id text)'
case $DB in
sqlite:*) sqlite3 t.db "$tables" ;;
*) psql -q "$DB" -c "$tables" ;;
esac

sqlite3 people.db 'CREATE TABLE people (id text PRIMARY KEY, title text)'
write people.csv id,title ada,Dev bob,Ops cy,QA dee,HR
run doubt
write people.csv id,title ada,Lead cy,QA dee,HR eve,New
run doubt --set fail=true && exit 1

write accounts.csv uid,name jdoe,J leaver,L other,O
run takeover
write accounts.csv uid,name JDoe,J other,O cut
run takeover && exit 1

write teams.csv team red blue
write red.csv uid al bo
write blue.csv uid al cy
run stores

write log.csv id a b
run file

sqlite3 events.db "CREATE TABLE events (id text PRIMARY KEY, at integer); INSERT INTO events VALUES ('a', 1), ('b', 2)"
run table

case $DB in
sqlite:*) sqlite3 t.db .dump | grep -v -e '^PRAGMA' ;;
*) pg_dump --inserts --no-owner "$DB" | grep -v -e '^--' -e '^SET ' -e '^SELECT pg_catalog' -e '^\\' -e '^$' ;;
esac > "$here/$3.sql"
for log in t.db-*.doubts; do
	if [ -f "$log" ]; then cp "$log" "$here/$3${log#t.db}"; fi
done
