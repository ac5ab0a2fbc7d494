{{- range $role := list "gateway" "control" }}
---
apiVersion: v1
kind: Service
metadata: {{- include "proxium.metadata" (list $ $role) | nindent 2 }}
spec:
  selector: {{- include "proxium.selector" (list $ $role) | nindent 4 }}
  ports:
    - {name: http, port: 8790, targetPort: http}
{{- end }}
