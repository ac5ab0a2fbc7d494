#!/usr/bin/env bash
# Builds the release archive and the npm package for this machine's kind of system, and prints their paths.
set -euo pipefail
cd "$(dirname "$0")/.."

cargo build --profile dist --locked
binary=target/dist/proxium
packages=target/packages
version=$($binary --version)
name=${version/ /-}-$(rustc --print host-tuple)

rm -rf "${packages:?}/$name"
mkdir -p "$packages/$name"
cp -R $binary README.md LICENSE web/static/vendor/htmx.LICENSE \
  services/prices/data/genai-prices.LICENSE docs "$packages/$name"
# macOS's tar would add extended attributes, and a ._NAME file beside each file that has some.
COPYFILE_DISABLE=1 tar --create --gzip --no-xattrs --file "$packages/$name.tar.gz" --directory $packages "$name"
echo "$packages/$name.tar.gz"

packaging/npm/pack.sh $packages $binary
