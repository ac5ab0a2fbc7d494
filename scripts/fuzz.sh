#!/usr/bin/env bash
# Fuzzes each target for the given number of seconds, starting from the inputs that the tests keep.
set -euo pipefail
cd "$(dirname "$0")/.."

cargo fuzz --version >/dev/null 2>&1 || cargo install --locked cargo-fuzz
for target in $(cargo fuzz list); do
  mkdir -p "fuzz/corpus/$target"
  # The parsers have no unsafe code, and without a sanitizer the stable compiler will do.
  cargo fuzz run --sanitizer none --debug-assertions "$target" "fuzz/corpus/$target" \
    "services/engine/tests/fuzzed/inputs/$target" -- -max_total_time="$1" -timeout=10 -dict=fuzz/words.dict
done
