#!/usr/bin/env bash
# Installs each named need, if it is missing: compiler, postgres, pgbouncer, chromium, agents, linters, deploy, peers.
set -euo pipefail
cd "$(dirname "$0")/.."

has() { command -v "$1" >/dev/null; }

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# The packages' names for apt, dnf, pacman and Homebrew, in that order.
# shellcheck disable=SC2086 # Each argument is a list of words.
install_packages() {
  if has apt-get; then
    echo "Installing $1" >&2
    as_root apt-get update -qq >&2
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq $1 >&2
  elif has dnf; then
    as_root dnf install -y $2 >&2
  elif has pacman; then
    as_root pacman -S --needed --noconfirm $3 >&2
  elif has brew; then
    brew install $4 >&2
  else
    echo "No known package manager here. Please install: $1" >&2
    exit 1
  fi
}

# Installs the pinned packages of a folder, unless they are there.
# `npm ci` would refuse a lock file that lacks some other platform's optional binary.
install_from_npm() {
  has npm || install_packages "nodejs npm" "nodejs npm" "nodejs npm" node
  npm ls --prefix "$1" >/dev/null 2>&1 || npm install --no-save --prefix "$1" --no-audit --no-fund >&2
}

# Installs packages into the virtual environment that is named first.
install_from_pypi() {
  python3 -c 'import ensurepip' 2>/dev/null || install_packages python3-venv python3 python python
  [ -x "$1/bin/pip" ] || python3 -m venv "$1"
  "$1/bin/pip" install --quiet --disable-pip-version-check "${@:2}" >&2
}

# Installs docker-compose and helm into target/tools, unless both are there or on the PATH.
install_deploy_tools() {
  local tools=$PWD/target/tools
  local PATH=$PATH:$tools/bin
  if has docker-compose && has helm; then return; fi
  if ! has micromamba; then
    echo "Please install docker-compose and helm, or micromamba, which can fetch them from conda-forge." >&2
    exit 1
  fi
  micromamba create --yes --quiet --prefix "$tools" --override-channels --channel conda-forge \
    docker-compose kubernetes-helm >&2
}

for need in "$@"; do
  case $need in
    compiler) has cc || install_packages build-essential gcc base-devel gcc ;;
    postgres) scripts/postgres-bin.sh >/dev/null || install_packages postgresql postgresql-server postgresql postgresql@17 ;;
    pgbouncer) PATH=$PATH:/usr/sbin has pgbouncer || install_packages pgbouncer pgbouncer pgbouncer pgbouncer ;;
    chromium) has chromedriver || install_packages "chromium chromium-driver" "chromium chromedriver" chromium "chromium chromedriver" ;;
    agents)
      has rg || install_packages ripgrep ripgrep ripgrep ripgrep
      install_from_npm services/proxium/tests/agents
      install_from_pypi target/clouds --requirement services/proxium/tests/agents/requirements.txt
      ;;
    linters)
      has shellcheck || install_packages shellcheck ShellCheck shellcheck shellcheck
      install_from_npm web
      install_from_pypi target/linters ruff==0.17.8
      ;;
    deploy) install_deploy_tools ;;
    peers)
      PATH=$PATH:/usr/sbin has nginx || install_packages nginx-light nginx nginx nginx
      PATH=$PATH:/usr/sbin has ip || install_packages iproute2 iproute iproute2 iproute2mac
      install_from_pypi target/peers tensorzero==2026.6.0
      [ -d target/peers/node_modules/ccusage ] || npm install --no-save --prefix target/peers --no-audit --no-fund ccusage@20.0.26 >&2
      ;;
    *)
      echo "Unknown need: $need" >&2
      exit 2
      ;;
  esac
done
