{{- range $role := list "gateway" "control" }}
---
apiVersion: v1
kind: Service
metadata: {{- include "proxium.metadata" (list $ $role) | nindent 2 }}
  {{- with ((get $.Values $role).service).annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  selector: {{- include "proxium.selector" (list $ $role) | nindent 4 }}
  ports:
    - {name: http, port: 8790, targetPort: http}
{{- end }}
