#!/usr/bin/env bash
# Checks the compose file, the Helm chart and the release workflow, with no Docker engine and no cluster.
# `scripts/install.sh deploy` installs the three tools.
set -euo pipefail
cd "$(dirname "$0")/.."
PATH=$PATH:$PWD/target/tools/bin

fail() {
  echo "$1" >&2
  exit 1
}

for tool in docker-compose helm actionlint; do
  command -v "$tool" >/dev/null || fail "$tool is missing: run scripts/install.sh deploy"
done

compose() { docker-compose --env-file /dev/null --file docker-compose.yml config --quiet; }

export PROXIUM_SECRET=unused POSTGRES_PASSWORD=unused
compose
for secret in PROXIUM_SECRET POSTGRES_PASSWORD; do
  if (unset "$secret" && compose 2>/dev/null); then fail "docker-compose.yml does not require $secret"; fi
done

chart() {
  helm lint --strict --quiet deploy/helm/proxium "$@"
  helm template proxium deploy/helm/proxium "$@" >/dev/null
}

# Each line is a departure from values.yaml. They are checked one by one, and then all together.
chart
while read -r option; do chart --set "$option"; done <deploy/chart-options.txt
chart --set "$(paste -s -d , deploy/chart-options.txt)"

helm template proxium deploy/helm/proxium --set gateway.memoryMb=2000 | grep 'memory: 3000Mi' >/dev/null ||
  fail "the gateway's memory limit does not follow gateway.memoryMb"

actionlint .github/workflows/*.yml
echo "The compose file, the chart and the release workflow pass."
