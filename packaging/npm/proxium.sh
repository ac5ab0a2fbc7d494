#!/bin/sh
# The npm package's command. It becomes the binary, so signals, the terminal and the exit code need no forwarding.
set -eu

# npm runs this through a link. An older macOS has no `readlink -f`.
proxium_file=$0
while [ -L "$proxium_file" ]; do
  proxium_link=$(readlink "$proxium_file")
  case $proxium_link in
    /*) proxium_file=$proxium_link ;;
    *) proxium_file=$(dirname "$proxium_file")/$proxium_link ;;
  esac
done

case $(uname -sm) in
  "Linux x86_64") proxium_system=linux-x64 ;;
  "Linux aarch64") proxium_system=linux-arm64 ;;
  # Under an Intel build of Node, an ARM Mac calls itself x86_64.
  Darwin*) proxium_system=darwin-arm64 ;;
  *) proxium_system=unknown ;;
esac

proxium_file=$(dirname "$proxium_file")/$proxium_system/proxium
if [ ! -f "$proxium_file" ]; then
  echo "This package of Proxium has no binary for $(uname -sm)." >&2
  exit 1
fi
exec "$proxium_file" "$@"
