{{- if .Values.rbac.create }}

{{- range concat .Values.rbac.read .Values.rbac.write (.Values.rbac.generate | default list) (.Values.rbac.cleanup | default list) }}
{{- $isCore := has "" .apiGroups }}
{{- if or (has "*" .apiGroups) (and $isCore (contains "*" (join " " .resources))) }}
{{- fail "rbac: a wildcard over all groups or in the core group reaches Secrets or pods/exec: name the groups and resources" }}
{{- else if and $isCore (has "secrets" .resources) (not $.Values.rbac.secrets) }}
{{- fail "rbac: naming secrets needs rbac.secrets=true" }}
{{- end }}
{{- end }}

{{- /* Discovery and reviews of one's own access are open to every account, so need no rule. */}}
{{- $builtIn := .Files.Get "files/readable-kinds.yaml" | fromYamlArray }}
{{- $roles := dict "read" (concat $builtIn .Values.rbac.read) }}
{{- if .Values.rbac.secrets }}
{{- $_ := set $roles "secrets" (list (dict "apiGroups" (list "") "resources" (list "secrets"))) }}
{{- end }}
{{- $writes := dict "write" "patch" "generate" "create, patch, delete" "cleanup" "delete" }}
{{- range $role, $verbs := $writes }}
{{- with get $.Values.rbac $role }}
{{- $_ := set $roles $role . }}
{{- end }}
{{- end }}
{{- /* Both formats, so that a change of format can remove the reports in the old one. */}}
{{- range .Values.settings.clusters }}
{{- if and (has .publish (list "policyreport" "openreports")) (not .kubeconfig) }}
{{- $policyReports := dict "apiGroups" (list "wgpolicyk8s.io") "resources" (list "policyreports" "clusterpolicyreports") }}
{{- $openReports := dict "apiGroups" (list "openreports.io") "resources" (list "reports" "clusterreports") }}
{{- $_ := set $roles "publish" (list $policyReports $openReports) }}
{{- $_ := set $writes "publish" "create, patch, delete" }}
{{- end }}
{{- end }}

{{- range $role, $rules := $roles }}
{{- $name := printf "%s:%s:%s" (include "backscan.name" $) $.Release.Namespace $role }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels:
    {{- include "backscan.labels" $ | nindent 4 }}
rules:
  {{- range $rules }}
  - apiGroups: {{ toJson .apiGroups }}
    resources: {{ toJson .resources }}
    verbs: [get, list, watch{{ with get $writes $role }}, {{ . }}{{ end }}]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "backscan.labels" $ | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $name }}
subjects:
  - kind: ServiceAccount
    name: {{ include "backscan.name" $ }}-worker
    namespace: {{ $.Release.Namespace | quote }}
{{- end }}

{{- end }}
