# Values for GKE's own Ingress. Its load balancer cuts an answer after 30 seconds, unless a BackendConfig says otherwise.
# helm install proxium deploy/helm/proxium --values deploy/helm/examples/gke.yaml --set image.repository=IMAGE
publicUrl: https://proxium.example.com

ingress:
  enabled: true
  tlsSecret: proxium-tls
  annotations:
    # GKE reads this, and not className.
    kubernetes.io/ingress.class: gce
    kubernetes.io/ingress.allow-http: "false"

gateway:
  # The load balancer keeps an idle connection for 600 seconds, and may answer 502 if the pod closes it first.
  idleTimeout: 620
  # It is also slow to drop a pod.
  shutdownDelay: 60
  service:
    annotations:
      cloud.google.com/neg: '{"ingress": true}'
      cloud.google.com/backend-config: '{"default": "proxium-gateway"}'

control:
  idleTimeout: 620
  shutdownDelay: 60
  service:
    annotations:
      cloud.google.com/neg: '{"ingress": true}'
      cloud.google.com/backend-config: '{"default": "proxium-control"}'

extraObjects:
  - apiVersion: cloud.google.com/v1
    kind: BackendConfig
    metadata:
      name: proxium-gateway
    spec:
      # For the whole answer, however steadily it streams.
      timeoutSec: 3600
      # As long as gateway.drainTimeout.
      connectionDraining: {drainingTimeoutSec: 600}
      healthCheck: {type: HTTP, port: 8790, requestPath: /readyz}
  - apiVersion: cloud.google.com/v1
    kind: BackendConfig
    metadata:
      name: proxium-control
    spec:
      # For long exports.
      timeoutSec: 300
      connectionDraining: {drainingTimeoutSec: 30}
      healthCheck: {type: HTTP, port: 8790, requestPath: /readyz}
