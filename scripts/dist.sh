#!/usr/bin/env bash
# Builds the release archive, and prints its path.
set -euo pipefail
cd "$(dirname "$0")/.."

cargo build --release --locked
version=$(target/release/proxium --version)
name=${version/ /-}-$(rustc --print host-tuple)

rm -rf "target/dist/$name"
mkdir -p "target/dist/$name"
cp -R target/release/proxium README.md LICENSE web/static/vendor/htmx.LICENSE \
  services/prices/data/genai-prices.LICENSE docs "target/dist/$name"
# macOS's tar would add extended attributes, and a ._NAME file beside each file that has some.
COPYFILE_DISABLE=1 tar --create --gzip --no-xattrs --file "target/dist/$name.tar.gz" --directory target/dist "$name"
echo "target/dist/$name.tar.gz"
