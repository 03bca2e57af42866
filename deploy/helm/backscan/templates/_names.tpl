{{/* Short enough to leave room for the longest suffix in a Service's name. */}}
{{- define "backscan.name" -}}
{{- $name := ternary .Release.Name (printf "%s-backscan" .Release.Name) (contains "backscan" .Release.Name) -}}
{{- $name | trunc 53 | trimSuffix "-" -}}
{{- end -}}

{{- define "backscan.selector" -}}
app.kubernetes.io/name: backscan
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "backscan.labels" -}}
{{ include "backscan.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{/* Takes the root context and a suffix for the name. Labels come last, so more may follow. */}}
{{- define "backscan.metadata" -}}
{{- $root := first . -}}
name: {{ include "backscan.name" $root }}-{{ last . }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "backscan.labels" $root | nindent 2 }}
{{- end -}}
