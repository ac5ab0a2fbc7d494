#!/usr/bin/env bash
# Checks the compose file, the Helm chart, the monitoring files and the release workflow, with no Docker engine and no
# cluster. `scripts/install.sh deploy` installs the three tools. Prometheus's promtool is used if it is there.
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

render() { rendered=$(helm template proxium deploy/helm/proxium "$@"); }

# Prints the rendered object that is named as in Service/proxium-gateway, without indentation.
object() {
  awk -v kind="kind: ${1%/*}" -v name="  name: ${1#*/}" '
    function end() { if (is_kind && is_name) printf "%s", text; text = is_kind = is_name = "" }
    /^---/ { end(); next }
    { is_kind += $0 == kind; is_name += $0 == name; sub(/^ *(- )?/, ""); text = text $0 "\n" }
    END { end() }' <<<"$rendered" | grep . || fail "The chart renders no $1"
}

# Takes an object, and whole lines that it must have.
has() {
  local text line
  text=$(object "$1")
  for line in "${@:2}"; do grep -Fxq -- "$line" <<<"$text" || fail "$1 lacks the line $line"; done
}

# Takes an object, and a pattern that it must not match.
lacks() {
  local text
  text=$(object "$1")
  if grep -E -- "$2" <<<"$text" >&2; then fail "$1 should not have that"; fi
}

variable() { echo "{name: $1, value: \"$2\"}"; }
refuses() { if render --set "$1" 2>/dev/null; then fail "The chart accepts $1"; fi; }
pods=(Deployment/proxium-{gateway,control,worker} Job/proxium-migrate)

render
for pod in "${pods[@]}"; do lacks "$pod" 'CLOUD_ROLE|SSL|serviceAccountName|volume|initContainers'; done
for role in gateway control; do has Deployment/proxium-$role "$(variable PROXIUM_IDLE_TIMEOUT 75)"; done

render --set "$(paste -s -d , deploy/chart-options.txt)"
has Service/proxium-gateway "for: gateway"
has Service/proxium-control "for: control"
has Deployment/proxium-gateway "$(variable PROXIUM_IDLE_TIMEOUT 100)" \
  "$(variable PROXIUM_CLOUD_ROLE_ORGANISATION 0198c0de-0000-7000-8000-000000000001)"
has Deployment/proxium-control "$(variable PROXIUM_IDLE_TIMEOUT 200)"
lacks Deployment/proxium-control CLOUD_ROLE
lacks Deployment/proxium-worker 'CLOUD_ROLE|IDLE_TIMEOUT'
has ServiceAccount/proxium "role: cloud"
lacks ServiceAccount/proxium helm.sh/hook
has ServiceAccount/proxium-migrate "role: cloud" "helm.sh/hook: pre-install,pre-upgrade" 'helm.sh/hook-weight: "-1"'
has Job/proxium-migrate 'serviceAccountName: "proxium-migrate"'
for role in gateway control worker; do has Deployment/proxium-$role 'serviceAccountName: "proxium"'; done
for pod in "${pods[@]}"; do
  has "$pod" "secretName: extra" "mountPath: /extra"
  has "$pod" "initContainers:" "image: database-proxy" "restartPolicy: Always"
  has "$pod" "secretName: database-ca" "mountPath: /etc/proxium/postgres-ca" \
    "$(variable PGSSLROOTCERT /etc/proxium/postgres-ca/ca.crt)"
  has "$pod" "name: company-ca" "key: bundle.pem" "mountPath: /etc/proxium/providers-ca" \
    "$(variable SSL_CERT_FILE /etc/proxium/providers-ca/ca.crt)" "$(variable SSL_CERT_DIR /etc/ssl/certs)"
done

render --set serviceAccount.name=existing
for pod in "${pods[@]}"; do has "$pod" 'serviceAccountName: "existing"'; done
if grep -q 'kind: ServiceAccount' <<<"$rendered"; then fail "The chart makes an account that exists"; fi
refuses serviceAccount.annotations.a=b
refuses privateCa.postgres.secret=a,privateCa.postgres.configMap=b

chart --values deploy/helm/examples/gke.yaml
render --values deploy/helm/examples/gke.yaml
has BackendConfig/proxium-gateway "timeoutSec: 3600"
for role in gateway control; do
  has BackendConfig/proxium-$role "requestPath: /readyz"
  has Service/proxium-$role "cloud.google.com/backend-config: '{\"default\": \"proxium-$role\"}'"
  has Deployment/proxium-$role "$(variable PROXIUM_IDLE_TIMEOUT 620)"
done

actionlint .github/workflows/*.yml

python3 -m json.tool deploy/monitoring/dashboard.json >/dev/null
# Helm serves as the YAML parser: the chart ignores values that it does not know.
render --values deploy/monitoring/alerts.yml
if command -v promtool >/dev/null; then promtool check rules deploy/monitoring/alerts.yml >/dev/null; fi

# A metric is registered as a name and then its help, which starts with a capital or a digit.
registered=$(tr -d ' \n' <services/gateway/src/metrics.rs | grep -oE '\("[a-z_]+","[A-Z0-9]' | cut -d '"' -f 2)
for file in deploy/monitoring/{dashboard.json,alerts.yml}; do
  metrics=$(grep -oE 'proxium_[a-zA-Z0-9_]+' "$file" | sort -u)
  for metric in $metrics; do
    name=$(sed -E 's/^proxium_//; s/_(total|bucket|sum|count)$//' <<<"$metric")
    grep -Fxq "$name" <<<"$registered" || fail "$file names $metric, which the gateway does not register"
  done
done

echo "The compose file, the chart, the monitoring files and the release workflow pass."
