{{- if .Values.ingress.enabled }}
{{- $host := (urlParse .Values.publicUrl).host | splitList ":" | first }}
{{- if not (regexMatch "[a-z]" $host) }}
{{- fail "the Ingress needs a host name in publicUrl, such as https://proxium.example.com" }}
{{- end }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {{- include "proxium.metadata" (list $ "ingress") | nindent 2 }}
  {{- with .Values.ingress.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ . | quote }}
  {{- end }}
  {{- with .Values.ingress.tlsSecret }}
  tls:
    - hosts: [{{ $host | quote }}]
      secretName: {{ . | quote }}
  {{- end }}
  rules:
    - host: {{ $host | quote }}
      http:
        paths:
          {{- range $path, $role := dict "/v1" "gateway" "/" "control" }}
          - path: {{ $path }}
            pathType: Prefix
            backend:
              service:
                name: {{ include "proxium.name" (list $ $role) }}
                port: {name: http}
          {{- end }}
{{- end }}
