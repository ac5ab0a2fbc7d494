#!/usr/bin/env bash
# Checks every SQL query against the migrations, on a scratch Postgres, and rewrites .sqlx/.
# Run it after changing a query or a migration.
set -euo pipefail
cd "$(dirname "$0")/.."

bin=$(scripts/postgres-bin.sh)
scratch=$(mktemp -d /tmp/proxium-queries.XXXXXX)
as_owner=()
if [ "$(id -u)" = 0 ]; then
  chown nobody "$scratch"
  as_owner=(runuser -u nobody --)
fi
postgres() { (cd / && ${as_owner[@]+"${as_owner[@]}"} "$bin/$1" "${@:2}" >/dev/null); }
trap 'postgres pg_ctl stop -D "$scratch/data" -m immediate; rm -rf "$scratch"' EXIT

postgres initdb -D "$scratch/data" -U proxium --auth=trust --no-sync --locale=C --encoding=UTF8
postgres pg_ctl start -D "$scratch/data" -l "$scratch/log" -o "-c listen_addresses= -k $scratch"
url="postgresql:///postgres?host=$scratch&user=proxium"
cat migrations/*.sql | "$bin/psql" "$url" --quiet --set ON_ERROR_STOP=1 >/dev/null

mkdir "$scratch/queries"
touch services/store/build.rs
DATABASE_URL=$url SQLX_OFFLINE=false SQLX_OFFLINE_DIR=$scratch/queries cargo check --workspace --all-targets --keep-going || status=$?
touch services/store/build.rs
if [ -n "$(ls "$scratch/queries")" ]; then
  rm -rf .sqlx
  cp -r "$scratch/queries" .sqlx
fi
exit "${status:-0}"
