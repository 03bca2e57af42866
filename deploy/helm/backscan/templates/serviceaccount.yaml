apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "backscan.metadata" (list . "worker") | nindent 2 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
