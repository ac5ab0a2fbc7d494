#!/usr/bin/env bash
# Installs and upgrades the Helm chart on a real Kubernetes API server, on loopback. It has no nodes, so no pod runs.
# `scripts/install.sh deploy cluster` installs the tools.
set -euo pipefail
cd "$(dirname "$0")/.."
PATH=$PATH:$PWD/target/tools/bin:$PWD/target/cluster/bin

fail() {
  echo "$1" >&2
  exit 1
}

for tool in etcd kube-apiserver kubectl helm; do
  command -v "$tool" >/dev/null || fail "$tool is missing: run scripts/install.sh deploy cluster"
done

work=$(mktemp -d)
clean_up() {
  for server in $(jobs -p); do kill -KILL "$server" || true; done
  wait
  rm -rf "$work"
}
trap 'clean_up 2>/dev/null' EXIT
export KUBECONFIG=$work/kubeconfig KUBECACHEDIR=$work/cache

api_port=26443
etcd_url=http://127.0.0.1:22379
token=$(openssl rand -hex 16)
echo "$token,admin,admin,system:masters" >"$work/tokens.csv"
openssl genrsa -out "$work/accounts.key" 2048
etcd --data-dir "$work/etcd" --log-level error --listen-peer-urls http://127.0.0.1:22380 \
  --listen-client-urls $etcd_url --advertise-client-urls $etcd_url >>"$work/log" 2>&1 &
kube-apiserver --etcd-servers $etcd_url --cert-dir "$work" --token-auth-file "$work/tokens.csv" \
  --bind-address 127.0.0.1 --advertise-address 127.0.0.1 --secure-port $api_port --authorization-mode RBAC \
  --endpoint-reconciler-type none --service-cluster-ip-range 10.0.0.0/24 --service-account-issuer proxium \
  --service-account-key-file "$work/accounts.key" --service-account-signing-key-file "$work/accounts.key" \
  >>"$work/log" 2>&1 &

cat >"$KUBECONFIG" <<END
clusters: [{name: check, cluster: {server: "https://127.0.0.1:$api_port", certificate-authority: apiserver.crt}}]
users: [{name: check, user: {token: "$token"}}]
contexts: [{name: check, context: {cluster: check, user: check}}]
current-context: check
END
until kubectl get --raw /readyz >/dev/null 2>&1; do
  [ $SECONDS -lt 90 ] || fail "The API server did not start: $(tail "$work/log")"
  sleep 1
done

# Takes a namespace, and Helm's flags. The migration's Job could never end, so it is only validated.
deploy() {
  helm template proxium deploy/helm/proxium --namespace "$@" |
    kubectl apply --namespace "$1" --filename - --server-side --force-conflicts \
      --dry-run=server --validate=strict --warnings-as-errors
  helm upgrade --install --reset-values --no-hooks proxium deploy/helm/proxium --namespace "$@"
}

# Takes a namespace and a kind, and fails unless the cluster has that many objects of it.
expect() {
  local found
  found=$(kubectl get "$2" --namespace "$1" --output name | wc -l)
  [ "$found" -eq "$3" ] || fail "The namespace $1 has $found of $2, not $3"
}

deploy_defaults() {
  deploy "$1"
  expect "$1" deployments 3
  expect "$1" services 2
  expect "$1" horizontalpodautoscalers 1
  expect "$1" poddisruptionbudgets 1
  expect "$1" ingresses 0
  expect "$1" serviceaccounts 0
}

deploy_options() {
  deploy "$1" --set "$(paste -s -d , deploy/chart-options.txt)"
  expect "$1" horizontalpodautoscalers 0
  expect "$1" poddisruptionbudgets 0
  expect "$1" ingresses 1
  expect "$1" serviceaccounts 1
  for role in gateway control worker; do
    variables=$(kubectl set env "deployment/proxium-$role" --namespace "$1" --list)
    grep -qx PROXIUM_ALLOW_PRIVATE_UPSTREAMS=true <<<"$variables" || fail "The value env does not reach $role"
  done
}

# A pod that the strictest security standard would refuse draws a warning, which `deploy` takes as an error.
for namespace in defaults-first options-first; do
  kubectl create namespace $namespace
  kubectl label namespace $namespace pod-security.kubernetes.io/warn=restricted
done

deploy_defaults defaults-first
deploy_options defaults-first
deploy_options options-first
deploy_defaults options-first
echo "The chart installs and upgrades on $(kube-apiserver --version)."
