image:
  # Build deploy/Dockerfile, push it to your registry and name it here.
  repository: backscan
  # Default: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# Keys of Secrets that you create in the release's namespace.
secrets:
  database: {name: backscan, key: database-url}
  broker: {name: backscan, key: broker-url}
  # At least 16 characters: openssl rand -hex 24
  dashboardToken: {name: backscan, key: dashboard-token}
  # The name of a Secret of kubeconfigs for other clusters, mounted at /etc/backscan/kubeconfigs.
  kubeconfigs: ""
  # The name of a Secret with Docker's config.json, and any files that `registries` and
  # `trusted_root` name, mounted at /etc/backscan/registries.
  registries: ""
  # Names of Secrets whose keys become variables, for ${NAME} in the settings: one for `notify`,
  # given to workers and the scheduler, and one for `dashboard_tokens`, given to the dashboard.
  notify: ""
  limitedTokens: ""

# The settings file (docs/configuration.md). The chart fills in `policies`.
settings:
  clusters:
    # With no `kubeconfig`, the cluster that the chart is installed in.
    - name: local
      installed_policies: true
      # policyreport or openreports (docs/publishing.md). The chart then grants what that needs.
      publish: none
  schedule: "0 * * * *"
  remediation: plan

policies:
  # File name: content.
  files: {}
  # Names of existing ConfigMaps whose keys are .yaml files.
  configMaps: []

rbac:
  create: true
  # Allows reading Secrets.
  secrets: false
  # More kinds to read, such as {apiGroups: [cert-manager.io], resources: [certificates]}.
  read: []
  # Kinds that remediation may patch, such as {apiGroups: [apps], resources: [deployments]}.
  write: []
  # Kinds that generate rules may create, patch and delete.
  generate: []
  # Kinds that cleanup policies and the ttl label may delete.
  cleanup: []

serviceAccount:
  annotations: {}

worker:
  replicas: 2
  # Processes in each pod.
  concurrency: 2
  resources:
    requests: {cpu: 500m, memory: 512Mi}
    limits: {memory: 2Gi}

scheduler:
  replicas: 1
  resources:
    requests: {cpu: 50m, memory: 192Mi}
    limits: {memory: 512Mi}

dashboard:
  # Replicas share their sessions through the broker.
  replicas: 1
  resources:
    requests: {cpu: 50m, memory: 192Mi}
    limits: {memory: 1Gi}

# For every pod.
podLabels: {}
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}

networkPolicy:
  enabled: true
  # NetworkPolicy peers. An empty list admits nobody; `kubectl port-forward` still works.
  dashboardFrom: []
  metricsFrom:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: monitoring}
  # DNS, API servers, PostgreSQL, Redis and Sentinel on their usual ports. Add `to` to narrow a rule.
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    - ports: [{port: 443}, {port: 6443}, {port: 8443}]
    - ports: [{port: 5432}, {port: 6379}, {port: 26379}]

# A PodMonitor and a PrometheusRule, which need the Prometheus Operator.
monitoring:
  enabled: false
  # The labels that your Prometheus selects them by.
  labels: {}
