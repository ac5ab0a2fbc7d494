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

# Certificates of private authorities, in PEM. Each is a key of a Secret or a ConfigMap that exists before the install,
# as in {secret: postgres-ca} or {configMap: company-ca, key: bundle.pem}. Restart the pods when one changes.
privateCa:
  # Sets PGSSLROOTCERT. Put sslmode=verify-full in PROXIUM_DATABASE_URL too.
  postgres: {secret: "", configMap: "", key: ca.crt}
  # Sets SSL_CERT_FILE, for providers, identity providers and webhooks. The public authorities stay trusted.
  providers: {secret: "", configMap: "", key: ca.crt}

serviceAccount:
  # The migration runs before the account is made, so it gets one of its own, NAME-migrate, with the same annotations.
  create: false
  # With `create`, empty means the release's name. Without, it names an account that exists, which every pod then uses.
  name: ""
  # Such as eks.amazonaws.com/role-arn or iam.gke.io/gcp-service-account. They need `create`.
  annotations: {}

# These three apply to every pod, and so to the migration's: what they refer to must exist before the install.
extraVolumes: []
extraVolumeMounts: []
# Containers, such as a database proxy, that start before Proxium and stop after it. They need Kubernetes 1.29.
# Give each a CPU request, which the autoscaler needs, and a startupProbe if Proxium must wait for it.
sidecars: []

# Further objects to install, such as the BackendConfigs in ../examples/gke.yaml.
extraObjects: []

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
  # Whole seconds until an idle connection is closed. Keep it above the load balancer's own limit.
  idleTimeout: 75
  # The id of the one organisation whose providers may use the pod's cloud role. Empty means none.
  cloudRoleOrganisation: ""
  service:
    annotations: {}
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
  idleTimeout: 75
  service:
    annotations: {}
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
