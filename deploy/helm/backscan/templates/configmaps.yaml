apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "backscan.metadata" (list . "settings") | nindent 2 }}
data:
  {{- if .Values.settings.policies }}
  {{- fail "settings.policies is set by the chart: use policies.files or policies.configMaps" }}
  {{- end }}
  backscan.yaml: |
    policies: [/etc/backscan/policies]
    {{- omit .Values.settings "policies" | toYaml | nindent 4 }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "backscan.metadata" (list . "policy-files") | nindent 2 }}
data:
  {{- toYaml .Values.policies.files | nindent 2 }}
