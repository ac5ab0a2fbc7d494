#!/usr/bin/env bash
# Prints the folder that holds the machine's Postgres server programs, or fails if there is none.
set -euo pipefail

for initdb in "$(command -v initdb || true)" /usr/lib/postgresql/*/bin/initdb /usr/pgsql-*/bin/initdb \
  /opt/homebrew/opt/postgresql*/bin/initdb /usr/local/opt/postgresql*/bin/initdb; do
  if [ -x "$initdb" ]; then
    dirname "$(realpath "$initdb")"
    exit 0
  fi
done
exit 1
