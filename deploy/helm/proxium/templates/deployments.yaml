{{- range $role := list "gateway" "control" "worker" }}
{{- $id := list $ $role }}
{{- $own := get $.Values $role }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "proxium.metadata" $id | nindent 2 }}
spec:
  {{- if not ($own.autoscaling).enabled }}
  replicas: {{ $own.replicas }}
  {{- end }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {{- include "proxium.selector" $id | nindent 6 }}
  template:
    metadata:
      labels: {{- include "proxium.selector" $id | nindent 8 }}
      {{- $scrape := $own.metrics | default false | ternary (dict "prometheus.io/scrape" "true" "prometheus.io/port" "9090") dict }}
      {{- with merge $scrape $.Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      {{- include "proxium.pod" $id | nindent 6 }}
      # The last 30 seconds are for storing records and sending spans.
      terminationGracePeriodSeconds: {{ add $own.shutdownDelay $own.drainTimeout 30 }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "proxium.selector" $id | nindent 14 }}
      containers:
        - {{ include "proxium.container" $id | indent 10 | trim }}
            - {name: PROXIUM_LISTEN, value: "0.0.0.0:8790"}
            {{- if ne $role "worker" }}
            - {name: PROXIUM_SHUTDOWN_DELAY, value: "{{ int $own.shutdownDelay }}"}
            - {name: PROXIUM_DRAIN_TIMEOUT, value: "{{ int $own.drainTimeout }}"}
            - {name: PROXIUM_IDLE_TIMEOUT, value: "{{ int $own.idleTimeout }}"}
            {{- end }}
            {{- if eq $role "gateway" }}
            - {name: PROXIUM_MEMORY_MB, value: "{{ int $own.memoryMb }}"}
            {{- with $own.cloudRoleOrganisation }}
            - {name: PROXIUM_CLOUD_ROLE_ORGANISATION, value: {{ . | quote }}}
            {{- end }}
            {{- end }}
            {{- if eq $role "control" }}
            - {name: PROXIUM_PUBLIC_URL, value: {{ $.Values.publicUrl | quote }}}
            - {name: PROXIUM_GATEWAY_URL, value: {{ include "proxium.gatewayUrl" $ | quote }}}
            {{- end }}
            {{- if $own.metrics }}
            - {name: PROXIUM_METRICS_LISTEN, value: "0.0.0.0:9090"}
            {{- end }}
          ports:
            - {name: http, containerPort: 8790}
            {{- if $own.metrics }}
            - {name: metrics, containerPort: 9090}
            {{- end }}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 3
{{- end }}
