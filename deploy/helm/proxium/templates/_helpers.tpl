{{/* Most of these take (list $ ROLE), where ROLE is a command of the binary and a key of the values. */}}

{{- define "proxium.name" -}}
{{ (first .).Release.Name }}-{{ last . }}
{{- end }}

{{- define "proxium.selector" -}}
app.kubernetes.io/name: proxium
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "proxium.metadata" -}}
name: {{ include "proxium.name" . }}
labels:
  {{- include "proxium.selector" . | nindent 2 }}
  app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
{{- end }}

{{- define "proxium.gatewayUrl" -}}
{{- $service := printf "http://%s.%s.svc:8790" (include "proxium.name" (list . "gateway")) .Release.Namespace -}}
{{ .Values.gatewayUrl | default (ternary .Values.publicUrl $service .Values.ingress.enabled) }}
{{- end }}

{{/* A pod's spec, without its containers. This one takes $. */}}
{{- define "proxium.pod" -}}
# A Service's variables, such as PROXIUM_GATEWAY_PORT, would share a prefix with the flags.
enableServiceLinks: false
automountServiceAccountToken: false
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  seccompProfile: {type: RuntimeDefault}
{{- with .Values.image.pullSecrets }}
imagePullSecrets: {{- toYaml . | nindent 2 }}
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
env:
  {{- range list "PROXIUM_DATABASE_URL" "PROXIUM_SECRET" "PROXIUM_PREVIOUS_SECRET" }}
  - name: {{ . }}
    valueFrom:
      secretKeyRef:
        name: {{ required "existingSecret must name a Secret" $values.existingSecret | quote }}
        key: {{ . }}
        optional: {{ eq . "PROXIUM_PREVIOUS_SECRET" }}
  {{- end }}
  {{- range $name, $value := $values.env }}
  - {name: {{ $name }}, value: {{ $value | quote }}}
  {{- end }}
{{- end }}
