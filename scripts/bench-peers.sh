#!/usr/bin/env bash
# Measures Proxium beside nginx, LiteLLM and TensorZero, in a network namespace that has only loopback.
# services/proxium/benches/peers/main.rs lists the arguments.
set -euo pipefail
cd "$(dirname "$0")/.."

if [ "$(uname)" != Linux ]; then
  echo "This benchmark needs Linux, for its network namespace and /proc." >&2
  exit 1
fi

scripts/install.sh compiler postgres peers
cargo bench --workspace --locked --bench peers --no-run

export PEERS_PYTHON=$PWD/target/peers/bin/python PATH=$PATH:/usr/sbin
ulimit -n 16384
as_user=()
[ "$(id -u)" = 0 ] || as_user=(--map-current-user --keep-caps)
exec unshare --net "${as_user[@]}" \
  sh -c 'ip link set lo up && exec cargo bench --workspace --frozen --bench peers -- "$@"' sh "$@"
