#!/usr/bin/env bash
# Installs each named need, if it is missing:
# compiler, postgres, pgbouncer, chromium, agents, linters, deploy, cluster, peers.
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

# Takes a folder, a list of programs, and their packages. Installs those into the folder,
# unless every program is there or on the PATH.
install_from_conda_forge() {
  local program missing=""
  for program in $2; do
    has "$program" || [ -x "$1/bin/$program" ] || missing+=" $program"
  done
  [ -n "$missing" ] || return 0
  if ! has micromamba; then
    echo "Please install micromamba, which fetches from conda-forge, or else:$missing" >&2
    exit 1
  fi
  micromamba create --yes --quiet --prefix "$PWD/$1" --override-channels --channel conda-forge "${@:3}" >&2
}

for need in "$@"; do
  case $need in
    compiler) has cc || install_packages build-essential gcc base-devel gcc ;;
    postgres) scripts/postgres-bin.sh >/dev/null || install_packages postgresql postgresql-server postgresql postgresql@17 ;;
    pgbouncer) PATH=$PATH:/usr/sbin has pgbouncer || install_packages pgbouncer pgbouncer pgbouncer pgbouncer ;;
    chromium)
      if ! has chromedriver; then
        install_packages "chromium chromium-driver" "chromium chromedriver" chromium "chromium chromedriver"
        # Debian also packages a lighter Chromium, which halves the browser tests' work.
        if apt-cache show chromium-headless-shell >/dev/null 2>&1; then install_packages chromium-headless-shell "" "" ""; fi
      fi
      ;;
    agents)
      has rg || install_packages ripgrep ripgrep ripgrep ripgrep
      install_from_npm services/proxium/tests/agents
      install_from_pypi target/clouds --requirement services/proxium/tests/agents/requirements.txt
      ;;
    linters)
      has shellcheck || install_packages shellcheck ShellCheck shellcheck shellcheck
      install_from_npm web
      install_from_pypi target/linters ruff==0.17.8
      install_from_conda_forge target/deny cargo-deny cargo-deny=0.19
      ;;
    deploy)
      install_from_conda_forge target/tools "docker-compose helm actionlint" docker-compose kubernetes-helm actionlint
      ;;
    cluster)
      install_from_conda_forge target/cluster "etcd kube-apiserver kubectl" etcd kubernetes-server kubernetes-client
      ;;
    peers)
      PATH=$PATH:/usr/sbin has nginx || install_packages nginx-light nginx nginx nginx
      PATH=$PATH:/usr/sbin has ip || install_packages iproute2 iproute iproute2 iproute2mac
      install_from_pypi target/peers tensorzero==2026.6.0 litellm==1.114.1
      # LiteLLM's proxy, without its commercial part.
      target/peers/bin/python -c 'import importlib.metadata as m; print(*m.requires("litellm"), sep="\n")' |
        grep "extra == .proxy.\$" | grep -v enterprise | sed -E 's/(;| and) +extra == .proxy.$//' >target/peers/proxy.txt
      install_from_pypi target/peers --requirement target/peers/proxy.txt
      [ -d target/peers/node_modules/ccusage ] || npm install --no-save --prefix target/peers --no-audit --no-fund ccusage@20.0.24 >&2
      ;;
    *)
      echo "Unknown need: $need" >&2
      exit 2
      ;;
  esac
done
