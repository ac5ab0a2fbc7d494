image:
  # No registry has the image. Build deploy/Dockerfile or load a release's image, and push it to your own.
  repository: proxium
  # Empty means the chart's appVersion.
  tag: ""
  # As in: [{name: registry}]
  pullSecrets: []

# A Secret that exists before the install. Its keys are PROXIUM_DATABASE_URL, PROXIUM_SECRET and,
# during a rotation, PROXIUM_PREVIOUS_SECRET. The chart runs no Postgres.
existingSecret: proxium

# The console's address, in links. The Ingress serves its host.
publicUrl: http://127.0.0.1:8790
# The address that agents are told to use. Empty means publicUrl with the Ingress, and else the gateway's Service.
gatewayUrl: ""

# Further variables for every role, such as PROXIUM_OTLP_ENDPOINT.
# A provider, an identity provider or an alert's webhook on a private address needs PROXIUM_ALLOW_PRIVATE_UPSTREAMS.
env:
  PROXIUM_LOG_FORMAT: json

podAnnotations: {}

gateway:
  # Used only without autoscaling.
  replicas: 2
  autoscaling:
    enabled: true
    minReplicas: 2
    # A busy pod holds about 12 connections, so raise Postgres's max_connections with this.
    maxReplicas: 5
    # Of the CPU request.
    targetCpuPercent: 70
  # Lets a node drain evict only one pod at a time.
  disruptionBudget: true
  # Whole seconds. After SIGTERM a pod serves on for shutdownDelay, while load balancers drop it.
  # It then waits up to drainTimeout for calls under way. Its grace period is their sum, plus 30.
  shutdownDelay: 10
  drainTimeout: 600
  # Serves /metrics on each pod's port 9090, with prometheus.io annotations. No Service has that port.
  metrics: false
  # All that a pod holds of requests, answers, pings and waiting records. Its container's memory limit is 1.5 times
  # this, unless `resources` sets one.
  memoryMb: 1024
  resources:
    requests: {cpu: 500m, memory: 256Mi}

control:
  replicas: 2
  shutdownDelay: 10
  drainTimeout: 30
  resources:
    requests: {cpu: 100m, memory: 128Mi}

worker:
  # One is enough, and more are safe.
  replicas: 1
  resources:
    requests: {cpu: 100m, memory: 128Mi}

migrate:
  resources:
    requests: {cpu: 100m, memory: 64Mi}

# Sends /v1 to the gateway, and the rest to the control plane.
ingress:
  enabled: false
  className: ""
  # Have the controller pass answers unbuffered, accept 32 MB bodies, and wait for slow models.
  annotations: {}
  # A TLS Secret for the host of publicUrl.
  tlsSecret: ""
