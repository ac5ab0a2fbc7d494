#!/usr/bin/env bash
# Builds deploy/Dockerfile with no engine and no registry, and runs each role in the image against a scratch Postgres.
# BINARY stands in for the Rust stage, and debootstrap for the base image.
# As root, with buildah, debootstrap, curl and Postgres: deploy/check-image.sh BINARY
set -euo pipefail

fail() {
  echo "$1" >&2
  exit 1
}

[ -f "${1:-}" ] || fail "Usage: $0 BINARY"
binary=$(realpath "$1")
cd "$(dirname "$0")/.."
[ "$(id -u)" = 0 ] || fail "debootstrap needs root"
for tool in buildah debootstrap curl; do command -v $tool >/dev/null || fail "$tool is missing"; done
postgres_bin=$(scripts/postgres-bin.sh) || fail "Postgres is missing: run scripts/install.sh postgres"

work=$(mktemp -d)
buildah() { command buildah --root "$work/storage" --runroot "$work/run" --storage-driver vfs "$@"; }
pg_ctl() { (cd / && runuser -u nobody -- "$postgres_bin/pg_ctl" --silent --pgdata "$work/postgres" "$@"); }
clean_up() {
  if [ -s "$work/pid/role" ]; then kill "$(cat "$work/pid/role")" || true; fi
  wait
  if [ -f "$work/postgres/postmaster.pid" ]; then pg_ctl stop; fi
  rm -rf --one-file-system "$work"
}
trap clean_up EXIT
export BUILDAH_ISOLATION=chroot

base=$(buildah from scratch)
debootstrap --variant=minbase trixie "$(buildah mount "$base")" >/dev/null
buildah commit --quiet --rm "$base" debian:trixie-slim
install -D "$binary" "$work/build/src/target/dist/proxium"
buildah build --pull-never --build-context build="$work/build" --file deploy/Dockerfile --tag proxium .

chmod 711 "$work"
install -d -o nobody "$work/postgres"
install -d -o 10001 "$work/pid"
pg_ctl init -o "--username=proxium --auth=trust --encoding=UTF8 --locale=C"
pg_ctl start --log "$work/postgres/log" -o "-h 127.0.0.1 -p 25432 -k ''"

container=$(buildah from --pull-never proxium)
buildah config --env PROXIUM_DATABASE_URL=postgres://proxium@127.0.0.1:25432/postgres \
  --env PROXIUM_SECRET="$(openssl rand -hex 32)" --env PROXIUM_LISTEN=127.0.0.1:28790 "$container"
run() { buildah run --volume "$work/pid:/mnt" "$container" -- "$@"; }

[ "$(run id -u)" = 10001 ] || fail "The image does not run as its own user"
run proxium --version
run proxium migrate
for role in gateway control worker; do
  # The role notes its id, so that SIGTERM goes to it and not to buildah.
  run sh -c "echo \$\$ >/mnt/role && exec proxium $role" &
  curl --fail --silent --retry 30 --retry-delay 1 --retry-all-errors http://127.0.0.1:28790/readyz ||
    fail "$role did not become ready"
  kill "$(cat "$work/pid/role")"
  rm "$work/pid/role"
  wait $! || fail "$role did not stop cleanly"
done
echo "The image builds, and each role runs in it."
