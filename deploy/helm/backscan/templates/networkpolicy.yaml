{{- with .Values.networkPolicy }}
{{- if .enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "backscan.metadata" (list $ "pods") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "backscan.selector" $ | nindent 6 }}
  policyTypes: [Ingress, Egress]
  {{- /* A rule with an empty `from` would admit everyone, so it is left out. */}}
  ingress:
    {{- range $port, $peers := dict "http" .dashboardFrom "metrics" .metricsFrom }}
    {{- if $peers }}
    - ports: [{port: {{ $port }}}]
      from: {{ toJson $peers }}
    {{- end }}
    {{- end }}
  egress:
    {{- toYaml .egress | nindent 4 }}
{{- end }}
{{- end }}
