{{- if .Values.gateway.disruptionBudget }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "proxium.metadata" (list $ "gateway") | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "proxium.selector" (list $ "gateway") | nindent 6 }}
{{- end }}
