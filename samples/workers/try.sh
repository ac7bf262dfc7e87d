#!/bin/sh
# Starts two workers and a run. "make try-workers" runs it beside a throw-away PostgreSQL, which $PG_URL names.
set -eu
cd "$(dirname "$0")"

WORKER_NAME=one loopline worker . &
one=$!
WORKER_NAME=two loopline worker . &
two=$!
trap 'kill $one $two; wait' EXIT

loopline run line.yaml

printf '\n# Who priced the parcels:\n'
psql --no-psqlrc "$PG_URL" -c 'SELECT priced_by, count(*) FROM parcel_prices GROUP BY ROLLUP (1) ORDER BY 1'
