{{- $account := .Values.serviceAccount }}
{{- if $account.create }}
{{- $hook := dict "helm.sh/hook" "pre-install,pre-upgrade" "helm.sh/hook-weight" "-1" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
{{- /* One account cannot serve both: a hook is made anew at each upgrade, which would void the running pods' tokens. */}}
{{- range $role, $annotations := dict "account" (dict) "migrate" $hook }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "proxium.serviceAccount" (list $ $role) | toYaml }}
  labels: {{- include "proxium.labels" (list $ $role) | nindent 4 }}
  {{- with merge $annotations ($account.annotations | default dict) }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
{{- else if $account.annotations }}
{{- fail "serviceAccount.annotations needs serviceAccount.create" }}
{{- end }}
