{{/* Most of these take (list $ ROLE), where ROLE is a command of the binary and a key of the values. */}}

{{- define "proxium.name" -}}
{{ (first .).Release.Name }}-{{ last . }}
{{- end }}

{{- define "proxium.selector" -}}
app.kubernetes.io/name: proxium
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "proxium.labels" -}}
{{ include "proxium.selector" . }}
app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
{{- end }}

{{- define "proxium.metadata" -}}
name: {{ include "proxium.name" . }}
labels: {{- include "proxium.labels" . | nindent 2 }}
{{- end }}

{{- define "proxium.gatewayUrl" -}}
{{- $service := printf "http://%s.%s.svc:8790" (include "proxium.name" (list . "gateway")) .Release.Namespace -}}
{{ .Values.gatewayUrl | default (ternary .Values.publicUrl $service .Values.ingress.enabled) }}
{{- end }}

{{/* Empty means the namespace's default account. */}}
{{- define "proxium.serviceAccount" -}}
{{- $account := (first .).Values.serviceAccount }}
{{- if $account.create }}
{{- $account.name | default (first .).Release.Name }}{{ if eq (last .) "migrate" }}-migrate{{ end }}
{{- else }}
{{- $account.name }}
{{- end }}
{{- end }}

{{/* A pod's spec, without Proxium's container. */}}
{{- define "proxium.pod" -}}
{{- $values := (first .).Values -}}
# A Service's variables, such as PROXIUM_GATEWAY_PORT, would share a prefix with the flags.
enableServiceLinks: false
automountServiceAccountToken: false
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  seccompProfile: {type: RuntimeDefault}
{{- with $values.image.pullSecrets }}
imagePullSecrets: {{- toYaml . | nindent 2 }}
{{- end }}
{{- with include "proxium.serviceAccount" . }}
serviceAccountName: {{ . | quote }}
{{- end }}
{{- $volumes := $values.extraVolumes | default list }}
{{- range $use, $ca := $values.privateCa }}
{{- $name := printf "%s-ca" $use }}
{{- $items := list (dict "key" $ca.key "path" "ca.crt") }}
{{- if and $ca.secret $ca.configMap }}
{{- fail (printf "privateCa.%s takes a secret or a configMap, not both" $use) }}
{{- else if $ca.secret }}
{{- $volumes = append $volumes (dict "name" $name "secret" (dict "secretName" $ca.secret "items" $items)) }}
{{- else if $ca.configMap }}
{{- $volumes = append $volumes (dict "name" $name "configMap" (dict "name" $ca.configMap "items" $items)) }}
{{- end }}
{{- end }}
{{- with $volumes }}
volumes: {{- toYaml . | nindent 2 }}
{{- end }}
{{- with $values.sidecars }}
# As plain containers, they would stop while calls drain, and the migration's Job would never end.
initContainers:
  {{- range . }}
  - {{ merge (dict "restartPolicy" "Always") . | toYaml | indent 4 | trim }}
  {{- end }}
{{- end }}
{{- end }}

{{/* It ends with `env`, so that the caller can add to that list. */}}
{{- define "proxium.container" -}}
{{- $values := (first .).Values -}}
name: {{ last . }}
image: "{{ $values.image.repository }}:{{ $values.image.tag | default (first .).Chart.AppVersion }}"
args: [{{ last . }}]
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- $own := get $values (last .) }}
{{- $limits := dict }}
{{- with $own.memoryMb }}{{ $limits = dict "limits" (dict "memory" (printf "%dMi" (div (mul . 3) 2))) }}{{ end }}
resources: {{- merge (deepCopy $own.resources) $limits | toYaml | nindent 2 }}
{{- $mounts := $values.extraVolumeMounts | default list }}
{{- $trust := dict }}
{{- range $use, $variable := dict "postgres" "PGSSLROOTCERT" "providers" "SSL_CERT_FILE" }}
{{- $ca := get $values.privateCa $use }}
{{- if or $ca.secret $ca.configMap }}
{{- $folder := printf "/etc/proxium/%s-ca" $use }}
{{- $mounts = append $mounts (dict "name" (base $folder) "mountPath" $folder "readOnly" true) }}
{{- $_ := set $trust $variable (printf "%s/ca.crt" $folder) }}
{{- end }}
{{- end }}
{{- /* By itself, SSL_CERT_FILE would take the place of the public authorities. */}}
{{- if $trust.SSL_CERT_FILE }}{{ $_ := set $trust "SSL_CERT_DIR" "/etc/ssl/certs" }}{{ end }}
{{- with $mounts }}
volumeMounts: {{- toYaml . | nindent 2 }}
{{- end }}
env:
  {{- range list "PROXIUM_DATABASE_URL" "PROXIUM_SECRET" "PROXIUM_PREVIOUS_SECRET" }}
  - name: {{ . }}
    valueFrom:
      secretKeyRef:
        name: {{ required "existingSecret must name a Secret" $values.existingSecret | quote }}
        key: {{ . }}
        optional: {{ eq . "PROXIUM_PREVIOUS_SECRET" }}
  {{- end }}
  {{- range $name, $value := merge (dict) ($values.env | default dict) $trust }}
  - {name: {{ $name }}, value: {{ $value | quote }}}
  {{- end }}
{{- end }}
