#!/usr/bin/env bash
# Checks the compose file and the Helm chart, with no Docker engine and no cluster.
# `scripts/install.sh deploy` installs the two tools.
set -euo pipefail
cd "$(dirname "$0")/.."
PATH=$PATH:$PWD/target/tools/bin

fail() {
  echo "$1" >&2
  exit 1
}

for tool in docker-compose helm; do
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

# Each is a departure from values.yaml. They are checked one by one, and then all together.
options=(
  'ingress.enabled=true,publicUrl=http://proxium.example.com'
  'ingress.enabled=true,publicUrl=https://proxium.example.com,ingress.tlsSecret=tls,ingress.className=public,ingress.annotations.a=b'
  'gatewayUrl=https://gateway.example.com'
  'gateway.metrics=true'
  'gateway.autoscaling.enabled=false'
  'gateway.disruptionBudget=false'
  'image.tag=1,image.pullSecrets[0].name=registry'
  'env.PROXIUM_OTLP_ENDPOINT=http://collector:4318,env.PROXIUM_ALLOW_SIGN_UP=true'
  'podAnnotations.a=b'
)
chart
for option in "${options[@]}"; do chart --set "$option"; done
chart "${options[@]/#/--set=}"
echo "The compose file and the chart pass."
