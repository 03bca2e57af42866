{{- $name := include "backscan.name" . }}
{{- $policyMaps := prepend .Values.policies.configMaps (printf "%s-policy-files" $name) }}
{{- range $component := list "worker" "scheduler" "dashboard" }}
{{- $own := index $.Values $component }}
{{- $isWorker := eq $component "worker" }}
{{- $isDashboard := eq $component "dashboard" }}
{{- $port := ternary "http" "metrics" $isDashboard }}
{{- $kubeconfigs := and $isWorker $.Values.secrets.kubeconfigs }}
{{- $registries := and $isWorker $.Values.secrets.registries }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "backscan.metadata" (list $ $component) | nindent 2 }}
spec:
  replicas: {{ $own.replicas }}
  selector:
    matchLabels:
      {{- include "backscan.selector" $ | nindent 6 }}
      app.kubernetes.io/component: {{ $component }}
  template:
    metadata:
      labels:
        {{- include "backscan.labels" $ | nindent 8 }}
        app.kubernetes.io/component: {{ $component }}
        {{- with $.Values.podLabels }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- with $.Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      {{- if $isWorker }}
      serviceAccountName: {{ $name }}-worker
      terminationGracePeriodSeconds: 120
      {{- end }}
      # Only workers talk to clusters.
      automountServiceAccountToken: {{ $isWorker }}
      # Service links would add variables that begin with BACKSCAN_.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      imagePullSecrets: {{ toJson $.Values.image.pullSecrets }}
      nodeSelector: {{ toJson $.Values.nodeSelector }}
      tolerations: {{ toJson $.Values.tolerations }}
      affinity: {{ toJson $.Values.affinity }}
      containers:
        - name: {{ $component }}
          image: "{{ $.Values.image.repository }}:{{ $.Values.image.tag | default $.Chart.AppVersion }}"
          imagePullPolicy: {{ $.Values.image.pullPolicy }}
          {{- if $isWorker }}
          args: [worker, --concurrency, {{ quote $own.concurrency }}, --listen, "0.0.0.0:9100"]
          {{- else if $isDashboard }}
          args: [dashboard, --host, "0.0.0.0", --port, "8080"]
          {{- else }}
          args: [scheduler, --listen, "0.0.0.0:9100"]
          {{- end }}
          {{- with ternary $.Values.secrets.limitedTokens $.Values.secrets.notify $isDashboard }}
          envFrom:
            - secretRef: {name: {{ quote . }}}
          {{- end }}
          env:
            - name: BACKSCAN_CONFIG
              value: /etc/backscan/settings/backscan.yaml
            - name: BACKSCAN_DATABASE_URL
              valueFrom:
                secretKeyRef: {{ toJson $.Values.secrets.database }}
            - name: BACKSCAN_BROKER_URL
              valueFrom:
                secretKeyRef: {{ toJson $.Values.secrets.broker }}
            {{- if $registries }}
            - name: DOCKER_CONFIG
              value: /etc/backscan/registries
            {{- end }}
            {{- if $isDashboard }}
            - name: BACKSCAN_DASHBOARD_TOKEN
              valueFrom:
                secretKeyRef: {{ toJson $.Values.secrets.dashboardToken }}
            {{- end }}
          ports:
            - name: {{ $port }}
              containerPort: {{ ternary 8080 9100 $isDashboard }}
          # Ten minutes, because the first process of a new version migrates the database.
          startupProbe:
            httpGet: {path: /healthz, port: {{ $port }}}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 120
          livenessProbe:
            httpGet: {path: /healthz, port: {{ $port }}}
            periodSeconds: 20
            timeoutSeconds: 10
          readinessProbe:
            httpGet: {path: {{ ternary "/healthz" "/readyz" $isDashboard }}, port: {{ $port }}}
            periodSeconds: 20
            timeoutSeconds: 15
          resources:
            {{- toYaml $own.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          # No subPath: the kubelet updates only whole mounts.
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: settings, mountPath: /etc/backscan/settings, readOnly: true}
            {{- range $index, $map := $policyMaps }}
            - {name: policies-{{ $index }}, mountPath: /etc/backscan/policies/{{ $map }}, readOnly: true}
            {{- end }}
            {{- if $registries }}
            - {name: registries, mountPath: /etc/backscan/registries, readOnly: true}
            {{- end }}
            {{- if $kubeconfigs }}
            - {name: kubeconfigs, mountPath: /etc/backscan/kubeconfigs, readOnly: true}
            {{- end }}
      volumes:
        - name: tmp
          emptyDir: {}
        - name: settings
          configMap: {name: {{ $name }}-settings}
        {{- range $index, $map := $policyMaps }}
        - name: policies-{{ $index }}
          configMap: {name: {{ quote $map }}}
        {{- end }}
        {{- if $registries }}
        - name: registries
          secret: {secretName: {{ quote $registries }}}
        {{- end }}
        {{- if $kubeconfigs }}
        - name: kubeconfigs
          secret: {secretName: {{ quote $kubeconfigs }}}
        {{- end }}
{{- end }}
