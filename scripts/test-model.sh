#!/usr/bin/env bash
# Tests the given Proxium binary in front of a real model server: llama.cpp, with SmolLM2-135M-Instruct.
# Both are installed into target/model, unless they are there. That needs micromamba and Python 3.11 or newer.
set -euo pipefail

if [ $# != 1 ] || [ ! -x "$1" ]; then
  echo "Usage: $0 PATH_OF_PROXIUM" >&2
  exit 2
fi
proxium=$(realpath "$1")
cd "$(dirname "$0")/.."
tests=services/proxium/tests/model
store=$PWD/target/model

if [ ! -x "$store/llama/bin/llama-server" ]; then
  if ! command -v micromamba >/dev/null; then
    echo "Please install micromamba, which fetches llama.cpp from conda-forge." >&2
    exit 1
  fi
  micromamba create --yes --quiet --prefix "$store/llama" --override-channels --channel conda-forge 'llama.cpp=9222=cpu*'
fi

if [ ! -f "$store/model.gguf" ]; then
  python3 -m venv "$store/python"
  "$store/python/bin/pip" install --quiet --disable-pip-version-check gguf==0.19.0 huggingface_hub==2.8.0
  "$store/python/bin/python" "$tests/convert.py" "$store/weights" "$store/model.partial"
  mv "$store/model.partial" "$store/model.gguf"
fi

exec python3 -B "$tests/check.py" "$proxium" "$store/llama/bin/llama-server" "$store/model.gguf"
