apiVersion: batch/v1
kind: Job
metadata: {{- include "proxium.metadata" (list $ "migrate") | nindent 2 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 3
  template:
    metadata:
      labels: {{- include "proxium.selector" (list $ "migrate") | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      {{- include "proxium.pod" (list $ "migrate") | nindent 6 }}
      restartPolicy: Never
      containers:
        - {{ include "proxium.container" (list $ "migrate") | indent 10 | trim }}
