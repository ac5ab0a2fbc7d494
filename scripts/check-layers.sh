#!/usr/bin/env bash
# Fails if a module of the engine imports from its own layer or a later one, or one saver from another,
# or if the gateway or the local router comes to depend on Postgres.
set -euo pipefail
cd "$(dirname "$0")/../services/engine/src"

layers=("budget model profile units" wire "agents keys" ledger cache savers proof conversation exchange)
status=0
refuse() {
  if grep .; then
    echo "^ $1" >&2
    return 1
  fi
}

earlier=""
for layer in "${layers[@]}"; do
  for module in $layer; do
    # Whatever else follows `crate::` is refused: a group, and a name that lib.rs exports again, too.
    { grep -rnP "crate::(?!($module$earlier|register_saver)\b)" "$module"* || [ $? = 1 ]; } |
      refuse "$module may import only from: ${earlier//|/ }" || status=1
  done
  earlier+="|${layer// /|}"
done
for path in *; do
  [[ "|lib$earlier|" == *"|${path%.rs}|"* ]] || echo "$path" | refuse "is in no layer" || status=1
done

savers=$(basename -a savers/*/ | paste -sd '|' -)
{ grep -rnP "(savers|super)::(\{[^}]*)?\b($savers)\b" savers/*/ | grep -vP '^savers/(\w+)/.*savers::\1\b' || [ $? = 1 ]; } |
  refuse "a saver may not import from another" || status=1

tree=$(cargo tree --locked --edges normal --prefix none --package proxium-gateway --package proxium-local)
{ grep ^sqlx <<<"$tree" || [ $? = 1 ]; } | refuse "gateway and local must work without Postgres" || status=1
tree=$(cargo tree --locked --edges normal --prefix none --package proxium-control --package proxium-worker)
{ grep ^proxium-gateway <<<"$tree" || [ $? = 1 ]; } | refuse "control and worker must not depend on the gateway" || status=1

cd ../../gateway/src
{ grep -rnE '\baxum(::|;)' --exclude-dir=http . || [ $? = 1 ]; } | refuse "only the gateway's http may name axum" || status=1
exit "$status"
